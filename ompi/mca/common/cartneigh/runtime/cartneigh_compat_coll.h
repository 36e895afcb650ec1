/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The interface between the coll framework and a component. See cartneigh_compat.h.
 *
 * Open MPI 5.0 installs a module's slots in the communicator after module_enable. From 6.0 on the
 * module installs them itself, and module_disable restores the previous ones.
 */

#ifndef CARTNEIGH_COMPAT_COLL_H
#define CARTNEIGH_COMPAT_COLL_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/coll.h"

#include <stdio.h>

/** Whether module_disable is called once per slot that a module has, and so never if it has none.
 */
#define CARTNEIGH_MODULES_ARE_DISABLED_BY_SLOT (OMPI_MAJOR_VERSION < 6)

/*
 * CARTNEIGH_INSTALL_SLOT(comm, module, slot)
 *     In module_enable: make coll_SLOT of the mca_coll_base_module_t `module` the function of
 * `comm`. CARTNEIGH_RESTORE_SLOT(comm, module, slot, previous) In module_disable: if `module` has
 * the slot, return it to `previous` and `previous`_module. CARTNEIGH_HAN_COMPONENTS The components
 * that a rule file of coll/han may name, han first.
 */
#if OMPI_MAJOR_VERSION >= 6
#    define CARTNEIGH_COLL_VERSION MCA_COLL_BASE_VERSION_3_0_0
#    define CARTNEIGH_INSTALL_SLOT(comm, module, slot) \
        MCA_COLL_INSTALL_API(comm, slot, (module)->coll_##slot, module, "cartneigh")
#    define CARTNEIGH_RESTORE_SLOT(comm, module, slot, previous)                            \
        do {                                                                                \
            if ((module) == (comm)->c_coll->coll_##slot##_module) {                         \
                MCA_COLL_INSTALL_API(comm, slot, previous, previous##_module, "cartneigh"); \
            }                                                                               \
        } while (0)
#    define CARTNEIGH_HAN_COMPONENTS "han", "self", "basic", "libnbc", "tuned", "sm", "adapt", "xhc"
#else
#    define CARTNEIGH_COLL_VERSION MCA_COLL_BASE_VERSION_2_4_0
#    define CARTNEIGH_INSTALL_SLOT(comm, module, slot) ((void) (comm), (void) (module))
#    define CARTNEIGH_RESTORE_SLOT(comm, module, slot, previous) \
        ((void) (comm), (void) (module), (void) (previous))
#    define CARTNEIGH_HAN_COMPONENTS "han", "self", "basic", "libnbc", "tuned", "sm", "adapt"
#endif

/**
 * Parse a rule file of coll/tuned in the JSON format, which it reads from 6.0 on.
 *
 * @param file            Is rewound afterwards.
 * @param[out] has_rules  For each COLLTYPE_T in the file, whether a rule selects an algorithm.
 * @return Whether tuned accepts the file as JSON. If not, `has_rules` is undefined.
 */
OMPI_DECLSPEC bool cartneigh_parse_tuned_json_rules(FILE *file, bool *has_rules);

#endif
