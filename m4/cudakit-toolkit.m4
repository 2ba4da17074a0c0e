# cudakit-toolkit.m4: finding nvcc, its headers and libraries, and a host compiler that it takes.
# serial 2

# _CUDAKIT_FIND_NVCC(MINIMUM-VERSION, required|optional)
# ------------------------------------------------------
# A toolkit that --with-cuda or NVCC names must work: only the search may come up empty.
AC_DEFUN([_CUDAKIT_FIND_NVCC],
[AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda=DIR],
    [use the CUDA toolkit in DIR @<:@default: NVCC, CUDA_HOME, CUDA_PATH, PATH, the usual places@:>@])
m4_if([$2], [optional], [AS_HELP_STRING([--without-cuda], [build no GPU code])])],
  [], [with_cuda=m4_if([$2], [optional], [check], [yes])])
AC_ARG_VAR([NVCC], [CUDA compiler command; may be several words])dnl
AC_ARG_VAR([NVCCFLAGS], [CUDA compiler flags])dnl
AC_ARG_VAR([NVCC_PREPEND_FLAGS], [flags that nvcc itself puts first])dnl
AC_ARG_VAR([NVCC_APPEND_FLAGS], [flags that nvcc itself puts last])dnl
AM_SUBST_NOTMAKE([NVCC_PREPEND_FLAGS])AM_SUBST_NOTMAKE([NVCC_APPEND_FLAGS])dnl
AC_MSG_CHECKING([for nvcc])
AS_CASE([$with_cuda],
  [no], [NVCC= cudakit_absence=--without-cuda],
  [yes|check|''], [AS_IF([test -z "$NVCC"], [_CUDAKIT_SEARCH],
     [test -f "$NVCC"], [_CUDAKIT_REFUSE_SPACE([$NVCC])])],
  [AS_IF([AS_EXECUTABLE_P(["$with_cuda/bin/nvcc"])],
     [_CUDAKIT_TAKE_NVCC([`cd "$with_cuda" && pwd`/bin/nvcc])],
     [AC_MSG_RESULT([no])
      AC_MSG_ERROR([--with-cuda=$with_cuda: there is no $with_cuda/bin/nvcc; name the toolkit's top directory])])])
AC_MSG_RESULT([${NVCC:-no}])
AS_IF([test -n "$cudakit_named" && test "$NVCC" != "$cudakit_named/bin/nvcc"],
  [AC_MSG_WARN([CUDA_HOME or CUDA_PATH is ignored: there is no $cudakit_named/bin/nvcc])])
AS_IF([test -n "$NVCC"],
  [have_cuda=yes
   _CUDAKIT_VERSION([$1])],
  [test "$with_cuda" = no],
  [m4_if([$2], [optional], [have_cuda=no], [AC_MSG_ERROR([this package cannot be built without CUDA])])],
  [test "$with_cuda" = check],
  [have_cuda=no cudakit_absence="no nvcc was found; see https://developer.nvidia.com/cuda-downloads"],
  [AC_MSG_ERROR([no nvcc was found. Install the CUDA toolkit
(https://developer.nvidia.com/cuda-downloads), or name it with --with-cuda=DIR or NVCC.])])])

# _CUDAKIT_SEARCH
# ---------------
AC_DEFUN([_CUDAKIT_SEARCH],
[cudakit_on_path=`command -v nvcc` cudakit_named=${CUDA_HOME:-$CUDA_PATH}
for cudakit_nvcc in ${CUDA_HOME:+"$CUDA_HOME/bin/nvcc"} ${CUDA_PATH:+"$CUDA_PATH/bin/nvcc"} \
    "$cudakit_on_path" /usr/local/cuda/bin/nvcc /opt/cuda/bin/nvcc \
    `ls -d /usr/local/cuda-*/bin/nvcc 2>/dev/null | sort -t- -k2,2nr` /usr/lib/cuda/bin/nvcc; do
  AS_IF([AS_EXECUTABLE_P(["$cudakit_nvcc"])], [_CUDAKIT_TAKE_NVCC([$cudakit_nvcc]); break])
done])

# _CUDAKIT_TAKE_NVCC(FILE)
# ------------------------
AC_DEFUN([_CUDAKIT_TAKE_NVCC],
[NVCC=$1
_CUDAKIT_REFUSE_SPACE([$NVCC])])

# _CUDAKIT_REFUSE_SPACE(PATH)
# ---------------------------
AC_DEFUN([_CUDAKIT_REFUSE_SPACE],
[AS_CASE([$1], [*' '*],
  [AC_MSG_RESULT([$1])
   AC_MSG_ERROR([make cannot use a toolkit whose path has a space: move it, or name another with --with-cuda])])])

# _CUDAKIT_VERSION(MINIMUM-VERSION)
# ---------------------------------
AC_DEFUN([_CUDAKIT_VERSION],
[AC_MSG_CHECKING([the CUDA version])
_CUDAKIT_RUN([\$SHELL \"\$ac_aux_dir/cuda-compile\" $NVCC --version])
CUDA_VERSION=`sed -n ['s/^Cuda compilation tools, release \([0-9]*\.[0-9]*\).*/\1/p'] conftest.err`
AC_MSG_RESULT([${CUDA_VERSION:-unknown}])
AS_IF([test -z "$CUDA_VERSION"],
  [sed 's/^/  | /; 12q' conftest.err >&2
   AC_MSG_ERROR(['$NVCC --version' does not answer as nvcc does; correct NVCC or --with-cuda])])
AS_VERSION_COMPARE([$CUDA_VERSION], [m4_default([$1], [12.0])],
  [AC_MSG_ERROR([$NVCC is CUDA $CUDA_VERSION, but m4_default([$1], [12.0]) or later is needed.
Name a newer toolkit with --with-cuda=DIR.])])
AC_SUBST([CUDA_VERSION])])

# _CUDAKIT_LAYOUT
# ---------------
# NVIDIA, Debian and conda-forge each lay the toolkit out differently, so nvcc is asked where it
# looks. Debian's names nothing: its files are where the C compiler finds them anyway.
AC_DEFUN([_CUDAKIT_LAYOUT],
[AC_MSG_CHECKING([for the CUDA headers])
_CUDAKIT_REQUIRE([_CUDAKIT_NVCC([--dryrun -c -x cu /dev/null -o conftest.o])],
  [nvcc does not say where its files are])
tr -d '"' <conftest.err >conftest.plan
cudakit_top=`sed -n 's/^#\$ TOP=//p' conftest.plan | sed 1q`
cudakit_includes=`sed -n 's/^#\$ INCLUDES=//p' conftest.plan`
cudakit_libraries=`sed -n 's/^#\$ LIBRARIES=//p' conftest.plan`
rm -f conftest.plan
_CUDAKIT_REFUSE_SPACE([$cudakit_top])
_CUDAKIT_FIND_DIR([cudakit_includedir], [cuda_runtime_api.h], [$cudakit_includes $cudakit_top/include])
AC_MSG_RESULT([${cudakit_includedir:-in the default path}])
AC_SUBST([CUDA_CPPFLAGS], [${cudakit_includedir:+"-isystem $cudakit_includedir"}])

AC_MSG_CHECKING([for the CUDA libraries])
AS_IF([test "$with_cudart" = static],
  [cudakit_file=libcudart_static.a cudakit_runtime="-lcudart_static -ldl -lrt -lpthread"],
  [cudakit_file=libcudart.so cudakit_runtime=-lcudart])
_CUDAKIT_FIND_DIR([CUDA_LIBDIR], [$cudakit_file], [$cudakit_libraries $cudakit_top/lib64 $cudakit_top/lib])
AC_MSG_RESULT([${CUDA_LIBDIR:-in the default path}])
AC_SUBST([CUDA_LIBDIR])
AC_SUBST([CUDART_LIBS], ["${CUDA_LIBDIR:+-L$CUDA_LIBDIR }$cudakit_runtime"])
AC_SUBST([CUDA_LIBS], ["${CUDA_LIBDIR:+-L$CUDA_LIBDIR }-lcudadevrt $cudakit_runtime -lstdc++ -lm"])])

# _CUDAKIT_FIND_DIR(VARIABLE, FILE, DIRECTORIES)
# ----------------------------------------------
# The first of DIRECTORIES, which may have -I or -L in front, that holds FILE. Empty if that is a
# system directory, which must keep its place in the search order.
AC_DEFUN([_CUDAKIT_FIND_DIR],
[$1=
for cudakit_dir in $3; do
  cudakit_dir=${cudakit_dir@%:@-[[IL]]}
  AS_IF([test -f "$cudakit_dir/$2"], [$1=`cd -P "$cudakit_dir" && pwd`; break])
done
AS_CASE([$$1], [/usr/include|/usr/lib|/usr/lib64|/usr/lib/*-linux-gnu], [$1=])])

# _CUDAKIT_HOST_COMPILER
# ----------------------
AC_DEFUN([_CUDAKIT_HOST_COMPILER],
[AC_ARG_VAR([CUDAHOSTCXX], [host C++ compiler for nvcc])dnl
AC_ARG_VAR([CXXFLAGS], [C++ compiler flags])dnl
: ${CXXFLAGS="-g -O2"}
AC_SUBST([CUDA_CCBIN], [${CUDAHOSTCXX:+-ccbin=$CUDAHOSTCXX}])
dnl A path is no shell text, so one with a space in it needs quotes.
AS_IF([test -e "$CUDAHOSTCXX"],
  [AS_CASE([$CUDAHOSTCXX], [[*[!A-Za-z0-9_+./-]*]], [CUDA_CCBIN=\"$CUDA_CCBIN\"])])
AC_MSG_CHECKING([whether nvcc works with its host compiler])
echo '__global__ void kernel(int *p) { *p = 1; }' >conftest.cu
_CUDAKIT_REQUIRE([_CUDAKIT_NVCC([-c conftest.cu -o conftest.o])],
  [nvcc cannot compile an empty kernel. It needs a C++ compiler that CUDA $CUDA_VERSION
supports: install g++, or name another, as in CUDAHOSTCXX=g++-12.])
AC_MSG_RESULT([yes])])
