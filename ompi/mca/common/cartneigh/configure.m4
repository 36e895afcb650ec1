#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

# Never a DSO: mpiext/cartneigh, which is a part of libmpi, needs it.
AC_DEFUN([MCA_ompi_common_cartneigh_COMPILE_MODE], [
    AC_MSG_CHECKING([for MCA component $2:$3 compile mode])
    $4="static"
    AC_MSG_RESULT([$$4])
])

AC_DEFUN([MCA_ompi_common_cartneigh_CONFIG], [
    AC_CONFIG_FILES([ompi/mca/common/cartneigh/Makefile])
    $1
])
