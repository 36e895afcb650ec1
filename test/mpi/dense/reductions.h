/* Reduction ops, with inputs whose result is exact in any association, and the expected result. */
#ifndef DENSE_REDUCTIONS_H
#define DENSE_REDUCTIONS_H

#include "elements.h"

enum reduction {
    SUM,
    PROD,
    MIN,
    MAX,
    LAND,
    LOR,
    LXOR,
    BAND,
    BOR,
    BXOR,
    MINLOC,
    MAXLOC,
    /* User ops on MPI_UINT64_T, and on any type made of it. */
    USER_COMMUTATIVE,
    USER_ORDERED
};

const char *get_reduction_name(enum reduction reduction);
bool reduction_supports(enum reduction reduction, const struct element *element);

/* Create or free a user op. For a predefined op, return its handle and free nothing. */
MPI_Op reduction_create(enum reduction reduction);
void reduction_release(enum reduction reduction, MPI_Op op);

/* Return the input of `rank` at the position identified by `key`. No overflow up to 12 ranks. */
struct value get_reduction_input(enum reduction reduction, const struct element *element,
                                 uint64_t key, int rank);

/* The inputs of all ranks, combined in rank order. */
struct value get_reduction_result(enum reduction reduction, const struct element *element,
                                  uint64_t key, int comm_size);

#endif
