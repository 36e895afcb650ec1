dnl
dnl Copyright (c) 2027 The cartneigh authors
dnl SPDX-License-Identifier: BSD-3-Clause
dnl
dnl Compares the sizes of Open MPI's structures in our headers with those in the installed library,
dnl as the components do again when they are loaded.

AC_DEFUN([CARTNEIGH_CHECK_ABI], [
    AC_MSG_CHECKING([whether the structures match those of the installed library])
    cartneigh_saved_CPPFLAGS=$CPPFLAGS
    cartneigh_saved_LIBS=$LIBS
    CPPFLAGS="-I$srcdir $CARTNEIGH_OMPI_CPPFLAGS $CARTNEIGH_OMPI_CFLAGS $CPPFLAGS"
    LIBS="$CARTNEIGH_OMPI_LIBS -lopen-pal -Wl,-rpath,$cartneigh_lib_dir $LIBS"
    rm -f conftest.mismatch
    AC_RUN_IFELSE([AC_LANG_PROGRAM([[#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_abi.h"
#include <stdio.h>]], [[
    const opal_common_nodemem_class_size_t sizes[] = {OPAL_COMMON_NODEMEM_CLASS_SIZES, CARTNEIGH_CLASS_SIZES};
    const opal_common_nodemem_class_size_t *mismatch
        = opal_common_nodemem_find_size_mismatch(sizes, sizeof(sizes) / sizeof(sizes[0]));
    if (NULL != mismatch) {
        fprintf(fopen("conftest.mismatch", "w"), "%s has %zu bytes in the headers, but %zu in the library",
                mismatch->library_class->cls_name, mismatch->compiled_size,
                mismatch->library_class->cls_sizeof);
        return 1;
    }]])],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         AS_IF([test -s conftest.mismatch],
               [AC_MSG_ERROR([$(cat conftest.mismatch). The Open MPI in $CARTNEIGH_OMPI_PREFIX was built from another source or with other options than the headers in $cartneigh_generated_dirs.])],
               [AC_MSG_FAILURE([cannot run a program that links the libraries in $cartneigh_lib_dir])])],
        [AC_MSG_RESULT([unknown, as this is a cross build])])
    CPPFLAGS=$cartneigh_saved_CPPFLAGS
    LIBS=$cartneigh_saved_LIBS
])
