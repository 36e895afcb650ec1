dnl
dnl Copyright (c) 2027 The cartneigh authors
dnl SPDX-License-Identifier: BSD-3-Clause
dnl
dnl Sets the flags to compile and link against the selected Open MPI. Its headers are included with
dnl -isystem, so that only cartneigh's code produces warnings.

AC_DEFUN([CARTNEIGH_OMPI_FLAGS], [
    cartneigh_include_dir=CARTNEIGH_OMPI_INFO([path:incdir])
    AS_IF([test "$cartneigh_include_dir" != /usr/include],
          [CARTNEIGH_MPI_CPPFLAGS="-isystem $cartneigh_include_dir"])
    CARTNEIGH_OMPI_CPPFLAGS=$CARTNEIGH_MPI_CPPFLAGS
    for cartneigh_dir in $cartneigh_generated_dirs $CARTNEIGH_OMPI_SOURCE \
        $CARTNEIGH_OMPI_SOURCE/opal/include $CARTNEIGH_OMPI_SOURCE/ompi/include \
        $cartneigh_dependency_dirs; do
        AS_VAR_APPEND([CARTNEIGH_OMPI_CPPFLAGS], [" -isystem $cartneigh_dir"])
    done

    dnl Open MPI's inline functions need its machine options, such as -mcx16 for atomics.
    for cartneigh_flag in CARTNEIGH_OMPI_INFO([option:build:cflags]); do
        AS_CASE([$cartneigh_flag], [-m* | -DNDEBUG | -pthread | -fvisibility=* | -fno-strict-aliasing],
                [AS_VAR_APPEND([CARTNEIGH_OMPI_CFLAGS], [" $cartneigh_flag"])])
    done

    cartneigh_lib_dir=CARTNEIGH_OMPI_INFO([path:libdir])
    CARTNEIGH_BINDINGS_LIBS="-L$cartneigh_lib_dir CARTNEIGH_OMPI_INFO([option:wrapper:libs])"
    dnl From 6.0 on, components link the library below the bindings. With libmpi they would load its
    dnl MPI_ functions into programs for the standard ABI.
    AS_CASE([$cartneigh_ompi_version],
            [5.*], [CARTNEIGH_OMPI_LIBS=$CARTNEIGH_BINDINGS_LIBS],
            [CARTNEIGH_OMPI_LIBS="-L$cartneigh_lib_dir -lopen_mpi"])
    CARTNEIGH_OPAL_LIBS="-L$cartneigh_lib_dir -R$cartneigh_lib_dir -lopen-pal"
    for cartneigh_flag in CARTNEIGH_OMPI_INFO([option:build:libs]); do
        AS_CASE([$cartneigh_flag], [-lm | -latomic],
                [AS_VAR_APPEND([CARTNEIGH_OPAL_LIBS], [" $cartneigh_flag"])])
    done

    AC_SUBST([CARTNEIGH_MPI_CPPFLAGS])
    AC_SUBST([CARTNEIGH_OMPI_CPPFLAGS])
    AC_SUBST([CARTNEIGH_OMPI_CFLAGS])
    AC_SUBST([CARTNEIGH_BINDINGS_LIBS])
    AC_SUBST([CARTNEIGH_OMPI_LIBS])
    AC_SUBST([CARTNEIGH_OPAL_LIBS])

    AC_MSG_CHECKING([whether Open MPI's internal headers compile])
    cartneigh_saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$CARTNEIGH_OMPI_CPPFLAGS $CARTNEIGH_OMPI_CFLAGS $CPPFLAGS"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include "ompi_config.h"
#include "ompi/communicator/communicator.h"
#include "opal/mca/pmix/pmix-internal.h"]])],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_FAILURE([Open MPI's internal headers do not compile. The headers of the PMIx, hwloc and libevent that Open MPI uses must be installed; give their directories as CPPFLAGS=-IDIR.])])
    CPPFLAGS=$cartneigh_saved_CPPFLAGS
])
