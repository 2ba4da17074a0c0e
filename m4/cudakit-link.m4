# cudakit-link.m4: tests that run nvcc, and the proof that each way of linking works.
# serial 2

# CUDAKIT_COMPILE_IFELSE(SOURCE, [NVCC-FLAGS], [IF-IT-COMPILES], [IF-NOT])
# ------------------------------------------------------------------------
# Compiles SOURCE for the chosen architectures.
AC_DEFUN([CUDAKIT_COMPILE_IFELSE],
[cat >conftest.cu <<_CUDA_EOF
$1
_CUDA_EOF
AS_IF([_CUDAKIT_NVCC([$CUDA_GENCODE $2 -c conftest.cu -o conftest.o])], [$3], [$4])
rm -f conftest.cu conftest.o conftest.err])

# _CUDAKIT_RUN(COMMAND)
# ---------------------
# A command that runs COMMAND and logs it. Its messages stay in conftest.err. COMMAND is expanded
# twice, since flags are shell text with quotes of their own, as they will be in the Makefile.
AC_DEFUN([_CUDAKIT_RUN], [AC_REQUIRE([_CUDAKIT_RUN_FUNCTION])cudakit_run "$1"])
AC_DEFUN([_CUDAKIT_RUN_FUNCTION],
[cudakit_run ()
{
  AS_ECHO(["$as_me: $[]1"]) >&AS_MESSAGE_LOG_FD
  (eval "$[]1") >conftest.err 2>&1
  cudakit_status=$?
  cat conftest.err >&AS_MESSAGE_LOG_FD
  return $cudakit_status
}])

# _CUDAKIT_COMMAND
# ----------------
# nvcc with all of the user's flags, for _CUDAKIT_RUN.
AC_DEFUN([_CUDAKIT_COMMAND],
[\$SHELL \"\$ac_aux_dir/cuda-compile\" $NVCC ${CUDAHOSTCXX:+$CUDA_CCBIN} \
  --begin-host $CPPFLAGS $CXXFLAGS -fPIC --end-host $NVCCFLAGS])

# _CUDAKIT_NVCC(ARGUMENTS)
# ------------------------
AC_DEFUN([_CUDAKIT_NVCC], [_CUDAKIT_RUN([_CUDAKIT_COMMAND $1])])

# _CUDAKIT_LINK(OBJECTS, LIBRARIES)
# ---------------------------------
AC_DEFUN([_CUDAKIT_LINK], [_CUDAKIT_RUN([$CC $CFLAGS $LDFLAGS -o conftest$EXEEXT $1 $2 $LIBS])])

# _CUDAKIT_REQUIRE(COMMAND, MESSAGE)
# ----------------------------------
# If COMMAND fails, ends the check and shows what it said. The cause is the variable without which it
# works, if there is one, and otherwise MESSAGE.
AC_DEFUN([_CUDAKIT_REQUIRE],
[AC_REQUIRE([_CUDAKIT_BLAME_FUNCTION])dnl
cudakit_check ()
{
  rm -f conftest*.o
  $1
}
AS_IF([cudakit_check], [],
  [AC_MSG_RESULT([no])
   sed 's/^/  | /; 12q' conftest.err >&2
   AS_IF([cudakit_blame], [AC_MSG_FAILURE([$cudakit_reason])], [AC_MSG_FAILURE([$2])])])])

AC_DEFUN([_CUDAKIT_BLAME_FUNCTION],
[cudakit_blame ()
{
  cudakit_suspects='NVCCFLAGS NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS CPPFLAGS CXXFLAGS CUDAHOSTCXX NVCC_CCBIN'
  for cudakit_names in $cudakit_suspects "$cudakit_suspects"; do
    cudakit_settings=
    for cudakit_name in $cudakit_names; do
      AS_VAR_COPY([cudakit_value], [$cudakit_name])
      test -z "$cudakit_value" || cudakit_settings="$cudakit_settings $cudakit_name='$cudakit_value'"
    done
    test -n "$cudakit_settings" && (unset $cudakit_names; cudakit_check) || continue
    cudakit_explain
    return 0
  done
  cudakit_settings=" the flags in NVCC='$NVCC'"
  test "${NVCC%% -*}" != "$NVCC" && (NVCC=${NVCC%% -*}; cudakit_check) && cudakit_explain
}

cudakit_explain ()
{
  cudakit_reason="this fails with$cudakit_settings, and works without."
  AS_CASE([$cudakit_settings],
    [*CUDAHOSTCXX=*], [cudakit_reason="$cudakit_reason
CUDAHOSTCXX is one program or directory, a compiler that CUDA $CUDA_VERSION supports.
A launcher such as ccache goes in NVCC, and flags in CXXFLAGS."],
    [*-rdc*|*-dc*|*-dlto*|*--relocatable-device-code*|*--device-c*|*--dlink-time-opt*],
    [cudakit_reason="$cudakit_reason
Each target's NAME_CUDA_MODE chooses separate compilation, and --enable-cuda-lto device LTO."],
    [*-fsanitize*|*-fopenmp*|*-coverage*|*-fprofile*], [cudakit_reason="$cudakit_reason
A host flag that needs a library must be in LDFLAGS too."])
}])

# _CUDAKIT_LINK_OPTIONS
# ---------------------
AC_DEFUN([_CUDAKIT_LINK_OPTIONS],
[AC_ARG_WITH([cudart],
  [AS_HELP_STRING([--with-cudart=static|shared], [how to link the CUDA runtime @<:@default: static@:>@])],
  [], [with_cudart=static])
AC_ARG_ENABLE([cuda-rdc],
  [AS_HELP_STRING([--disable-cuda-rdc], [leave out what needs separate compilation of device code])],
  [], [enable_cuda_rdc=yes])
AC_ARG_ENABLE([cuda-lto],
  [AS_HELP_STRING([--enable-cuda-lto], [optimise device code across units when linking])],
  [], [enable_cuda_lto=no])
AS_CASE([$with_cudart], [static|shared], [],
  [AC_MSG_ERROR([--with-cudart is static or shared, not '$with_cudart'])])
AS_CASE([$enable_cuda_rdc:$enable_cuda_lto], [yes:yes|yes:no|no:no], [],
  [no:yes], [AC_MSG_ERROR([--enable-cuda-lto needs separate compilation: drop --disable-cuda-rdc])],
  [AC_MSG_ERROR([--enable-cuda-rdc and --enable-cuda-lto take no value but yes or no])])])

# _CUDAKIT_DEVICE_LINK(COMPILE-FLAGS, LINK-FLAGS)
# -----------------------------------------------
# A command that builds a program in which one unit calls a device function of another.
AC_DEFUN([_CUDAKIT_DEVICE_LINK],
[_CUDAKIT_NVCC([$1 -rdc=true -DSEPARATE -c conftest.cu -o conftest.o]) &&
  _CUDAKIT_NVCC([$1 -rdc=true -c conftest2.cu -o conftest2.o]) &&
  _CUDAKIT_NVCC([$CUDA_GENCODE $2 -dlink conftest.o conftest2.o -o conftest3.o]) &&
  _CUDAKIT_LINK([conftest.o conftest2.o conftest3.o], [$CUDA_LIBS])])

# _CUDAKIT_PROVE_LINKING
# ----------------------
# Builds programs and runs none, so no GPU is needed.
AC_DEFUN([_CUDAKIT_PROVE_LINKING],
[echo '__device__ int twice(int x) { return 2 * x; }' >conftest2.cu
cat >conftest.cu <<_CUDA_EOF
#ifdef SEPARATE
__device__ int twice(int x);
#else
#include "conftest2.cu"
#endif
__global__ void kernel(int *p) { *p = twice(*p); }
int main() { kernel<<<1, 1>>>(0); return cudaDeviceSynchronize(); }
_CUDA_EOF

AC_MSG_CHECKING([whether $CC links a CUDA program])
_CUDAKIT_REQUIRE([_CUDAKIT_NVCC([$CUDA_GENCODE -c conftest.cu -o conftest.o]) &&
  _CUDAKIT_LINK([conftest.o], [$CUDA_LIBS])],
  [cannot build for $CUDA_IMAGES and link with $CUDA_LIBS.
If nvcc refuses an architecture, change the list. If a library is missing, install the toolkit's
runtime (conda-forge: cuda-cudart-dev and cuda-cudart-static).])
AC_MSG_RESULT([yes])

AS_IF([test "$enable_cuda_rdc" = yes],
  [AC_MSG_CHECKING([whether device code links across units])
   _CUDAKIT_REQUIRE([_CUDAKIT_DEVICE_LINK([$CUDA_GENCODE], [-cudadevrt=none])],
     [the device link fails; repair the toolkit, or use --disable-cuda-rdc])
   AC_MSG_RESULT([yes])])
AS_IF([test "$enable_cuda_lto" = yes], [_CUDAKIT_PROVE_LTO])
AC_SUBST([CUDA_LTO_FLAGS])dnl
rm -f conftest.cu conftest2.cu conftest.o conftest2.o conftest3.o conftest.err conftest$EXEEXT])

# _CUDAKIT_PROVE_LTO
# ------------------
AC_DEFUN([_CUDAKIT_PROVE_LTO],
[AS_CASE([$CUDA_IMAGES], [*sm_*], [],
  [AC_MSG_ERROR([--enable-cuda-lto makes cubins, but the list '$cudakit_list' asks for PTX alone])])
dnl nvlink opens ../lib64/libnvvm.so from the libdevice directory, which nvcc lets us change only
dnl when it ignores its profile. The toolkit that pip installs keeps that library with the others.
AS_IF([test ! -f "$cudakit_top/nvvm/lib64/libnvvm.so" && test -f "$CUDA_LIBDIR/libnvvm.so"],
  [rm -rf .cuda-nvvm && mkdir .cuda-nvvm && ln -s "$CUDA_LIBDIR" .cuda-nvvm/lib64
   CUDA_LTO_FLAGS="--tools=$cudakit_top/bin -noprof -ldir=\$(top_builddir)/.cuda-nvvm/lib64 $cudakit_includes -L$CUDA_LIBDIR"])
AC_MSG_CHECKING([whether device LTO works])
cudakit_lto_gencode=`AS_ECHO(["$CUDA_GENCODE"]) | sed 's/code=sm_/code=lto_/g'`
cudakit_lto_flags=`AS_ECHO(["$CUDA_LTO_FLAGS"]) | sed 's/\$(top_builddir)/./'`
_CUDAKIT_REQUIRE([_CUDAKIT_DEVICE_LINK([--own-arch $cudakit_lto_gencode], [-dlto $cudakit_lto_flags])],
  [device LTO fails. It needs the toolkit's libnvvm; or drop --enable-cuda-lto])
AC_MSG_RESULT([yes])])
