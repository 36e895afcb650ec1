#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#
# The plugin build. It defines for our Makefile.am files what Open MPI's configure defines for
# them in the custom build.

AC_PREREQ([2.69])
AC_INIT([cartneigh], m4_esyscmd_s([config/get-version]))
AC_CONFIG_SRCDIR([ompi/mca/coll/cartneigh/Makefile.am])
AC_CONFIG_AUX_DIR([config/aux])
AC_CONFIG_MACRO_DIRS([config/aux config])
AM_INIT_AUTOMAKE([1.13.4 foreign subdir-objects no-define tar-pax -Wall])
AM_SILENT_RULES([yes])
AC_SUBST([CONFIGURE_DEPENDENCIES], ['$(top_srcdir)/opal/mca/common/nodemem/cartneigh_version.h'])

: ${CFLAGS="-O3 -g"}
AC_PROG_CC
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[static_assert(__STDC_VERSION__ >= 202311L);]])], [],
                  [AC_MSG_ERROR([cartneigh is written in C23, which "$CC" does not compile. Use GCC 16: CC=gcc-16])])
AM_PROG_AR
LT_INIT([disable-static])
AS_IF([test "$enable_shared" = no], [AC_MSG_ERROR([a plugin needs shared libraries])])

CARTNEIGH_FIND_OMPI
CARTNEIGH_FIND_OMPI_SOURCE
CARTNEIGH_OMPI_FLAGS
CARTNEIGH_CHECK_ABI
CARTNEIGH_LIBRARY_ORDER
CARTNEIGH_INSTALL_DIRS

AC_SUBST([AM_CPPFLAGS],
         ["-DCARTNEIGH_PLUGIN=1 -DCARTNEIGH_HELP_DIR='\"\$(ompidatadir)\"' -I\$(top_srcdir) \$(CARTNEIGH_OMPI_CPPFLAGS)"])
AC_SUBST([AM_CFLAGS], ['$(CARTNEIGH_OMPI_CFLAGS)'])

# The names of the placeholders for Open MPI's libraries; see Makefile.am.
AC_SUBST([OMPI_LIBMPI_NAME], [installed])
AC_SUBST([OPAL_LIB_NAME], [open-pal])

# The plugin needs its own copy of the TreeMatch library, like a DSO in the custom build.
AM_CONDITIONAL([MCA_BUILD_ompi_topo_treematch_DSO], [true])
AC_SUBST([topo_treematch_LIBS], ['$(top_builddir)/treematch/libtreematch.la'])

m4_foreach_w([component],
             [opal/mca/common/nodemem
              opal/mca/smsc/nodemem
              opal/mca/mpool/nodemem
              ompi/mca/common/cartneigh
              ompi/mca/coll/cartneigh
              ompi/mca/coll/nodeaware
              ompi/mca/topo/cartneigh],
             [AM_CONDITIONAL([MCA_BUILD_]m4_translit(m4_bpatsubst(component, [/mca/], [/]), [/], [_])[_DSO],
                             [true])
              AC_CONFIG_FILES(component[/Makefile])])

AC_CONFIG_FILES([Makefile
                 ompi/mpiext/cartneigh/c/Makefile
                 ompi/mpiext/cartneigh/plugin/mpix-cartneigh.pc
                 ompi/tools/cartneigh-bench/Makefile
                 ompi/tools/cartneigh-plan/Makefile
                 ompi/tools/cartneigh-tune/Makefile])
AC_OUTPUT
