#include "reductions.h"

#include <stdlib.h>

#include "../driver/case.h"
#include "../driver/random.h"

enum { C_INTEGER = C_SIGNED | C_UNSIGNED, INTEGER = C_INTEGER | OTHER_INTEGER };

static const struct {
    const char *name;
    MPI_Op op;
    unsigned groups;
} table[] = {
    [SUM] = {"MPI_SUM", MPI_SUM, INTEGER | FLOATING | COMPLEX},
    [PROD] = {"MPI_PROD", MPI_PROD, INTEGER | FLOATING | COMPLEX},
    [MIN] = {"MPI_MIN", MPI_MIN, INTEGER | FLOATING},
    [MAX] = {"MPI_MAX", MPI_MAX, INTEGER | FLOATING},
    [LAND] = {"MPI_LAND", MPI_LAND, C_INTEGER | LOGICAL},
    [LOR] = {"MPI_LOR", MPI_LOR, C_INTEGER | LOGICAL},
    [LXOR] = {"MPI_LXOR", MPI_LXOR, C_INTEGER | LOGICAL},
    [BAND] = {"MPI_BAND", MPI_BAND, INTEGER | BYTE},
    [BOR] = {"MPI_BOR", MPI_BOR, INTEGER | BYTE},
    [BXOR] = {"MPI_BXOR", MPI_BXOR, INTEGER | BYTE},
    [MINLOC] = {"MPI_MINLOC", MPI_MINLOC, PAIR},
    [MAXLOC] = {"MPI_MAXLOC", MPI_MAXLOC, PAIR},
    [USER_COMMUTATIVE] = {"commutative user op", MPI_OP_NULL, 0},
    [USER_ORDERED] = {"non-commutative user op", MPI_OP_NULL, 0},
};

const char *get_reduction_name(enum reduction reduction)
{
    return table[reduction].name;
}

bool reduction_supports(enum reduction reduction, const struct element *element)
{
    return 0 != (table[reduction].groups & element->group);
}

/* The composition of the maps x -> low * x + high, modulo 2^32. */
static int64_t compose_affine(uint64_t left, uint64_t right)
{
    uint32_t factor = (uint32_t) left * (uint32_t) right;
    uint32_t offset = (uint32_t) left * (uint32_t) (right >> 32) + (uint32_t) (left >> 32);
    return (int64_t) ((uint64_t) offset << 32 | factor);
}

static struct value combine_values(enum reduction reduction, struct value left, struct value right)
{
    int64_t a = left.first, b = right.first;
    switch (reduction) {
    case SUM:
        return (struct value) {a + b, left.second + right.second};
    case PROD:
        return (struct value) {a * b - left.second * right.second,
                               a * right.second + b * left.second};
    case MIN:
    case MINLOC:
        return a < b || (a == b && left.second < right.second) ? left : right;
    case MAX:
    case MAXLOC:
        return a > b || (a == b && left.second < right.second) ? left : right;
    case LAND:
    case BAND:
        return (struct value) {a & b, 0};
    case LOR:
    case BOR:
        return (struct value) {a | b, 0};
    case LXOR:
    case BXOR:
        return (struct value) {a ^ b, 0};
    case USER_COMMUTATIVE:
        return (struct value) {(int64_t) ((uint64_t) a + (uint64_t) b + 1), 0};
    default:
        return (struct value) {compose_affine(a, b), 0};
    }
}

/* Map `random` to [-bound, bound], or to [0, 2 * bound] if the element is unsigned. */
static int64_t scale_to_range(const struct element *element, uint32_t random, int bound)
{
    /* Open MPI's ops treat MPI_OFFSET as unsigned, whatever component calls them. */
    bool is_unsigned = C_UNSIGNED == element->group || MPI_OFFSET == element->type;
    return (int64_t) ((random * (2 * (uint64_t) bound + 1)) >> 32) - (is_unsigned ? 0 : bound);
}

struct value get_reduction_input(enum reduction reduction, const struct element *element,
                                 uint64_t key, int rank)
{
    uint64_t random = mix(key, rank);
    uint32_t low = (uint32_t) random, high = random >> 32;
    switch (reduction) {
    case SUM:
        return (struct value) {scale_to_range(element, low, element->first.bytes < 4 ? 10 : 500000),
                               scale_to_range(element, high, 500000)};
    case PROD:
        if (COMPLEX == element->group) {
            return (struct value) {scale_to_range(element, low, 2),
                                   scale_to_range(element, high, 2) | 1};
        }
        /* Every fourth rank has a factor other than 1. */
        return (struct value) {0 == (key + rank) % 4 ? scale_to_range(element, low, 2) | 1 : 1, 0};
    case MIN:
    case MAX:
        return (struct value) {scale_to_range(element, low, 120), 0};
    case LAND:
        return (struct value) {0 != low % 6, 0};
    case LOR:
    case LXOR:
        return (struct value) {0 == low % 6, 0};
    case BAND:
        return (struct value) {(int64_t) (random | mix(random, 1)), 0};
    case BOR:
        return (struct value) {(int64_t) (random & mix(random, 1)), 0};
    case MINLOC:
    case MAXLOC:
        return (struct value) {scale_to_range(element, low, 2), high % 100};
    default:
        /* An even factor would shift out the contributions of later ranks. */
        return (struct value) {(int64_t) (random | (USER_ORDERED == reduction)), 0};
    }
}

struct value get_reduction_result(enum reduction reduction, const struct element *element,
                                  uint64_t key, int comm_size)
{
    struct value result = get_reduction_input(reduction, element, key, 0);
    for (int rank = 1; rank < comm_size; ++rank) {
        result
            = combine_values(reduction, result, get_reduction_input(reduction, element, key, rank));
    }
    return result;
}

/* Works on packed copies, and so on any type. */
static void apply_user_op(enum reduction reduction, void *in, void *inout, int count,
                          MPI_Datatype type)
{
    int size, position = 0;
    MPI_Type_size(type, &size);
    int bytes = count * size, n = bytes / (int) sizeof(int64_t);
    int64_t *operands = allocate(2 * (size_t) n, sizeof(*operands));
    MPI_Pack(in, count, type, operands, 2 * bytes, &position, world);
    MPI_Pack(inout, count, type, operands, 2 * bytes, &position, world);
    for (int i = 0; i < n; ++i) {
        operands[i] = combine_values(reduction, (struct value) {operands[i], 0},
                                     (struct value) {operands[n + i], 0})
                          .first;
    }
    position = 0;
    MPI_Unpack(operands, bytes, &position, inout, count, type, world);
    free(operands);
}

static void apply_commutative(void *in, void *inout, int *count, MPI_Datatype *type)
{
    apply_user_op(USER_COMMUTATIVE, in, inout, *count, *type);
}

static void apply_ordered(void *in, void *inout, int *count, MPI_Datatype *type)
{
    apply_user_op(USER_ORDERED, in, inout, *count, *type);
}

MPI_Op reduction_create(enum reduction reduction)
{
    MPI_Op op = table[reduction].op;
    if (MPI_OP_NULL == op) {
        bool commutes = USER_COMMUTATIVE == reduction;
        MPI_Op_create(commutes ? apply_commutative : apply_ordered, commutes, &op);
    }
    return op;
}

void reduction_release(enum reduction reduction, MPI_Op op)
{
    if (table[reduction].op != op) {
        MPI_Op_free(&op);
    }
}
