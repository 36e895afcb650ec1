dnl
dnl Copyright (c) 2027 The cartneigh authors
dnl SPDX-License-Identifier: BSD-3-Clause
dnl
dnl Sets the installation directories: Open MPI's own or, with another prefix, PREFIX/components,
dnl because Open MPI searches ~/.openmpi/components.

AC_DEFUN([CARTNEIGH_INSTALL_DIRS], [
    AS_IF([test "$prefix" = NONE || test "$prefix" = "$CARTNEIGH_OMPI_PREFIX"],
          [prefix=$CARTNEIGH_OMPI_PREFIX
           AS_IF([test "$libdir" = '${exec_prefix}/lib'], [libdir=CARTNEIGH_OMPI_INFO([path:libdir])])
           ompilibdir=CARTNEIGH_OMPI_INFO([path:pkglibdir])
           ompidatadir=CARTNEIGH_OMPI_INFO([path:pkgdatadir])],
          [CARTNEIGH_CHECK_PATH([the prefix], [$prefix])
           ompilibdir='${prefix}/components'
           CARTNEIGH_COMPONENT_PATH=$ompilibdir
           ompidatadir='${datadir}/openmpi'])
    AC_SUBST([CARTNEIGH_COMPONENT_PATH])
    AC_SUBST([CARTNEIGH_OMPI_BINDIR], [CARTNEIGH_OMPI_INFO([path:bindir])])
    AC_SUBST([ompilibdir])
    AC_SUBST([ompidatadir])
    AC_SUBST([opallibdir], [$ompilibdir])
    AC_SUBST([opaldatadir], [$ompidatadir])
])
