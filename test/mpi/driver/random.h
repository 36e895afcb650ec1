/* Seeded pseudorandom numbers. Ranks that hash the same inputs get the same value. */
#ifndef DRIVER_RANDOM_H
#define DRIVER_RANDOM_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t x = a * 0xd1342543de82ef95u + b + 0x9e3779b97f4a7c15u;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9u;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebu;
    return x ^ (x >> 31);
}

/* A number from 0 to n - 1. */
static inline int below(uint64_t *rng, int n)
{
    *rng = mix(*rng, 1);
    return (int) (*rng % (uint64_t) n);
}

/* Fills order with a permutation of 0 to n - 1. */
static inline void permute(uint64_t *rng, int *order, int n)
{
    for (int i = 0; i < n; ++i) {
        int j = below(rng, i + 1);
        order[i] = i;
        order[i] = order[j];
        order[j] = i;
    }
}

#endif
