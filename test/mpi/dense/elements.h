/* Predefined datatypes, and integers written into them in packed form. */
#ifndef DENSE_ELEMENTS_H
#define DENSE_ELEMENTS_H

#include <mpi.h>
#include <stdint.h>

/* The type groups with which the MPI standard defines the valid ops of each type. */
enum group {
    C_SIGNED = 1,
    C_UNSIGNED = 2,
    OTHER_INTEGER = 4,
    FLOATING = 8,
    LOGICAL = 16,
    COMPLEX = 32,
    BYTE = 64,
    PAIR = 128,
    TEXT = 256
};

/* The second number is the imaginary part, or the location of a pair. */
struct value {
    int64_t first, second;
};

struct field {
    int bytes; /* 0 if there is none */
    bool real;
};

struct element {
    const char *name;
    MPI_Datatype type;
    enum group group;
    struct field first, second;
};

extern const struct element elements[];
extern const int element_count;

const struct element *find_element(MPI_Datatype type);
int get_element_bytes(const struct element *element);

/* False for Fortran's types in a library that has none, or has them in other sizes. */
bool element_exists(const struct element *element);

void element_store(const struct element *element, char *packed, struct value value);
bool element_equals(const struct element *element, const char *packed, struct value value);

#endif
