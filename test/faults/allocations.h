/*
 * allocations.c wraps the allocation functions at link time. new_sites.c or nth.c defines
 * allocation_fails(), which selects the calls that fail.
 */
#ifndef FAULTS_ALLOCATIONS_H
#define FAULTS_ALLOCATIONS_H

bool allocation_fails(void);

#endif
