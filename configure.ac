AC_INIT([weft], [0.1.0])
AC_CONFIG_AUX_DIR([autotools])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability -Wno-override tar-ustar])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AS
AM_PROG_AR
LT_INIT([disable-static])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([weft needs pkg-config (Debian: pkg-config)])])
dnl Without the second argument, newer versions of this macro stop before the list below is made.
PKG_PROG_PKG_CONFIG([], [:])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
WARNINGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

# Intel's processors from Skylake to Cascade Lake decode a jump anew each time if it touches a
# 32-byte boundary, and the wrappers are little but jumps. gcc and clang spell the cure differently.
given_cflags=$CFLAGS
AS_IF([test "$host_cpu" = x86_64], [
	for flag in -Wa,-mbranches-within-32B-boundaries -mbranches-within-32B-boundaries; do
		CFLAGS="$given_cflags $flag"
		AC_COMPILE_IFELSE([AC_LANG_PROGRAM], [AC_SUBST([ALIGNED_JUMPS], [$flag])])
	done])
CFLAGS=$given_cflags

AC_ARG_ENABLE([cli],
	AS_HELP_STRING([--disable-cli], [build only the drop-in libraries, without the weft command]))
AM_CONDITIONAL([CLI], [test "$enable_cli" != no])

dnl WEFT_LACK(WHAT, DEBIAN PACKAGE)
AC_DEFUN([WEFT_LACK], [missing="$missing
  $1 (Debian: $2)"])

dnl WEFT_NEED(VARIABLE, PKG-CONFIG MODULE, DEBIAN PACKAGE)
AC_DEFUN([WEFT_NEED], [PKG_CHECK_MODULES([$1], [$2], [], [WEFT_LACK([$2], [$3])])])

dnl WEFT_NEED_PROGRAM(VARIABLE, PROGRAM, DEBIAN PACKAGE)
AC_DEFUN([WEFT_NEED_PROGRAM], [AC_ARG_VAR([$1], [the $2 command])
	AC_CHECK_PROG([$1], [$2], [$2])
	AS_IF([test -z "$$1"], [WEFT_LACK([$2], [$3])])])

dnl WEFT_CHECK_CALL(VARIABLE, FUNCTION) defines HAVE_FUNCTION if that library has it.
AC_DEFUN([WEFT_CHECK_CALL], [given_libs=$LIBS
	LIBS="$$1_LIBS $LIBS"
	AC_CHECK_FUNCS([$2])
	LIBS=$given_libs])

missing=
AS_IF([test -z "$PKG_CONFIG"], [WEFT_LACK([pkg-config], [pkg-config])])
AC_CHECK_FUNC([_Fork], [], [WEFT_LACK([glibc >= 2.34], [libc6-dev])])
WEFT_NEED([UST], [lttng-ust >= 2.13], [liblttng-ust-dev])
WEFT_NEED([URCU], [liburcu], [liburcu-dev])
WEFT_NEED_PROGRAM([SCDOC], [scdoc], [scdoc])

# Without the command, only the unit tests use GLib.
PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.68], [],
	[AS_IF([test "$enable_cli" != no], [WEFT_LACK([glib-2.0 >= 2.68], [libglib2.0-dev])])])
# With a newer GLib, the compiler warns of any call that RHEL 9's lacks.
GLIB_CFLAGS="$GLIB_CFLAGS -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68"
GLIB_CFLAGS="$GLIB_CFLAGS -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68"

AS_IF([test "$enable_cli" != no], [
	WEFT_NEED([CTL], [lttng-ctl >= 2.13], [liblttng-ctl-dev])
	WEFT_NEED([BABELTRACE], [babeltrace2], [libbabeltrace2-dev])
	WEFT_NEED([DW], [libdw libelf], [libdw-dev])
	WEFT_NEED([JSON], [json-c], [libjson-c-dev])
	WEFT_NEED([ARCHIVE], [libarchive], [libarchive-dev])
	WEFT_NEED([ZLIB], [zlib], [zlib1g-dev])
	WEFT_NEED([ZSTD], [libzstd], [libzstd-dev])
	WEFT_NEED([PROTOBUF], [libprotobuf-c], [libprotobuf-c-dev])
	WEFT_NEED_PROGRAM([PROTOC_C], [protoc-c], [protobuf-c-compiler])
	AC_CHECK_LIB([iberty], [cplus_demangle], [AC_SUBST([IBERTY_LIBS], [-liberty])],
		[WEFT_LACK([libiberty], [libiberty-dev])])
	# Debian keeps the header in a folder of its own, and Red Hat does not.
	AC_CHECK_HEADER([libiberty/demangle.h], [], [AC_CHECK_HEADER([demangle.h], [],
		[WEFT_LACK([libiberty's demangle.h], [libiberty-dev])])])

	# Only x86-64 has patches. Zydis has no pkg-config file, and this function came with 4.0.
	AS_IF([test "$host_cpu" = x86_64], [
		AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeFull], [AC_SUBST([ZYDIS_LIBS], [-lZydis])],
			[WEFT_LACK([Zydis >= 4.0], [libzydis-dev])])])

	# These came with LTTng 2.15 and babeltrace 2.1, which write and read CTF 2.
	WEFT_CHECK_CALL([CTL], [lttng_session_descriptor_set_trace_format])
	WEFT_CHECK_CALL([BABELTRACE], [bt_clock_class_get_uid])

	AC_CHECK_PROG([SESSIOND], [lttng-sessiond], [yes], [no])
])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([weft needs:$missing])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_IF([test "$SESSIOND" = no],
	[AC_MSG_WARN([weft will build, but to record it needs lttng-sessiond (Debian: lttng-tools)])])
