/* Arithmetic on contexts, rows of 64 floats, for the Cython of fastdbe/usage and fastdbe/sense. */
#pragma once
#include <stdint.h>

enum { ROW = 64 };

#define INLINE static inline __attribute__((always_inline))
#define EIGHT(i) _Pragma("GCC unroll 8") for (int i = 0; i < 8; i++)

typedef float octet __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t octet_order __attribute__((vector_size(32)));
#define PART(row, i) (((octet *)(row))[i])

#ifdef __clang__
#define PICK(x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#else
#define PICK(x, y, ...) __builtin_shuffle(x, y, (octet_order){__VA_ARGS__})
#endif
#define ADD_PAIRS(x, y) (PICK(x, y, 0, 2, 8, 10, 4, 6, 12, 14) + PICK(x, y, 1, 3, 9, 11, 5, 7, 13, 15))
#define ADD_HALVES(x, y) (PICK(x, y, 0, 1, 2, 3, 8, 9, 10, 11) + PICK(x, y, 4, 5, 6, 7, 12, 13, 14, 15))

INLINE void row_add(float *total, float scale, const float *row) {
    EIGHT(i) PART(total, i) += scale * PART(row, i);
}

/* The same for a row in which coordinate k is the low half of an integer, and k + 32 the whole. */
INLINE void row_add_narrow(float *total, float scale, const uint32_t *row) {
    typedef uint32_t pairs __attribute__((vector_size(32), aligned(4), may_alias));
    for (int i = 0; i < 4; i++) {
        const pairs both = ((const pairs *)row)[i];
        PART(total, i) += scale * __builtin_convertvector((octet_order)(both << 16), octet);
        PART(total, i + 4) += scale * __builtin_convertvector((octet_order)both, octet);
    }
}

INLINE float row_dot(const float *one, const float *other) {
    octet sums[2] = {{0}, {0}};
    EIGHT(i) sums[i % 2] += PART(one, i) * PART(other, i);
    octet x = sums[0] + sums[1];
    x += PICK(x, x, 4, 5, 6, 7, 0, 1, 2, 3);
    x += PICK(x, x, 1, 0, 3, 2, 5, 4, 7, 6);
    return x[0] + x[2];
}

/* total += the sum of weights[i] times row i. */
INLINE void add_rows(float *total, const float *weights, const float *rows, int64_t count) {
    octet sums[8];
    EIGHT(k) sums[k] = PART(total, k);
    for (int64_t i = 0; i < count; i++) EIGHT(k) sums[k] += weights[i] * PART(rows + i * ROW, k);
    EIGHT(k) PART(total, k) = sums[k];
}

/* out = the same sum. */
INLINE void sum_rows(float *out, const float *weights, const float *rows, int64_t count) {
    EIGHT(k) PART(out, k) = (octet){0};
    add_rows(out, weights, rows, count);
}

/* out = scale * (row - other) */
INLINE void row_difference(float *out, float scale, const float *row, const float *other) {
    EIGHT(i) PART(out, i) = scale * (PART(row, i) - PART(other, i));
}

/* out = scale * row */
INLINE void row_set(float *out, float scale, const float *row) {
    EIGHT(i) PART(out, i) = scale * PART(row, i);
}

/* The products of `one` with eight adjacent `rows`. */
INLINE void eight_dots(const float *one, const float *rows, float *out) {
    octet s[8] = {{0}};
    EIGHT(i) EIGHT(r) s[r] += PART(one, i) * PART(rows, 8 * r + i);
    EIGHT(r) if (r < 4) s[r] = ADD_PAIRS(s[2 * r], s[2 * r + 1]);
    EIGHT(r) if (r < 2) s[r] = ADD_PAIRS(s[2 * r], s[2 * r + 1]);
    PART(out, 0) = ADD_HALVES(s[0], s[1]);
}
