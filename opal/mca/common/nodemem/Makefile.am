#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

arena_sources = \
        arena/arena_allocator.c \
        arena/arena_allocator.h \
        arena/arena_block.c \
        arena/arena_block.h \
        arena/arena_cache.c \
        arena/arena_cache.h \
        arena/arena_huge_pages.c \
        arena/arena_huge_pages.h \
        arena/arena_memory.c \
        arena/arena_memory.h \
        arena/arena_ranges.c \
        arena/arena_ranges.h \
        arena/arena_thread.c \
        arena/arena_thread.h \
        common_nodemem_memfd.c \
        common_nodemem_memfd.h

sources = \
        $(arena_sources) \
        cartneigh_version.h \
        common_nodemem.c \
        common_nodemem.h \
        common_nodemem_abi.c \
        common_nodemem_abi.h \
        common_nodemem_arena.c \
        common_nodemem_arena.h \
        common_nodemem_copy.c \
        common_nodemem_copy.h \
        common_nodemem_counters.c \
        common_nodemem_counters.h \
        common_nodemem_file.c \
        common_nodemem_file.h \
        common_nodemem_heap.c \
        common_nodemem_heap.h \
        common_nodemem_mapping.c \
        common_nodemem_mapping.h

lib@OPAL_LIB_NAME@mca_common_nodemem_la_SOURCES = $(sources)

# The heap is loaded into any program, so it must not depend on the libraries that Open MPI uses.
LIBS =

lib_LTLIBRARIES = libcartneigh_heap.la
libcartneigh_heap_la_SOURCES = $(arena_sources) preload/preload_malloc.c preload/preload_process.c
libcartneigh_heap_la_CPPFLAGS = $(AM_CPPFLAGS) -DOPAL_DISABLE_ENABLE_MEM_DEBUG=1
# With built-in functions, the compiler may turn the allocator's code into calls of itself.
libcartneigh_heap_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-builtin-malloc
libcartneigh_heap_la_LDFLAGS = -avoid-version -Wl,-z,now
libcartneigh_heap_la_LIBADD = -ldl -lpthread

if MCA_BUILD_opal_common_nodemem_DSO
lib_LTLIBRARIES += lib@OPAL_LIB_NAME@mca_common_nodemem.la
# The arena and its fork handlers outlive MPI_Finalize.
lib@OPAL_LIB_NAME@mca_common_nodemem_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete
lib@OPAL_LIB_NAME@mca_common_nodemem_la_LIBADD = $(top_builddir)/opal/lib@OPAL_LIB_NAME@.la
else
noinst_LTLIBRARIES = lib@OPAL_LIB_NAME@mca_common_nodemem.la
endif
