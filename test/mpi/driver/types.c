#include "types.h"

#include "case.h"
#include "random.h"

/* Each constructor makes `copies` copies of `inner`. All keep the span of the data within the
 * extent, which is what keeps nested types free of overlap. */
typedef MPI_Datatype constructor(uint64_t *rng, MPI_Datatype inner, int copies);

static MPI_Datatype create_nested(uint64_t *rng, MPI_Datatype element, int n, int depth);

static bool is_predefined(MPI_Datatype type)
{
    int ints, addresses, types, combiner;
    MPI_Type_get_envelope(type, &ints, &addresses, &types, &combiner);
    return MPI_COMBINER_NAMED == combiner;
}

MPI_Datatype type_copy(MPI_Datatype type)
{
    if (!is_predefined(type)) {
        MPI_Type_dup(type, &type);
    }
    return type;
}

void type_release(MPI_Datatype type)
{
    if (!is_predefined(type)) {
        MPI_Type_free(&type);
    }
}

MPI_Aint get_type_extent(MPI_Datatype type)
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(type, &lower, &extent);
    return extent;
}

void get_type_span(MPI_Datatype type, int count, MPI_Aint *low, MPI_Aint *high)
{
    int size;
    MPI_Type_size(type, &size);
    *low = *high = 0;
    if (count > 0 && size > 0) {
        MPI_Aint length, last = (count - 1) * get_type_extent(type);
        MPI_Type_get_true_extent(type, low, &length);
        *high = *low + length + (last > 0 ? last : 0);
        *low += last < 0 ? last : 0;
    }
}

MPI_Datatype pick_element_type(uint64_t *rng, int gaps)
{
    const MPI_Datatype elements[] = {MPI_BYTE, MPI_INT, MPI_DOUBLE, MPI_SHORT_INT, MPI_DOUBLE_INT};
    return elements[below(rng, gaps ? LENGTH(elements) : 3)];
}

int pick_divisor(uint64_t *rng, int n)
{
    int divisor = 1 + below(rng, n < 16 ? n : 16);
    while (0 != n % divisor) {
        --divisor;
    }
    return 0 == below(rng, 3) ? n / divisor : divisor;
}

/* Takes ownership of `type`. */
static MPI_Datatype resize_type(MPI_Datatype type, MPI_Aint lower, MPI_Aint extent)
{
    MPI_Datatype result;
    MPI_Type_create_resized(type, lower, extent, &result);
    type_release(type);
    return result;
}

static MPI_Datatype commit_type(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

/* A number of bytes that keeps the elements of type aligned. Open MPI 5.0.7 packs doubles wrongly
 * when their stride is no multiple of 8, also in point-to-point messages. */
static MPI_Aint get_aligned_gap(MPI_Datatype type, int units)
{
    MPI_Aint bits = get_type_extent(type) | 8;
    return (bits & -bits) * units;
}

static MPI_Datatype create_contiguous(uint64_t *, MPI_Datatype inner, int copies)
{
    MPI_Datatype type;
    MPI_Type_contiguous(copies, inner, &type);
    return type;
}

static MPI_Datatype create_shifted(uint64_t *rng, MPI_Datatype inner, int copies)
{
    MPI_Aint shift = get_aligned_gap(inner, below(rng, 80) - 60);
    MPI_Datatype type;
    MPI_Type_create_hindexed(1, &copies, &shift, inner, &type);
    return type;
}

static MPI_Datatype create_padded(uint64_t *rng, MPI_Datatype inner, int copies)
{
    MPI_Datatype type = create_contiguous(rng, inner, copies);
    MPI_Aint lower = -8 * below(rng, 4);
    return resize_type(type, lower, get_type_extent(type) + get_aligned_gap(inner, below(rng, 4)));
}

static MPI_Datatype create_vector(uint64_t *rng, MPI_Datatype inner, int copies)
{
    int rows = pick_divisor(rng, copies), length = copies / rows;
    int stride = length + 1 + below(rng, 2);
    MPI_Datatype type;
    MPI_Type_vector(rows, length, 0 == below(rng, 4) ? -stride : stride, inner, &type);
    return type;
}

static MPI_Datatype create_hvector(uint64_t *rng, MPI_Datatype inner, int copies)
{
    int rows = pick_divisor(rng, copies), length = copies / rows;
    MPI_Aint stride = length * get_type_extent(inner) + get_aligned_gap(inner, 1 + below(rng, 3));
    MPI_Datatype type;
    MPI_Type_create_hvector(rows, length, stride, inner, &type);
    return type;
}

/* Blocks of unequal length, some of them empty, in permuted order in memory. */
static MPI_Datatype create_indexed(uint64_t *rng, MPI_Datatype inner, int copies)
{
    enum { BLOCK_COUNT = 5 };
    int lengths[BLOCK_COUNT], displacements[BLOCK_COUNT], order[BLOCK_COUNT], next = -below(rng, 3);
    permute(rng, order, BLOCK_COUNT);
    for (int i = 0; i < BLOCK_COUNT; ++i) {
        int length = BLOCK_COUNT - 1 == i ? copies : below(rng, copies / 2 + 1);
        lengths[order[i]] = length;
        displacements[order[i]] = next;
        copies -= length;
        next += length > 0 ? length + below(rng, 2) : 0;
    }
    MPI_Datatype type;
    MPI_Type_indexed(BLOCK_COUNT, lengths, displacements, inner, &type);
    return type;
}

static MPI_Datatype create_subarray(uint64_t *rng, MPI_Datatype inner, int copies)
{
    int sizes[3], subsizes[3], starts[3];
    for (int d = 0; d < 3; ++d) {
        subsizes[d] = 2 == d ? copies : pick_divisor(rng, copies);
        copies /= subsizes[d];
        sizes[d] = subsizes[d] + below(rng, 2);
        starts[d] = below(rng, sizes[d] - subsizes[d] + 1);
    }
    MPI_Datatype type;
    MPI_Type_create_subarray(3, sizes, subsizes, starts,
                             0 == below(rng, 2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, inner, &type);
    return type;
}

/* A struct of two different fields, with the second before the first in memory. */
static MPI_Datatype create_two_field_struct(uint64_t *rng, MPI_Datatype element, int n, int depth)
{
    int first = 1 + below(rng, n - 1), lengths[2] = {1, 1};
    MPI_Datatype type, fields[2] = {create_nested(rng, element, first, depth)};
    fields[1] = create_nested(rng, element, n - first, depth > 0);
    MPI_Aint low[2], high, gap = get_aligned_gap(element, below(rng, 3));
    get_type_span(fields[0], 1, &low[0], &high);
    get_type_span(fields[1], 1, &low[1], &high);
    MPI_Aint before = get_type_extent(fields[1]), after = gap + get_type_extent(fields[0]);
    MPI_Aint displacements[2] = {gap - low[0], -before - low[1]};
    MPI_Type_create_struct(2, lengths, displacements, fields, &type);
    type_release(fields[0]);
    type_release(fields[1]);
    return resize_type(type, -before, before + after);
}

static MPI_Datatype create_nested(uint64_t *rng, MPI_Datatype element, int n, int depth)
{
    /* The first two add no gaps. */
    static constructor *const constructors[]
        = {create_contiguous, create_shifted, create_padded,   create_vector,  create_vector,
           create_hvector,    create_indexed, create_subarray, create_subarray};
    if (0 == depth) {
        return 1 == n ? type_copy(element) : create_contiguous(rng, element, n);
    }
    if (n > 1 && 0 == below(rng, 4 + depth)) {
        return create_two_field_struct(rng, element, n, depth - 1);
    }
    /* Deep types use small factors, so that some remain for the inner levels. */
    int copies = depth > 4 ? 2 - n % 2 : pick_divisor(rng, n), size;
    MPI_Datatype inner = create_nested(rng, element, n / copies, depth - 1);
    MPI_Type_size(inner, &size);
    bool sparse = get_type_extent(inner) > (size < 1024 ? 8 : 3) * (MPI_Aint) size;
    MPI_Datatype type
        = constructors[below(rng, sparse ? 2 : LENGTH(constructors))](rng, inner, copies);
    type_release(inner);
    return type;
}

MPI_Datatype create_random_type(uint64_t *rng, MPI_Datatype element, int n, int depth)
{
    MPI_Datatype type = create_nested(rng, element, n, n > 0 ? depth : 0);
    if (depth > 0 && 0 == below(rng, 12)) {
        type = resize_type(type, 0, -get_type_extent(type));
    }
    return commit_type(type);
}

MPI_Datatype create_row_type(uint64_t *rng, MPI_Datatype element, int n, int depth)
{
    MPI_Datatype row = create_contiguous(rng, element, ROW_LENGTH);
    MPI_Datatype type = create_random_type(rng, row, n / ROW_LENGTH, depth);
    type_release(row);
    return type;
}

MPI_Datatype create_column_type(MPI_Datatype element, int n, int columns)
{
    MPI_Datatype type;
    MPI_Type_vector(n, 1, columns, element, &type);
    return commit_type(resize_type(type, 0, get_type_extent(element)));
}

MPI_Datatype create_absolute_type(MPI_Datatype type, const void *buffer)
{
    int one = 1;
    MPI_Aint address;
    MPI_Get_address(buffer, &address);
    MPI_Datatype moved;
    MPI_Type_create_hindexed(1, &one, &address, type, &moved);
    return commit_type(resize_type(moved, address, get_type_extent(type)));
}
