/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The project's version, for all components and tools. config/get-version reads it from here.
 * It includes no other header, as cartneigh-bench builds with any MPI library.
 */

#ifndef CARTNEIGH_VERSION_H
#define CARTNEIGH_VERSION_H

#define CARTNEIGH_MAJOR_VERSION 0
#define CARTNEIGH_MINOR_VERSION 2
#define CARTNEIGH_RELEASE_VERSION 0

#define CARTNEIGH_JOIN_VERSION(major, minor, release) #major "." #minor "." #release
#define CARTNEIGH_FORMAT_VERSION(major, minor, release) \
    CARTNEIGH_JOIN_VERSION(major, minor, release)

/** The version as a string literal. */
#define CARTNEIGH_VERSION                                                      \
    CARTNEIGH_FORMAT_VERSION(CARTNEIGH_MAJOR_VERSION, CARTNEIGH_MINOR_VERSION, \
                             CARTNEIGH_RELEASE_VERSION)

/** The members of an mca_base_component_t that ompi_info shows as the component's version. */
#define CARTNEIGH_COMPONENT_VERSION                                                    \
    MCA_BASE_MAKE_VERSION(component, CARTNEIGH_MAJOR_VERSION, CARTNEIGH_MINOR_VERSION, \
                          CARTNEIGH_RELEASE_VERSION)

#endif
