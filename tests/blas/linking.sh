#!/bin/sh
# Programs and plug-ins that link libmm67-blas, alone or before a BLAS.
set -u
# shellcheck source=tests/blas/common.sh
. "$(dirname "$0")/common.sh"
manual=$(cd "$(dirname "$0")/../../doc" && pwd)/blas.md
LIBRARY_PATH=$(dirname "$library")${LIBRARY_PATH:+:$LIBRARY_PATH}
export LIBRARY_PATH
cd "$work" || exit 99

# A sanitizer's run-time library, if any.
linked() {
    LD_PRELOAD=${preload% *} "$@"
}

build host host.c -ldl -lm
build alone.so caller.c -DOWN_XERBLA -lmm67-blas -lm
build alone host.c -rdynamic ./alone.so -ldl -lm -Wl,--allow-shlib-undefined
right='17 35 13 25'
right="$right $right $right $right"
prints "$right mm67=4 forwarded=0" linked ./alone products
MM67_BLAS_THRESHOLD=
prints "$right mm67=0 forwarded=4" linked ./alone products
prints "$right mm67=0 forwarded=4" linked ./host now ./alone.so products
linked ./alone oddities >report 2>&1
prints '1 4 11 1' sed -n 's/^own xerbla.* //p' report

# Each plug-in keeps the BLAS that follows on its own link line.
for name in one two; do
    build lib$name.so echo.c -DNAME="\"$name\"" -lm
    build $name.so caller.c -lmm67-blas -l$name -lm
done
linked ./host now ./one.so products now ./two.so products >report 2>&1
prints 'one one one one two two two two' sed -n 's/ got .*//p' report

# The manual's line, with a linker that drops unused libraries, as Ubuntu's does by default.
command -v gfortran >/dev/null || skip "install gfortran"
for lapack in /usr/lib/*/lapack; do
    test -f "$lapack/liblapack.so" || skip "install liblapack-dev"
done
cp "$fixtures/solver.f90" .
options=$(sed -n 's/^gfortran //p' "$manual")
LIBRARY_PATH=$lapack:$LIBRARY_PATH LD_LIBRARY_PATH=$lapack:$LD_LIBRARY_PATH
# shellcheck disable=SC2086 # a list
gfortran -Wl,--as-needed,--allow-shlib-undefined $options || fail "the manual's line does not link"
MM67_BLAS_THRESHOLD=0
linked ./a.out >report 2>&1 || fail "the solver failed: $(cat report)"
grep -q '^mm67=[1-9]' report || fail "LAPACK's calls did not arrive: $(cat report)"
