#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

# OMPI_MPIEXT_cartneigh_CONFIG([action-if-found], [action-if-not-found])
AC_DEFUN([OMPI_MPIEXT_cartneigh_CONFIG], [
    AC_CONFIG_FILES([ompi/mpiext/cartneigh/Makefile
                     ompi/mpiext/cartneigh/c/Makefile
                     ompi/mpiext/cartneigh/use-mpi-f08/Makefile])
    AS_IF([test "$ENABLE_cartneigh" = "1" || test "$ENABLE_EXT_ALL" = "1"], [$1], [$2])
])
