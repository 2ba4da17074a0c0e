# cudakit-arch.m4: the architecture list. The grammar itself is in the script cuda-arch.
# serial 1

# CUDAKIT_IF_IMAGE(IMAGE, [IF-BUILT], [IF-NOT])
# ---------------------------------------------
# Whether the expanded list holds IMAGE, such as sm_90 or compute_75.
AC_DEFUN([CUDAKIT_IF_IMAGE],
[AS_CASE([" $CUDA_IMAGES "], [*" $1 "*], [$2], [$3])])

# _CUDAKIT_EXPAND(LIST)
# ---------------------
# A command that sets CUDA_IMAGES, or fails and leaves the reason there.
AC_DEFUN([_CUDAKIT_EXPAND],
[CUDA_IMAGES=`$SHELL "$ac_aux_dir/cuda-arch" expand "$1" $NVCC $CUDA_CCBIN 2>&1`])

# _CUDAKIT_ARCHITECTURES(LIST-WITHOUT-A-GPU)
# ------------------------------------------
AC_DEFUN([_CUDAKIT_ARCHITECTURES],
[AC_ARG_WITH([cuda-arch],
  [AS_HELP_STRING([--with-cuda-arch=LIST],
    [GPU architectures to build for, such as "75 90-real", 8.6+PTX, all-major or native
     @<:@default: CUDAARCHS, else the visible GPUs, else a list for release@:>@])])
AC_ARG_VAR([CUDAARCHS], [GPU architectures, when --with-cuda-arch is not given])dnl
AC_MSG_CHECKING([which GPU architectures to build for])
AS_IF([test "${with_cuda_arch+set}" = set],
  [cudakit_list=$with_cuda_arch cudakit_list_origin=--with-cuda-arch],
  [test -n "$CUDAARCHS"],
  [cudakit_list=$CUDAARCHS cudakit_list_origin=CUDAARCHS],
  [_CUDAKIT_EXPAND([native])],
  [cudakit_list=`echo $CUDA_IMAGES | sed 's/sm_//g'` cudakit_list_origin="the visible GPUs"],
  [AS_CASE([$CUDA_IMAGES],
     [*"there is none"*], [cudakit_list_origin="the default when no GPU is visible"],
     [AC_MSG_WARN([this toolkit cannot build for the visible GPUs: $CUDA_IMAGES])
      cudakit_list_origin="the default; this toolkit cannot build for the visible GPUs"])
   cudakit_list="$1"])
AS_IF([_CUDAKIT_EXPAND([$cudakit_list])], [],
  [AC_MSG_RESULT([$cudakit_list])
   AC_MSG_ERROR([$cudakit_list_origin: $CUDA_IMAGES])])
AC_MSG_RESULT([$CUDA_IMAGES])

AS_CASE([$CUDA_IMAGES:$cudakit_list],
  [*compute_*:*], [],
  [[*:*[Nn][Aa][Tt][Ii][Vv][Ee]*]],
  [AC_MSG_WARN(['native' builds no PTX, so the result will not run on newer GPUs])])

CUDA_GENCODE=
for cudakit_image in $CUDA_IMAGES; do
  CUDA_GENCODE="${CUDA_GENCODE:+$CUDA_GENCODE }-gencode arch=compute_${cudakit_image@%:@*_},code=$cudakit_image"
done
AC_SUBST([CUDA_IMAGES])dnl
AC_SUBST([CUDA_GENCODE])])
