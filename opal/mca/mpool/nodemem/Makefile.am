#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

sources = mpool_nodemem_component.c

if MCA_BUILD_opal_mpool_nodemem_DSO
component_noinst =
component_install = mca_mpool_nodemem.la
else
component_noinst = libmca_mpool_nodemem.la
component_install =
endif

mcacomponentdir = $(ompilibdir)
mcacomponent_LTLIBRARIES = $(component_install)
mca_mpool_nodemem_la_SOURCES = $(sources)
mca_mpool_nodemem_la_LDFLAGS = -module -avoid-version
mca_mpool_nodemem_la_LIBADD = $(top_builddir)/opal/lib@OPAL_LIB_NAME@.la

# A common library that is no DSO is in libopen-pal already. A second copy would split its state.
if MCA_BUILD_opal_common_nodemem_DSO
mca_mpool_nodemem_la_LIBADD += \
        $(top_builddir)/opal/mca/common/nodemem/lib@OPAL_LIB_NAME@mca_common_nodemem.la
endif

noinst_LTLIBRARIES = $(component_noinst)
libmca_mpool_nodemem_la_SOURCES = $(sources)
libmca_mpool_nodemem_la_LDFLAGS = -module -avoid-version
