#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

sources = \
        smsc_nodemem.h \
        smsc_nodemem_compat.h \
        smsc_nodemem_component.c \
        smsc_nodemem_module.c

if MCA_BUILD_opal_smsc_nodemem_DSO
component_noinst =
component_install = mca_smsc_nodemem.la
else
component_noinst = libmca_smsc_nodemem.la
component_install =
endif

mcacomponentdir = $(opallibdir)
mcacomponent_LTLIBRARIES = $(component_install)
mca_smsc_nodemem_la_SOURCES = $(sources)
mca_smsc_nodemem_la_LDFLAGS = -module -avoid-version
mca_smsc_nodemem_la_LIBADD = $(top_builddir)/opal/lib@OPAL_LIB_NAME@.la

# A common library that is no DSO is in libopen-pal already. A second copy would split its state.
if MCA_BUILD_opal_common_nodemem_DSO
mca_smsc_nodemem_la_LIBADD += \
        $(top_builddir)/opal/mca/common/nodemem/lib@OPAL_LIB_NAME@mca_common_nodemem.la
endif

noinst_LTLIBRARIES = $(component_noinst)
libmca_smsc_nodemem_la_SOURCES = $(sources)
libmca_smsc_nodemem_la_LDFLAGS = -module -avoid-version
