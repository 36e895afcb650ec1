#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#
# The plugin build. The custom build overlays only the component directories on Open MPI's tree.

ACLOCAL_AMFLAGS = -I config/aux -I config

SUBDIRS = \
        . \
        opal/mca/common/nodemem \
        opal/mca/smsc/nodemem \
        opal/mca/mpool/nodemem \
        ompi/mca/common/cartneigh \
        ompi/mca/coll/cartneigh \
        ompi/mca/coll/nodeaware \
        ompi/mca/topo/cartneigh \
        ompi/mpiext/cartneigh/c \
        ompi/tools/cartneigh-bench \
        ompi/tools/cartneigh-plan \
        ompi/tools/cartneigh-tune

# Components link Open MPI's libraries by their paths in its build tree. These empty placeholder
# libraries have those paths and propagate the flags that link the installed ones.
noinst_LTLIBRARIES = ompi/libinstalled.la opal/libopen-pal.la
ompi_libinstalled_la_SOURCES =
ompi_libinstalled_la_LIBADD = $(CARTNEIGH_OMPI_LIBS) $(CARTNEIGH_OPAL_LIBS)
opal_libopen_pal_la_SOURCES =
opal_libopen_pal_la_LIBADD = $(CARTNEIGH_OPAL_LIBS)

# Open MPI does not export TreeMatch, so it is compiled from Open MPI's source tree. Each of these
# files only includes the one of that name. Its hwloc is the one that libopen-pal loads.
treematch_sources = \
        treematch/tm_bucket.c \
        treematch/tm_kpartitioning.c \
        treematch/tm_malloc.c \
        treematch/tm_mapping.c \
        treematch/tm_mt.c \
        treematch/tm_solution.c \
        treematch/tm_thread_pool.c \
        treematch/tm_timings.c \
        treematch/tm_topology.c \
        treematch/tm_tree.c \
        treematch/tm_verbose.c
noinst_LTLIBRARIES += treematch/libtreematch.la
nodist_treematch_libtreematch_la_SOURCES = $(treematch_sources)
treematch_libtreematch_la_CPPFLAGS = -Itreematch $(CARTNEIGH_OMPI_CPPFLAGS)
treematch_libtreematch_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -w
CLEANFILES = $(treematch_sources) treematch/config.h

$(treematch_sources): treematch/config.h
	$(AM_V_GEN)echo '#include "3rd-party/$@"' >$@

treematch/config.h:
	$(AM_V_GEN)$(MKDIR_P) treematch && : >$@

extension = ompi/mpiext/cartneigh
pkginclude_HEADERS = \
        ompi/mpiext/cartneigh/plugin/mpi-ext.h \
        ompi/mpiext/cartneigh/use-mpi-f08/mpiext_cartneigh_usempif08.h
pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = $(extension)/plugin/mpix-cartneigh.pc

modulefiledir = $(prefix)/share/modulefiles/$(PACKAGE)

# The module file names the empty directory.
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(modulefiledir)" "$(DESTDIR)$(prefix)/share/cartneigh/empty"
	$(srcdir)/config/make-modulefile "$(prefix)" "$(libdir)" "$(CARTNEIGH_OMPI_BINDIR)" \
	    "$(CARTNEIGH_COMPONENT_PATH)" >"$(DESTDIR)$(modulefiledir)/$(VERSION)"
	chmod 644 "$(DESTDIR)$(modulefiledir)/$(VERSION)"

uninstall-local:
	rm -f "$(DESTDIR)$(modulefiledir)/$(VERSION)"

distclean-local:
	rm -rf ompi-headers ompi-headers.log pmix-headers

# Includes the files that only the custom build uses.
EXTRA_DIST = \
        .clang-format \
        .clang-tidy \
        .python-version \
        .shellcheckrc \
        CHANGELOG.md \
        LICENSE \
        README.md \
        autogen.pl \
        config/generate-ompi-headers \
        config/generate-pmix-headers \
        config/get-version \
        config/make-manual-page \
        config/make-modulefile \
        config/modulefile.in \
        contrib \
        docs \
        examples \
        ompi/mca/common/cartneigh/configure.m4 \
        $(extension)/Makefile.am \
        $(extension)/configure.m4 \
        $(extension)/use-mpi-f08/Makefile.am \
        opal/mca/common/nodemem/configure.m4 \
        pyproject.toml \
        test

dist-hook:
	find "$(distdir)" \( -name __pycache__ -o -name '.*_cache' \) -prune -exec rm -rf {} +

AM_DISTCHECK_CONFIGURE_FLAGS = \
        --with-ompi="$(CARTNEIGH_OMPI_PREFIX)" --with-ompi-source="$(CARTNEIGH_OMPI_SOURCE)"
