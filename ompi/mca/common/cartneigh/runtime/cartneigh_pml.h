/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Wrappers around the selected PML, installed in mca_pml like those of pml/monitoring.
 *
 * They fold other coll components' tags into ranges that ours never use (see cartneigh_tags.h). If
 * the PML's blocking send does not call opal_progress(), they replace it with one that does, so
 * that our requests advance during the send.
 */

#ifndef CARTNEIGH_PML_H
#define CARTNEIGH_PML_H

#include "ompi_config.h"

#include "ompi/mca/pml/pml.h"

/** The PML without our wrappers. Our own messages must be sent and received through it. */
extern mca_pml_base_module_t cartneigh_pml;

/** Install the wrappers. Call this after cartneigh_tags_init(), before any communicator exists. */
void cartneigh_pml_init(void);

/** Remove the wrappers. */
void cartneigh_pml_fini(void);

#endif
