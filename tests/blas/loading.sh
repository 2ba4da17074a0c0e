#!/bin/sh
# libmm67-blas finds libmm67 when a call needs it, and not before.
set -u
# shellcheck source=tests/blas/common.sh
. "$(dirname "$0")/common.sh"
built=$(dirname "$library")
cd "$work" || exit 99

build host host.c -ldl -lm
build libecho.so echo.c -lm
build caller.so caller.c -lecho -lm
right='17 35 13 25'
taken="$right $right $right $right mm67=4 forwarded=0"

# by_path FILE ARGUMENT...: runs the host with that preload, and no search path that leads to it.
by_path() {
    file=$1
    shift
    LD_LIBRARY_PATH=${LD_LIBRARY_PATH#"$built"} LD_PRELOAD="${preload% *} $file" ./host "$@"
}

test -z "$(nm -D --undefined-only "$library" | grep mm67_)" || fail "a function is not wrapped"
MM67_BLAS_THRESHOLD='' preloaded ./host now ./caller.so products loaded libmm67.so.0 2>&1 |
    grep -qx 'not loaded' || fail "small calls loaded libmm67"

mkdir both alone link
cp "$library" "$built/libmm67.so.0" both
cp "$library" alone
ln -s "$library" link
name=$(basename "$library")
prints "$taken" by_path "$library" now ./caller.so products
prints "$taken" by_path "both/$name" now ./caller.so cd / products
prints "$taken" by_path "link/$name" now ./caller.so products
prints "$taken" by_path "alone/$name" now both/libmm67.so.0 now ./caller.so products
prints "$taken" env LD_PRELOAD="${preload% *} alone/$name" ./host now ./caller.so products

# A file that is no library hides any libmm67 that is installed on this machine.
: >alone/libmm67.so.0
./host now ./caller.so products >expected
LD_LIBRARY_PATH=$work/alone by_path "alone/$name" now ./caller.so products >got 2>report ||
    fail "without libmm67: $(cat report)"
cmp expected got || fail "without libmm67, the calls were not forwarded"
prints 1 grep -c 'cannot load.*libmm67.so.0.*using the next BLAS' report
prints 'mm67=0 forwarded=4' sed 1d report
