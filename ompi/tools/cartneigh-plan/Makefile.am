#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

# Plugin build only: contrib/build-openmpi compiles the sources here with the new mpicc.

sources = \
        budget.c \
        budget.h \
        dense.c \
        dense_trace.c \
        dense_trace.h \
        dense_traffic.c \
        dense_traffic.h \
        draw.c \
        edge_list.c \
        edge_list.h \
        input.c \
        input.h \
        job.c \
        job.h \
        main.c \
        neighbor_budget.c \
        neighbor_budget.h \
        neighbor_cost.c \
        neighbor_cost.h \
        neighbor_plan.c \
        neighbor_plan.h \
        neighbor_trace.c \
        neighbor_trace.h \
        neighbors.c \
        options.c \
        options.h \
        print.c \
        result.c \
        result.h \
        schedules.c \
        schedules.h \
        simgrid.c

AM_CPPFLAGS = -I$(top_srcdir)

bin_PROGRAMS = cartneigh-plan
cartneigh_plan_SOURCES = $(sources)
cartneigh_plan_LDADD = $(top_builddir)/ompi/mca/common/cartneigh/libcartneigh_plan.la

tool = cartneigh-plan
include $(top_srcdir)/config/manual_page.am
