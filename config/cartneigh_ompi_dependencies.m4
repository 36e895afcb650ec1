dnl
dnl Copyright (c) 2027 The cartneigh authors
dnl SPDX-License-Identifier: BSD-3-Clause
dnl
dnl Locates the PMIx, hwloc and libevent that Open MPI loads, as its headers include theirs. Sets
dnl cartneigh_dependency_dirs to their include directories, and cartneigh_dependency_options to the
dnl options that make Open MPI's configure use them.

AC_DEFUN([CARTNEIGH_FIND_OMPI_DEPENDENCIES], [
    cartneigh_libraries=$(ldd "CARTNEIGH_OMPI_INFO([path:libdir])/libopen-pal.so" 2>&AS_MESSAGE_LOG_FD)
    _CARTNEIGH_FIND_DEPENDENCY([pmix], [libpmix], [pmix.h], [_CARTNEIGH_USE_BUNDLED_PMIX_HEADERS])
    _CARTNEIGH_FIND_DEPENDENCY([hwloc], [libhwloc], [hwloc.h])
    _CARTNEIGH_FIND_DEPENDENCY([libevent], [libevent_core], [event2/event.h])
])

dnl _CARTNEIGH_FIND_DEPENDENCY(package, library, header, [action if the header is not next to the
dnl library]): the action may set cartneigh_dir. Otherwise the compiler must find the header.
AC_DEFUN([_CARTNEIGH_FIND_DEPENDENCY], [
    AC_MSG_CHECKING([for the $1 that Open MPI uses])
    cartneigh_library=$(printf '%s\n' "$cartneigh_libraries" | sed -n 's,.*$2[[^ ]]* => \(/[[^ ]]*\).*,\1,p' | sed 1q)
    cartneigh_library_dir=$(dirname "$(readlink -f "$cartneigh_library")")
    cartneigh_dir=$(dirname "$cartneigh_library_dir")
    AS_IF([test -f "$cartneigh_dir/include/$3"], [], [$4])
    AS_IF([test -n "$cartneigh_library" && test "$cartneigh_dir" != /usr && test -f "$cartneigh_dir/include/$3"],
          [AC_MSG_RESULT([$cartneigh_dir])
           AS_VAR_APPEND([cartneigh_dependency_dirs], [" $cartneigh_dir/include"])
           AS_VAR_APPEND([cartneigh_dependency_options],
                         [" --with-$1=$cartneigh_dir --with-$1-libdir=$cartneigh_library_dir"])],
          [AC_MSG_RESULT([the compiler's search path])
           AS_VAR_APPEND([cartneigh_dependency_options], [" --with-$1=external"])])
])

dnl conda's openmpi depends on PMIx's library, but not on its headers.
AC_DEFUN([_CARTNEIGH_USE_BUNDLED_PMIX_HEADERS], [
    AS_IF(["$srcdir/config/generate-pmix-headers" "$CARTNEIGH_OMPI_SOURCE/3rd-party/openpmix" pmix-headers 2>&AS_MESSAGE_LOG_FD],
          [cartneigh_dir=$PWD/pmix-headers])
])
