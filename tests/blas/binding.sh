#!/bin/sh
# A call that is not taken reaches the BLAS that its caller would have reached, with its arguments.
# Each BLAS here prints its name and what it was given.
set -u
# shellcheck source=tests/blas/common.sh
. "$(dirname "$0")/common.sh"
cd "$work" || exit 99

# NAME.so calls libNAME.so. The third has 64-bit integers, and the last gives no sign of its width.
blas() {
    name=$1
    shift
    build "lib$name.so" echo.c -DNAME="\"$name\"" "$@" -lm
    build "$name.so" caller.c "$@" "-l$name" -lm
}
blas one
blas two
blas i64 -DINT=long
blas any -DINT=long -DGEMM_ONLY
build host host.c -ldl -lm
all='products oddities large'

# shellcheck disable=SC2086 # $all is a list
{
    for name in one i64 any; do
        unchanged "$name got" ./host now ./$name.so $all wide
        unchanged "$name got" ./host global ./$name.so $all wide
        build program host.c -rdynamic ./$name.so -ldl -lm
        unchanged "$name got" ./program $all wide
    done

    # Several in one process, together or at one address in turn.
    unchanged 'two got' ./host now ./one.so $all now ./i64.so $all wide lazy ./two.so $all now ./one.so $all
    unchanged 'not loaded' ./host now ./one.so $all close now ./i64.so $all wide close \
        now ./two.so $all close loaded ./libtwo.so
    unchanged 'two got' ./host now ./libone.so now ./libtwo.so now ./one.so $all close now ./two.so $all
}

# The global scope comes first, as it was when the caller was bound.
unchanged 'two got' ./host global ./libtwo.so now ./one.so products
unchanged 'one got' ./host now ./one.so global ./libtwo.so now ./one.so products
unchanged 'two got' ./host lazy ./one.so global ./libtwo.so lazy ./one.so products
unchanged 'one got' ./host lazy ./one.so products global ./libtwo.so lazy ./one.so products

# A library takes the BLAS of the plug-in that brought it, before its own or in want of one.
build bare.so caller.c -lm
for library_used in one.so bare.so; do
    cc -shared -o outer.so -L. -Wl,--no-as-needed,-rpath,"$work" -ltwo -l:$library_used || exit 99
    unchanged 'two got' ./host now ./outer.so products
done

# Symbol versions tell two global ones apart.
for name in v1 v2; do
    echo "$name { global: *gemm*; };" >$name.map
    blas $name -Wl,--version-script=$name.map
done
unchanged 'v2 got' ./host global ./libv1.so now ./v2.so products
unchanged 'one got' ./host global ./libone.so now ./v2.so products

# Tail calls, which return to an object that has no BLAS.
unchanged 'two got' ./host now ./libone.so now ./two.so wrapper
unchanged 'one got' ./host now ./i64.so wrapper close now ./one.so wrapper
blas relay -DRELAY
unchanged 'relay got' ./host now ./one.so products now ./relay.so products

# Calls are taken at either width, and never at an unknown one.
right='17 35 13 25'
for name in one i64; do
    prints "$right $right $right $right mm67=4 forwarded=0" preloaded ./host now ./$name.so products
done
prints '5 5 1 1 mm67=2 forwarded=0' preloaded ./host now ./i64.so wide
preloaded ./host now ./any.so products 2>&1 | grep -qx 'mm67=0 forwarded=4' ||
    fail "a call of unknown width was taken"

# Names with a prefix or a suffix, which give the width. Each keeps its own BLAS beside the others.
for name in 64_ scipy_ scipy_64_; do
    prefix=${name%64_} suffix=${name#scipy_}
    set -- -DGEMM_ONLY ${suffix:+-DINT=long}
    for function in sgemm_ dgemm_ cblas_sgemm cblas_dgemm; do
        set -- "$@" "-D$function=$prefix$function$suffix"
    done
    blas "$name" "$@"
    # shellcheck disable=SC2086 # $all is a list
    unchanged "$name got" ./host now ./one.so products now "./$name.so" $all wide now ./one.so products
    unchanged "$name got" ./host now ./libone.so now "./$name.so" wrapper
    prints "$right $right $right $right mm67=4 forwarded=0" preloaded ./host now "./$name.so" products
    test -n "$suffix" || continue
    prints '5 5 1 1 mm67=2 forwarded=0' preloaded ./host now "./$name.so" wide

    # With only us, a forwarded call must not reach a BLAS that reads half of each integer.
    build bare.so caller.c "$@" -lm
    prints '5 5 1 1 mm67=0 forwarded=2' \
        env MM67_BLAS_THRESHOLD=100 LD_PRELOAD="$preload" ./host global ./libone.so now ./bare.so wide
done
