# cudakit-arch.m4: the architecture list. The grammar itself is in the script cuda-arch.
# serial 2

# CUDAKIT_IF_IMAGE(IMAGE, [IF-BUILT], [IF-NOT])
# ---------------------------------------------
# Whether the expanded list holds IMAGE, such as sm_90 or compute_75.
AC_DEFUN([CUDAKIT_IF_IMAGE],
[AS_CASE([" $CUDA_IMAGES "], [*" $1 "*], [$2], [$3])])

# _CUDAKIT_ASK(VARIABLE, ARGUMENTS)
# ---------------------------------
# A command that sets VARIABLE to cuda-arch's answer, or fails and leaves the reason in conftest.err.
AC_DEFUN([_CUDAKIT_ASK],
[_CUDAKIT_RUN([\$SHELL \"\$ac_aux_dir/cuda-arch\" $2 >conftest.out]) && $1=`cat conftest.out`])

# _CUDAKIT_EXPAND
# ---------------
# The same, for the images of $cudakit_list.
AC_DEFUN([_CUDAKIT_EXPAND],
[_CUDAKIT_ASK([CUDA_IMAGES], [expand \"\$cudakit_list\" _CUDAKIT_COMMAND --own-arch])])

# _CUDAKIT_ARCHITECTURES(LIST-WITHOUT-A-GPU)
# ------------------------------------------
AC_DEFUN([_CUDAKIT_ARCHITECTURES],
[AC_ARG_WITH([cuda-arch],
  [AS_HELP_STRING([--with-cuda-arch=LIST],
    [GPU architectures to build for, such as "75 90-real", 8.6+PTX, all-major or native
     @<:@default: CUDAARCHS, else the visible GPUs, else a list for release@:>@])])
AC_ARG_VAR([CUDAARCHS], [GPU architectures, when --with-cuda-arch is not given])dnl
AC_MSG_CHECKING([which GPU architectures to build for])
_CUDAKIT_REQUIRE([_CUDAKIT_ASK([cudakit_in_flags], [named _CUDAKIT_COMMAND])],
  [cuda-arch cannot tell what nvcc would build.
If it prints its usage, the kit's files in $ac_aux_dir are older than its macros: copy them again.])
AS_IF([test "${with_cuda_arch+set}" = set],
  [cudakit_list=$with_cuda_arch cudakit_list_origin=--with-cuda-arch],
  [test -n "$CUDAARCHS"],
  [cudakit_list=$CUDAARCHS cudakit_list_origin=CUDAARCHS],
  [test -n "$cudakit_in_flags"],
  [cudakit_list= cudakit_list_origin=],
  [cudakit_list=native; _CUDAKIT_EXPAND],
  [cudakit_list=`echo $CUDA_IMAGES | sed 's/sm_//g'` cudakit_list_origin="the visible GPUs"],
  [cudakit_reason=`cat conftest.err`
   AS_CASE([$cudakit_reason],
     [*"there is none"*], [cudakit_list_origin="the default when no GPU is visible"],
     [AC_MSG_WARN([this toolkit cannot build for the visible GPUs: $cudakit_reason])
      cudakit_list_origin="the default; this toolkit cannot build for the visible GPUs"])
   cudakit_list="$1"])
dnl nvcc builds what its flags name as well, so the list must say so.
AS_IF([test -n "$cudakit_in_flags"],
  [cudakit_list="${cudakit_list:+$cudakit_list }$cudakit_in_flags"
   cudakit_list_origin="${cudakit_list_origin:+$cudakit_list_origin and }the flags of nvcc"])
AS_IF([_CUDAKIT_EXPAND], [],
  [AC_MSG_RESULT([$cudakit_list])
   cudakit_reason=`cat conftest.err`
   AC_MSG_ERROR([$cudakit_list_origin: $cudakit_reason])])
rm -f conftest.out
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
