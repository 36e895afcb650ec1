#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

sources = \
        topo_cartneigh.h \
        topo_cartneigh_component.c \
        topo_cartneigh_module.c

if MCA_BUILD_ompi_topo_cartneigh_DSO
component_noinst =
component_install = mca_topo_cartneigh.la
else
component_noinst = libmca_topo_cartneigh.la
component_install =
endif

mcacomponentdir = $(ompilibdir)
mcacomponent_LTLIBRARIES = $(component_install)
mca_topo_cartneigh_la_SOURCES = $(sources)
mca_topo_cartneigh_la_LDFLAGS = -module -avoid-version
mca_topo_cartneigh_la_LIBADD = $(top_builddir)/ompi/lib@OMPI_LIBMPI_NAME@.la

# A common library that is no DSO is in libmpi already. A second copy would split its state.
if MCA_BUILD_ompi_common_cartneigh_DSO
mca_topo_cartneigh_la_LIBADD += \
        $(top_builddir)/ompi/mca/common/cartneigh/libmca_common_cartneigh.la
endif

noinst_LTLIBRARIES = $(component_noinst)
libmca_topo_cartneigh_la_SOURCES = $(sources)
libmca_topo_cartneigh_la_LDFLAGS = -module -avoid-version
