#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

sources = \
        coll_nodeaware.h \
        coll_nodeaware_component.c \
        coll_nodeaware_module.c \
        coll_nodeaware_override.c \
        coll_nodeaware_override.h \
        coll_nodeaware_rule_file.c \
        coll_nodeaware_rule_file.h \
        coll_nodeaware_slots.c

if MCA_BUILD_ompi_coll_nodeaware_DSO
component_noinst =
component_install = mca_coll_nodeaware.la
else
component_noinst = libmca_coll_nodeaware.la
component_install =
endif

mcacomponentdir = $(ompilibdir)
mcacomponent_LTLIBRARIES = $(component_install)
mca_coll_nodeaware_la_SOURCES = $(sources)
mca_coll_nodeaware_la_LDFLAGS = -module -avoid-version
mca_coll_nodeaware_la_LIBADD = $(top_builddir)/ompi/lib@OMPI_LIBMPI_NAME@.la

# A common library that is no DSO is in libmpi already. A second copy would split its state.
if MCA_BUILD_ompi_common_cartneigh_DSO
mca_coll_nodeaware_la_LIBADD += \
        $(top_builddir)/ompi/mca/common/cartneigh/libmca_common_cartneigh.la
endif

noinst_LTLIBRARIES = $(component_noinst)
libmca_coll_nodeaware_la_SOURCES = $(sources)
libmca_coll_nodeaware_la_LDFLAGS = -module -avoid-version
