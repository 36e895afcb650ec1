dnl
dnl Copyright (c) 2027 The cartneigh authors
dnl SPDX-License-Identifier: BSD-3-Clause
dnl
dnl Makes our components load our libraries from our libdir, even if Open MPI's libdir has those of
dnl another plugin build. Must follow all checks that link.

AC_DEFUN([CARTNEIGH_LIBRARY_ORDER], [
    dnl Unlike DT_RUNPATH, DT_RPATH takes precedence over LD_LIBRARY_PATH.
    LDFLAGS="$LDFLAGS -Wl,--disable-new-dtags"
    dnl Programs do not inherit -R from the libraries that they link.
    LDFLAGS="$LDFLAGS -R$cartneigh_lib_dir"
    _CARTNEIGH_BYPASS_LA_FILES([CARTNEIGH_BINDINGS_LIBS])
    _CARTNEIGH_BYPASS_LA_FILES([CARTNEIGH_OMPI_LIBS])
    _CARTNEIGH_BYPASS_LA_FILES([CARTNEIGH_OPAL_LIBS])
])

dnl libtool puts the directories of .la files into the run path in link order, and those of -R last.
dnl So name Open MPI's libraries in a way for which it looks for no .la file.
AC_DEFUN([_CARTNEIGH_BYPASS_LA_FILES], [
    cartneigh_flags=
    for cartneigh_flag in $$1; do
        AS_IF([test -f "$cartneigh_lib_dir/lib${cartneigh_flag@%:@-l}.la"],
              [cartneigh_flag=-l:lib${cartneigh_flag@%:@-l}.so])
        AS_VAR_APPEND([cartneigh_flags], [" $cartneigh_flag"])
    done
    $1=$cartneigh_flags
])
