#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

# Plugin build only: contrib/build-openmpi compiles the sources here with the new mpicc.

sources = \
        main.c \
        measure.h \
        network.c \
        node.c \
        timing.c \
        timing.h

AM_CPPFLAGS = -I$(top_srcdir) $(CARTNEIGH_MPI_CPPFLAGS)

bin_PROGRAMS = cartneigh-tune
cartneigh_tune_SOURCES = $(sources)
cartneigh_tune_LDADD = \
        $(top_builddir)/ompi/mca/common/cartneigh/libcartneigh_plan.la \
        $(top_builddir)/ompi/lib@OMPI_LIBMPI_NAME@.la $(CARTNEIGH_BINDINGS_LIBS)

tool = cartneigh-tune
include $(top_srcdir)/config/manual_page.am
