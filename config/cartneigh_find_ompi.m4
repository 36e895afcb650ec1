dnl
dnl Copyright (c) 2027 The cartneigh authors
dnl SPDX-License-Identifier: BSD-3-Clause
dnl
dnl Locates the Open MPI installation and source tree to build the plugin against.

dnl CARTNEIGH_OMPI_INFO(key): a shell expression for ompi_info's value of key.
AC_DEFUN([CARTNEIGH_OMPI_INFO],
         [$(printf '%s\n' "$cartneigh_ompi_info" | sed -n 's/^$1://p' | sed 1q)])

dnl CARTNEIGH_CHECK_PATH(description, path): fail if path needs shell quoting.
AC_DEFUN([CARTNEIGH_CHECK_PATH], [
    AS_CASE([$2], [*[[!a-zA-Z0-9/._+@-]]*],
            [AC_MSG_ERROR([cannot build with $1 "$2": use only letters, digits and / . _ + @ -])])
])

dnl Sets CARTNEIGH_OMPI_PREFIX and cartneigh_ompi_version.
AC_DEFUN([CARTNEIGH_FIND_OMPI], [
    AC_ARG_WITH([ompi],
                [AS_HELP_STRING([--with-ompi=DIR],
                                [prefix of the installed Open MPI (default: that of the ompi_info on PATH)])])
    AS_CASE([$with_ompi],
            [""|yes], [cartneigh_ompi_info_command=ompi_info],
            [cartneigh_ompi_info_command=$with_ompi/bin/ompi_info])

    AC_MSG_CHECKING([for Open MPI])
    dnl Load no DSO: an earlier, broken build of the plugin must not break this one.
    cartneigh_ompi_info=$(OMPI_MCA_mca_base_component_disable_dlopen=1 \
        "$cartneigh_ompi_info_command" --parsable --all 2>&AS_MESSAGE_LOG_FD |
        sed -e '/^mca:coll:cartneigh:version:/b' -e '/^mca:/d')
    cartneigh_ompi_version=CARTNEIGH_OMPI_INFO([ompi:version:full])
    CARTNEIGH_OMPI_PREFIX=CARTNEIGH_OMPI_INFO([path:prefix])
    AS_IF([test -z "$cartneigh_ompi_version"],
          [AC_MSG_ERROR([cannot run "$cartneigh_ompi_info_command". Give Open MPI's prefix as --with-ompi=DIR.])])
    AC_MSG_RESULT([$cartneigh_ompi_version in $CARTNEIGH_OMPI_PREFIX])

    AS_CASE([$cartneigh_ompi_version],
            [[5.0.[7-9]* | 5.0.[1-9][0-9]* | 6.0.*]], [],
            [AC_MSG_ERROR([cartneigh needs Open MPI 5.0.7 or a later 5.0 or 6.0 release, not $cartneigh_ompi_version])])
    AS_IF([test -n "CARTNEIGH_OMPI_INFO([mca:coll:cartneigh:version])"],
          [AC_MSG_ERROR([the Open MPI in $CARTNEIGH_OMPI_PREFIX has cartneigh built in. The plugin is for one without it.])])
    AS_IF([test "CARTNEIGH_OMPI_INFO([option:dlopen])" = no],
          [AC_MSG_ERROR([the Open MPI in $CARTNEIGH_OMPI_PREFIX was configured with --disable-dlopen, and loads no plugin])])
    CARTNEIGH_CHECK_PATH([Open MPI's prefix], [$CARTNEIGH_OMPI_PREFIX])
    AC_SUBST([CARTNEIGH_OMPI_PREFIX])
])

dnl Sets CARTNEIGH_OMPI_SOURCE, and cartneigh_generated_dirs to the directories of the headers that
dnl Open MPI's configure generated. They determine structure layouts, so they must match the
dnl installation.
AC_DEFUN([CARTNEIGH_FIND_OMPI_SOURCE], [
    AC_ARG_WITH([ompi-source],
                [AS_HELP_STRING([--with-ompi-source=DIR],
                                [source tree of the installed Open MPI (required; only read)])])
    AC_ARG_WITH([ompi-build],
                [AS_HELP_STRING([--with-ompi-build=DIR],
                                [where the installed Open MPI was configured, if it was installed without --with-devel-headers (default: its source tree, if that is configured). If DIR does not exist, the headers are generated in it (default: ./ompi-headers)])])

    AC_MSG_CHECKING([for Open MPI's source tree])
    AS_CASE([$with_ompi_source], [""|yes|no],
            [AC_MSG_ERROR([give the source tree of Open MPI $cartneigh_ompi_version as --with-ompi-source=DIR: the plugin needs headers that Open MPI does not install])])
    AS_IF([test ! -f "$with_ompi_source/VERSION" || test ! -f "$with_ompi_source/ompi/mca/coll/coll.h"],
          [AC_MSG_ERROR(["$with_ompi_source" is not Open MPI's source tree])])
    CARTNEIGH_OMPI_SOURCE=$(cd "$with_ompi_source" && pwd)
    AC_MSG_RESULT([$CARTNEIGH_OMPI_SOURCE])
    CARTNEIGH_CHECK_PATH([Open MPI's source in], [$CARTNEIGH_OMPI_SOURCE])
    AC_SUBST([CARTNEIGH_OMPI_SOURCE])

    cartneigh_source_version=$(sed -E -n 's/^(major|minor|release)=//p' "$with_ompi_source/VERSION" | paste -s -d . -)
    AS_CASE([$cartneigh_ompi_version],
            ["$cartneigh_source_version" | "$cartneigh_source_version"[[a-z]]*], [],
            [AC_MSG_ERROR([the source tree is Open MPI $cartneigh_source_version, but the installation is $cartneigh_ompi_version])])

    CARTNEIGH_FIND_OMPI_DEPENDENCIES
    cartneigh_devel_dir=CARTNEIGH_OMPI_INFO([path:pkgincludedir])
    AS_IF([test -f "$cartneigh_devel_dir/opal_config.h"],
          [cartneigh_generated_dirs=$cartneigh_devel_dir
           _CARTNEIGH_CHECK_DEVEL_HEADERS],
          [_CARTNEIGH_FIND_BUILD_TREE])
    AC_MSG_NOTICE([using the generated headers in $cartneigh_generated_dirs])
])

dnl A vendor's tree can differ from the release with the same version number.
AC_DEFUN([_CARTNEIGH_CHECK_DEVEL_HEADERS], [
    for cartneigh_header in ompi/mca/coll/coll.h ompi/mca/topo/topo.h \
        ompi/communicator/communicator.h ompi/request/request.h; do
        AS_IF([cmp -s "$cartneigh_devel_dir/$cartneigh_header" "$CARTNEIGH_OMPI_SOURCE/$cartneigh_header"], [],
              [AC_MSG_ERROR([the installation was not built from this source tree: $cartneigh_header differs])])
    done
])

AC_DEFUN([_CARTNEIGH_FIND_BUILD_TREE], [
    AS_IF([test -f "$CARTNEIGH_OMPI_SOURCE/config.status"],
          [cartneigh_build=${with_ompi_build:-$CARTNEIGH_OMPI_SOURCE}],
          [cartneigh_build=${with_ompi_build:-ompi-headers}])
    AS_IF([test ! -e "$cartneigh_build" || test -f "$cartneigh_build/cartneigh-stamp"],
          [_CARTNEIGH_GENERATE_HEADERS])
    AS_IF([test ! -f "$cartneigh_build/opal/include/opal_config.h"],
          [AC_MSG_ERROR([the installation has no development headers, and "$cartneigh_build" is not a build directory of Open MPI. Omit --with-ompi-build to generate them.])])
    cartneigh_build=$(cd "$cartneigh_build" && pwd)
    CARTNEIGH_CHECK_PATH([Open MPI's build tree in], [$cartneigh_build])
    AS_IF([grep -q -F "OPAL_PREFIX \"$CARTNEIGH_OMPI_PREFIX\"" "$cartneigh_build/opal/mca/installdirs/config/install_dirs.h"], [],
          [AC_MSG_ERROR([the tree in $cartneigh_build was not configured for the installation in $CARTNEIGH_OMPI_PREFIX])])
    cartneigh_generated_dirs="$cartneigh_build $cartneigh_build/opal/include $cartneigh_build/ompi/include"
])

AC_DEFUN([_CARTNEIGH_GENERATE_HEADERS], [
    AS_IF([test ! -x "$CARTNEIGH_OMPI_SOURCE/configure"],
          [AC_MSG_ERROR([the installation has no development headers, and "$CARTNEIGH_OMPI_SOURCE" has no configure script to generate them. Run autogen.pl there.])])
    AC_MSG_NOTICE([generating Open MPI's headers in $cartneigh_build (about a minute)])
    printf '%s\n' "$cartneigh_ompi_info" |
        "$srcdir/config/generate-ompi-headers" "$CARTNEIGH_OMPI_SOURCE" "$cartneigh_build" \
            $cartneigh_dependency_options CC="$CC" CPPFLAGS="$CPPFLAGS" LDFLAGS="$LDFLAGS" >ompi-headers.log 2>&1 || {
        tail -n 5 ompi-headers.log >&2
        AC_MSG_ERROR([Open MPI's configure failed; see $PWD/ompi-headers.log. It needs the development files of the hwloc and libevent that the installation uses.])
    }
])
