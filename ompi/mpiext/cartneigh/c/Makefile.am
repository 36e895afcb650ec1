#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

sources = \
        cartneigh_checks.c \
        cartneigh_checks.h \
        cartneigh_collectives.c \
        cartneigh_fortran.c \
        cartneigh_neighborhood_create.c \
        cartneigh_queries.c \
        cartneigh_weighted.c

# The common library is a DSO in the plugin build alone. There the extension is a library of its
# own, and otherwise a part of libmpi.
if MCA_BUILD_ompi_common_cartneigh_DSO
lib_LTLIBRARIES = libmpix_cartneigh.la
libmpix_cartneigh_la_SOURCES = $(sources)
libmpix_cartneigh_la_LDFLAGS = -version-info 0:0:0
libmpix_cartneigh_la_LIBADD = \
        $(top_builddir)/ompi/mca/common/cartneigh/libmca_common_cartneigh.la \
        $(top_builddir)/ompi/lib@OMPI_LIBMPI_NAME@.la $(CARTNEIGH_BINDINGS_LIBS)
mpiextdir = $(includedir)/cartneigh
else
noinst_LTLIBRARIES = libmpiext_cartneigh_c.la
libmpiext_cartneigh_c_la_SOURCES = $(sources)
mpiextdir = $(ompiincludedir)/mpiext
endif

mpiext_HEADERS = mpiext_cartneigh_c.h
