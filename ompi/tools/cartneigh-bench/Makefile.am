#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

# Plugin build only: contrib/build-openmpi compiles the sources here with the new mpicc.

sources = \
        blocks.c \
        calls.c \
        calls.h \
        case.c \
        case.h \
        computation.c \
        computation.h \
        dense.c \
        dense_blocks.c \
        exchange.c \
        exchange.h \
        extension.c \
        extension.h \
        halo.c \
        main.c \
        mesh.c \
        mesh.h \
        neighbor_reduce.c \
        options.c \
        options.h \
        output.c \
        output.h \
        pattern.c \
        pattern.h \
        time_slice.c \
        time_slice.h \
        timing.c \
        timing.h \
        transpose.c \
        util.c \
        util.h

# None of Open MPI's internal headers. The plugin's mpi-ext.h must be found before Open MPI's.
AM_CPPFLAGS = \
        -I$(top_srcdir)/ompi/mpiext/cartneigh/c \
        -I$(top_srcdir)/ompi/mpiext/cartneigh/plugin \
        $(CARTNEIGH_MPI_CPPFLAGS)

bin_PROGRAMS = cartneigh-bench
cartneigh_bench_SOURCES = $(sources)
cartneigh_bench_LDADD = \
        $(top_builddir)/ompi/mpiext/cartneigh/c/libmpix_cartneigh.la \
        $(top_builddir)/ompi/lib@OMPI_LIBMPI_NAME@.la $(CARTNEIGH_BINDINGS_LIBS) -lm

tool = cartneigh-bench
include $(top_srcdir)/config/manual_page.am
