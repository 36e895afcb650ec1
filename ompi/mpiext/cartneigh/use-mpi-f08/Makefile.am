#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

# The interfaces are bound straight to C, but Open MPI links a library from each extension.
noinst_HEADERS = mpiext_cartneigh_usempif08.h
noinst_LTLIBRARIES = libmpiext_cartneigh_usempif08.la
libmpiext_cartneigh_usempif08_la_SOURCES =
