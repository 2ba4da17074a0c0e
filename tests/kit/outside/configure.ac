# A project that knows only the installed kit. It holds the cases that force separate compilation.
AC_INIT([outside], [1])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign])
AM_SILENT_RULES([yes])
AM_PROG_AR
LT_INIT
CUDAKIT_INIT

# cuFFT takes callbacks only in its static library, which many toolkits come without.
AM_CONDITIONAL([HAVE_STATIC_CUFFT], [test -f "$CUDA_LIBDIR/libcufft_static.a"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
CUDAKIT_SUMMARY
