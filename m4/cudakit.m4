# cudakit.m4: CUDA as a language for Autoconf, Automake and Libtool.
# serial 2

m4_pattern_forbid([^_?CUDAKIT_])
m4_pattern_allow([^CUDAKIT_(DIR|RULES)$])

# CUDAKIT_INIT([MINIMUM-VERSION], [required|optional], [LIST-WITHOUT-A-GPU = all-major])
# --------------------------------------------------------------------------------------
# Finds the toolkit, settles the architectures, and proves that compiling, device linking and
# linking work. Sets the shell variable have_cuda and the Automake conditionals HAVE_CUDA, CUDA_RDC
# and CUDA_LTO. The third argument is expanded by the shell once CUDA_VERSION is known.
AC_DEFUN([CUDAKIT_INIT],
[AC_REQUIRE([AC_PROG_CC])dnl
AC_REQUIRE([AC_PROG_MKDIR_P])dnl
AC_REQUIRE([AC_CONFIG_AUX_DIR_DEFAULT])dnl
AC_REQUIRE_AUX_FILE([cuda-arch])dnl
AC_REQUIRE_AUX_FILE([cuda-compile])dnl
AC_REQUIRE_AUX_FILE([cuda.mk])dnl
m4_case([$2], [], [], [required], [], [optional], [],
  [m4_fatal([$0: the second argument is 'required' or 'optional', not '$2'])])dnl
AM_EXTRA_RECURSIVE_TARGETS([ptx cubin])dnl
_CUDAKIT_LINK_OPTIONS
_CUDAKIT_FIND_NVCC([$1], m4_default([$2], [required]))
AS_IF([test "$have_cuda" = yes],
  [_CUDAKIT_GNU_MAKE
   _CUDAKIT_HOST_COMPILER
   _CUDAKIT_LAYOUT
   _CUDAKIT_ARCHITECTURES(m4_default_nblank_quoted([$3], [all-major]))
   _CUDAKIT_PROVE_LINKING],
  [enable_cuda_rdc=no enable_cuda_lto=no])
AM_CONDITIONAL([HAVE_CUDA], [test "$have_cuda" = yes])
AM_CONDITIONAL([CUDA_RDC], [test "$enable_cuda_rdc" = yes])
AM_CONDITIONAL([CUDA_LTO], [test "$enable_cuda_lto" = yes])
AC_SUBST([CUDA_LTO], [$enable_cuda_lto])
AC_CONFIG_COMMANDS_PRE([_CUDAKIT_MAKE_VARIABLES])])

# CUDAKIT_SUMMARY
# ---------------
# Prints what was chosen, and which GPUs can run the result.
AC_DEFUN([CUDAKIT_SUMMARY],
[AS_IF([test "$have_cuda" = yes],
  [AS_CASE([$enable_cuda_rdc:$enable_cuda_lto],
     [no:*], [cudakit_linking="off (--disable-cuda-rdc)"],
     [*:yes], [cudakit_linking="on, with device LTO"],
     [cudakit_linking=on])
   cat >&AS_MESSAGE_FD <<_CUDA_EOF
  CUDA toolkit:                        $CUDA_VERSION ($NVCC), $with_cudart runtime
  Separate compilation:                $cudakit_linking
  Architecture list:                   $cudakit_list ($cudakit_list_origin)
  Device code:                         $CUDA_IMAGES
_CUDA_EOF
   $SHELL "$ac_aux_dir/cuda-arch" describe $CUDA_IMAGES | sed 's/^/  /' >&AS_MESSAGE_FD],
  [AS_ECHO(["  CUDA toolkit:                        none ($cudakit_absence)"]) >&AS_MESSAGE_FD])])

# _CUDAKIT_GNU_MAKE
# -----------------
AC_DEFUN([_CUDAKIT_GNU_MAKE],
[cudakit_make=`${MAKE-make} --version 2>/dev/null | sed -n 's/^GNU Make //p'`
AS_VERSION_COMPARE([0$cudakit_make], [04.2],
  [AC_MSG_ERROR([the CUDA rules need GNU make 4.2 or later: install it, or name it in MAKE])])])

# _CUDAKIT_MAKE_VARIABLES
# -----------------------
# What cuda.am and cuda.mk need. Runs last, so that LT_INIT may come before or after CUDAKIT_INIT.
AC_DEFUN([_CUDAKIT_MAKE_VARIABLES],
[AS_CASE([$ac_aux_dir],
  ["$srcdir"/*], [cudakit_aux=${ac_aux_dir@%:@"$srcdir"/}; CUDAKIT_DIR='$(top_srcdir)'/$cudakit_aux],
  [CUDAKIT_DIR=`cd "$ac_aux_dir" && pwd`])
AC_SUBST([CUDAKIT_DIR], [${CUDAKIT_DIR%/}])
AS_IF([test "$have_cuda" = yes],
  [CUDAKIT_RULES='include $(CUDAKIT_DIR)/cuda.mk'
   CUDA_PTX_FILES='$(CUDA_MODULES:.cu=.ptx)'
   for cudakit_image in $CUDA_IMAGES; do
     AS_CASE([$cudakit_image],
       [sm_*], [AS_VAR_APPEND([CUDA_CUBIN_FILES], [" \$(CUDA_MODULES:.cu=.$cudakit_image.cubin)"])])
   done])
dnl make must hand on the text that configure tried. In NVCCFLAGS, its own escapes are left alone.
[NVCCFLAGS=$(printf '%s\n' "$NVCCFLAGS" | sed 's/\([^\]\)#/\1\\#/g; s/\([^$]\)\$\([A-Za-z_]\)/\1$$\2/g')
cudakit_for_make='s/#/\\#/g; s/\$/$$/g']
AC_SUBST([CUDA_PREPEND_FLAGS], [$(AS_ECHO(["$NVCC_PREPEND_FLAGS"]) | sed "$cudakit_for_make")])
AC_SUBST([CUDA_APPEND_FLAGS], [$(AS_ECHO(["$NVCC_APPEND_FLAGS"]) | sed "$cudakit_for_make")])
AC_SUBST([CUDAKIT_RULES])AM_SUBST_NOTMAKE([CUDAKIT_RULES])dnl
AC_SUBST([CUDA_PTX_FILES])dnl
AC_SUBST([CUDA_CUBIN_FILES])dnl
dnl One position-independent object serves both libraries, so nvcc runs once and not twice.
AS_IF([test "$enable_shared" = yes],
  [CUDA_LIBTOOL_PIC=-shared CUDA_LIBTOOL_OBJDIR=$objdir/],
  [CUDA_LIBTOOL_PIC='-static -prefer-pic' CUDA_LIBTOOL_OBJDIR=])
AC_SUBST([CUDA_LIBTOOL_PIC])dnl
AC_SUBST([CUDA_LIBTOOL_OBJDIR])])
