#include "elements.h"

#include <string.h>

#include "../driver/case.h"

// clang-format off
#define INTEGRAL(c_type) {sizeof(c_type), false}
#define REAL(c_type) {sizeof(c_type), true}
#define ONE_FIELD(type, group, field) {#type, type, group, field, {0, false}}
#define TWO_FIELDS(type, group, first, second) {#type, type, group, first, second}
// clang-format on

const struct element elements[] = {
    ONE_FIELD(MPI_SIGNED_CHAR, C_SIGNED, INTEGRAL(char)),
    ONE_FIELD(MPI_SHORT, C_SIGNED, INTEGRAL(short)),
    ONE_FIELD(MPI_INT, C_SIGNED, INTEGRAL(int)),
    ONE_FIELD(MPI_LONG, C_SIGNED, INTEGRAL(long)),
    ONE_FIELD(MPI_LONG_LONG, C_SIGNED, INTEGRAL(long long)),
    ONE_FIELD(MPI_INT8_T, C_SIGNED, INTEGRAL(int8_t)),
    ONE_FIELD(MPI_INT16_T, C_SIGNED, INTEGRAL(int16_t)),
    ONE_FIELD(MPI_INT32_T, C_SIGNED, INTEGRAL(int32_t)),
    ONE_FIELD(MPI_INT64_T, C_SIGNED, INTEGRAL(int64_t)),
    ONE_FIELD(MPI_UNSIGNED_CHAR, C_UNSIGNED, INTEGRAL(char)),
    ONE_FIELD(MPI_UNSIGNED_SHORT, C_UNSIGNED, INTEGRAL(short)),
    ONE_FIELD(MPI_UNSIGNED, C_UNSIGNED, INTEGRAL(int)),
    ONE_FIELD(MPI_UNSIGNED_LONG, C_UNSIGNED, INTEGRAL(long)),
    ONE_FIELD(MPI_UNSIGNED_LONG_LONG, C_UNSIGNED, INTEGRAL(long long)),
    ONE_FIELD(MPI_UINT8_T, C_UNSIGNED, INTEGRAL(int8_t)),
    ONE_FIELD(MPI_UINT16_T, C_UNSIGNED, INTEGRAL(int16_t)),
    ONE_FIELD(MPI_UINT32_T, C_UNSIGNED, INTEGRAL(int32_t)),
    ONE_FIELD(MPI_UINT64_T, C_UNSIGNED, INTEGRAL(int64_t)),
    ONE_FIELD(MPI_AINT, OTHER_INTEGER, INTEGRAL(MPI_Aint)),
    ONE_FIELD(MPI_OFFSET, OTHER_INTEGER, INTEGRAL(MPI_Offset)),
    ONE_FIELD(MPI_COUNT, OTHER_INTEGER, INTEGRAL(MPI_Count)),
    ONE_FIELD(MPI_INTEGER, OTHER_INTEGER, INTEGRAL(int)),
    ONE_FIELD(MPI_FLOAT, FLOATING, REAL(float)),
    ONE_FIELD(MPI_DOUBLE, FLOATING, REAL(double)),
    ONE_FIELD(MPI_LONG_DOUBLE, FLOATING, REAL(long double)),
    ONE_FIELD(MPI_REAL, FLOATING, REAL(float)),
    ONE_FIELD(MPI_DOUBLE_PRECISION, FLOATING, REAL(double)),
    ONE_FIELD(MPI_C_BOOL, LOGICAL, INTEGRAL(bool)),
    ONE_FIELD(MPI_CXX_BOOL, LOGICAL, INTEGRAL(bool)),
    ONE_FIELD(MPI_LOGICAL, LOGICAL, INTEGRAL(int)),
    ONE_FIELD(MPI_BYTE, BYTE, INTEGRAL(char)),
    ONE_FIELD(MPI_CHAR, TEXT, INTEGRAL(char)),
    ONE_FIELD(MPI_WCHAR, TEXT, INTEGRAL(wchar_t)),
    TWO_FIELDS(MPI_C_FLOAT_COMPLEX, COMPLEX, REAL(float), REAL(float)),
    TWO_FIELDS(MPI_C_DOUBLE_COMPLEX, COMPLEX, REAL(double), REAL(double)),
    TWO_FIELDS(MPI_C_LONG_DOUBLE_COMPLEX, COMPLEX, REAL(long double), REAL(long double)),
    TWO_FIELDS(MPI_CXX_FLOAT_COMPLEX, COMPLEX, REAL(float), REAL(float)),
    TWO_FIELDS(MPI_CXX_DOUBLE_COMPLEX, COMPLEX, REAL(double), REAL(double)),
    TWO_FIELDS(MPI_CXX_LONG_DOUBLE_COMPLEX, COMPLEX, REAL(long double), REAL(long double)),
    TWO_FIELDS(MPI_COMPLEX, COMPLEX, REAL(float), REAL(float)),
    TWO_FIELDS(MPI_DOUBLE_COMPLEX, COMPLEX, REAL(double), REAL(double)),
    TWO_FIELDS(MPI_FLOAT_INT, PAIR, REAL(float), INTEGRAL(int)),
    TWO_FIELDS(MPI_DOUBLE_INT, PAIR, REAL(double), INTEGRAL(int)),
    TWO_FIELDS(MPI_LONG_DOUBLE_INT, PAIR, REAL(long double), INTEGRAL(int)),
    TWO_FIELDS(MPI_SHORT_INT, PAIR, INTEGRAL(short), INTEGRAL(int)),
    TWO_FIELDS(MPI_2INT, PAIR, INTEGRAL(int), INTEGRAL(int)),
    TWO_FIELDS(MPI_LONG_INT, PAIR, INTEGRAL(long), INTEGRAL(int)),
    TWO_FIELDS(MPI_2INTEGER, PAIR, INTEGRAL(int), INTEGRAL(int)),
    TWO_FIELDS(MPI_2REAL, PAIR, REAL(float), REAL(float)),
    TWO_FIELDS(MPI_2DOUBLE_PRECISION, PAIR, REAL(double), REAL(double)),
};
const int element_count = LENGTH(elements);

const struct element *find_element(MPI_Datatype type)
{
    for (int i = 0; i < element_count; ++i) {
        if (elements[i].type == type) {
            return &elements[i];
        }
    }
    die("unknown element", "not a predefined type");
}

int get_element_bytes(const struct element *element)
{
    return element->first.bytes + element->second.bytes;
}

bool element_exists(const struct element *element)
{
    int bytes;
    MPI_Type_size(element->type, &bytes);
    return bytes == get_element_bytes(element);
}

/* Runs ACTION(c_type) for the field's type. */
#define WITH_TYPE(field, ACTION)                             \
    switch ((field).real ? -(field).bytes : (field).bytes) { \
    case 0:                                                  \
        break;                                               \
    case 1:                                                  \
        ACTION(uint8_t);                                     \
        break;                                               \
    case 2:                                                  \
        ACTION(uint16_t);                                    \
        break;                                               \
    case 4:                                                  \
        ACTION(uint32_t);                                    \
        break;                                               \
    case 8:                                                  \
        ACTION(uint64_t);                                    \
        break;                                               \
    case -4:                                                 \
        ACTION(float);                                       \
        break;                                               \
    case -8:                                                 \
        ACTION(double);                                      \
        break;                                               \
    default:                                                 \
        ACTION(long double);                                 \
    }

static void store_field(struct field field, char *packed, int64_t number)
{
#define STORE(c_type) memcpy(packed, &(c_type) {(c_type) number}, sizeof(c_type))
    WITH_TYPE(field, STORE)
}

/* By value: a long double has padding, and a product of integers may be -0. */
static bool field_equals(struct field field, const char *packed, int64_t number)
{
    bool equal = true;
#define COMPARE(c_type) \
    (equal = *(c_type *) memcpy(&(c_type) {0}, packed, sizeof(c_type)) == (c_type) number)
    WITH_TYPE(field, COMPARE)
    return equal;
}

void element_store(const struct element *element, char *packed, struct value value)
{
    store_field(element->first, packed, value.first);
    store_field(element->second, packed + element->first.bytes, value.second);
}

bool element_equals(const struct element *element, const char *packed, struct value value)
{
    return field_equals(element->first, packed, value.first)
           && field_equals(element->second, packed + element->first.bytes, value.second);
}
