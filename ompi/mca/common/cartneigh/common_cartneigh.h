/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Entry points for the components: parameter registration, startup and shutdown. */

#ifndef COMMON_CARTNEIGH_H
#define COMMON_CARTNEIGH_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "opal/mca/base/base.h"

/**
 * Whether the running Open MPI has the release and the structure layouts that cartneigh was built
 * for. If not, the mismatch is reported, and a component may call only cartneigh_open() and
 * cartneigh_deregister_shared_params().
 */
OMPI_DECLSPEC bool cartneigh_is_compatible(void);

/**
 * Register cartneigh_settings as MCA parameters. An invalid value is reported and left at its
 * default.
 *
 * @param component  Determines the parameters' prefix. They are deregistered when it is unloaded.
 */
OMPI_DECLSPEC void cartneigh_register(const mca_base_component_t *component);

/**
 * Register the coll_cartneigh_ parameters if they are not registered yet, which is the case if
 * coll/cartneigh is excluded and only coll/nodeaware uses them. An invalid value is reported and
 * left at its default.
 */
void cartneigh_register_shared_params(void);

/**
 * Undo cartneigh_register_shared_params(), if that registered anything. coll/nodeaware calls this
 * when it closes, because the parameters' storage may be unloaded with it.
 */
OMPI_DECLSPEC void cartneigh_deregister_shared_params(void);

/**
 * Open one of our coll components. If an inclusive selection cannot fill every slot, this also
 * opens the unlisted components, at lower priorities than the listed ones.
 *
 * @return OMPI_SUCCESS; OMPI_ERR_NOT_AVAILABLE unless cartneigh_is_compatible(); or the error from
 *         opening the unlisted components.
 */
OMPI_DECLSPEC int cartneigh_open(void);

/**
 * Initialize the library, or add a reference to it. Each coll component calls this after PML
 * selection.
 *
 * @return OMPI_SUCCESS; OMPI_ERR_NOT_SUPPORTED with fault tolerance, heterogeneous support or a
 *         direct-call PML; or the error from creating the request pool.
 */
OMPI_DECLSPEC int cartneigh_start(void);

/** Undo one successful cartneigh_start(). The last call finalizes the library. */
OMPI_DECLSPEC void cartneigh_stop(void);

/**
 * Get the module that a component's query returns if allocation fails. Returning NULL would decline
 * the communicator, and this rank would select a different component than its peers.
 *
 * @param placeholder  Static storage for a module of `class`, constructed on first use and shared
 *                     by all such communicators. Its calls must fail with OMPI_ERR_OUT_OF_RESOURCE.
 * @return `placeholder`, with a reference that the caller owns.
 */
OMPI_DECLSPEC void *cartneigh_retain_placeholder_module(void *placeholder, opal_class_t *class);

/**
 * Set cartneigh_settings.cost_params from the MCA parameters and the tuning file. An unreadable or
 * malformed file is reported once per process and ignored.
 */
void cartneigh_load_cost_params(void);

#endif
