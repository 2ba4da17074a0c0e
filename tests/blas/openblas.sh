#!/bin/sh
# Debian's OpenBLAS, with 32-bit and with 64-bit integers under the same names.
set -u
# shellcheck source=tests/blas/common.sh
. "$(dirname "$0")/common.sh"
cd "$work" || exit 99

for name in openblas openblas64; do
    test -f "$(cc -print-file-name=lib$name.so)" || skip "install lib$name-dev"
done
export OPENBLAS_NUM_THREADS=1
build host host.c -ldl -lm
build 32.so caller.c -lopenblas -lm
build 64.so caller.c -DINT=long -lopenblas64 -lm
build xerbla.so caller.c -DOWN_XERBLA -lopenblas -lm

right='17 35 13 25'
unchanged "$right" ./host now ./32.so products oddities now ./64.so products oddities wide large
unchanged "$right" ./host global ./64.so products oddities wide wrapper
unchanged 'own xerbla' ./host now ./xerbla.so oddities
prints "$right $right $right $right 5 5 1 1 mm67=6 forwarded=0" \
    preloaded ./host now ./32.so products now ./64.so wide

# A tail call hides which of the two was meant.
unchanged 10 ./host now ./64.so wrapper now ./32.so wrapper now ./64.so wrapper
