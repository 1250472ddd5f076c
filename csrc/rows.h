/* Small matrix products over rows that lie anywhere in memory, tiled to stay in registers.
 * `n` is always the row length in floats, a multiple of 16. */
#pragma once
#include "simd.h"
#include "worker.h"

#define DOT_ROWS (LANES / 4)
#define MIX_ROWS 4
#define MIX_WIDTH (LANES == 16 ? 4 : 3)

/* Start loading the rows of the next block that are due after `work` more multiply-adds of vectors.
 * Spread evenly, the loads hide behind the arithmetic; in bursts they would stall, above all when
 * another processor holds the rows. */
INLINE void fetch_ahead(fetch_queue *queue, int work, int n) {
    for (queue->work += work; queue->due < queue->work && queue->next < queue->end;
         queue->due += queue->pace) {
        const float *row = *queue->next++;
        for (int k = 0; k < n; k += 16) __builtin_prefetch(row + k, 1, 2);
    }
}

INLINE void add_scaled(float *row, float scale, const float *other, int n) {
    for (int k = 0; k < n; k += LANES) AT(row + k) += scale * AT(other + k);
}

INLINE void copy_row(float *row, const float *other, int n) {
    for (int k = 0; k < n; k += LANES) AT(row + k) = AT(other + k);
}

/* out[i] = a[i * a_step] . b[i]. Writes whole vectors, so `out` needs that slack. */
INLINE void pair_dots(float *const *a, int a_step, float *const *b, int count, float *out, int n) {
    for (int first = 0; first < count; first += LANES) {
        vec sums[LANES];
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            sums[lane] = splat(0);
            if (first + lane >= count) continue;
            const float *x = a[(first + lane) * a_step], *y = b[first + lane];
            for (int k = 0; k < n; k += LANES) sums[lane] += AT(x + k) * AT(y + k);
        }
        AT(out + first) = lane_sums(sums);
    }
}

/* out[i * ld + j] = a[i] . b[j]. Writes whole tiles: rows and columns round up to 4. */
INLINE void all_dots(float *const *a, int na, float *const *b, int nb, float *out, int ld, int n,
                     fetch_queue *queue) {
    if (na == 1) {
        pair_dots(a, 0, b, nb, out, n);
        return;
    }
    for (int i = 0; i < na; i += DOT_ROWS) {
        const float *x[DOT_ROWS];
        UNROLL for (int r = 0; r < DOT_ROWS; r++) x[r] = a[least(i + r, na - 1)];
        for (int j = 0; j < nb; j += 4) {
            fetch_ahead(queue, n, n);
            const float *y[4];
            vec sums[LANES];
            UNROLL for (int c = 0; c < 4; c++) y[c] = b[least(j + c, nb - 1)];
            UNROLL for (int s = 0; s < LANES; s++) sums[s] = splat(0);
            for (int k = 0; k < n; k += LANES) {
                vec left[DOT_ROWS];
                UNROLL for (int r = 0; r < DOT_ROWS; r++) left[r] = AT(x[r] + k);
                UNROLL for (int c = 0; c < 4; c++) {
                    vec right = AT(y[c] + k);
                    UNROLL for (int r = 0; r < DOT_ROWS; r++) sums[4 * r + c] += left[r] * right;
                }
            }
            union { vec whole; quad part[DOT_ROWS]; } tile = {lane_sums(sums)};
            UNROLL for (int r = 0; r < DOT_ROWS; r++)
                *(quad *)(out + (int64_t)(i + r) * ld + j) = tile.part[r];
        }
    }
}

/* `all_dots` for many rows of `a` and few of `b`. Each vector of `packed` holds the same four
 * coordinates of DOT_ROWS rows of `b`, so that little is left to add up across lanes. */
#define PACKED_WIDTH (LANES == 16 ? 5 : LANES == 8 ? 2 : 3)

INLINE void packed_tile(const float *const x[4], const float *packed, float *out, int ld,
                        int length, int width, int narrow) {
    vec sums[4][PACKED_WIDTH];
    UNROLL for (int r = 0; r < 4; r++) UNROLL for (int c = 0; c < width; c++) sums[r][c] = splat(0);
    for (int k = 0; k < length; k += 4, packed += width * LANES) {
        vec right[PACKED_WIDTH];
        UNROLL for (int c = 0; c < width; c++) right[c] = AT(packed + c * LANES);
        UNROLL for (int r = 0; r < 4; r++) {
            vec left = repeat_quad(x[r] + k);
            UNROLL for (int c = 0; c < width; c++)
                sums[r][c] = multiply_add(sums[r][c], left, right[c], narrow);
        }
    }
    UNROLL for (int c = 0; c < width; c++) {
        vec tile = transpose_quads(quad_sums(sums[0][c], sums[1][c], sums[2][c], sums[3][c]));
        UNROLL for (int r = 0; r < 4; r++)
            memcpy(out + r * ld + c * DOT_ROWS, (float *)&tile + r * DOT_ROWS, 4 * DOT_ROWS);
    }
}

INLINE void packed_dots(fdb_worker *w, float *const *a, int na, float *const *b, int nb, float *out,
                        int ld, int n, int narrow) {
    const int length = round_up(narrow ? w->job.dim / 2 + 1 : w->job.dim + 1, 4);
    for (int j = 0; j < nb; j += PACKED_WIDTH * DOT_ROWS) {
        const int width = least((nb - j + DOT_ROWS - 1) / DOT_ROWS, PACKED_WIDTH);
        for (int c = 0; c < width; c++) {
            const float *y[DOT_ROWS];
            float *to = w->packed + c * LANES;
            UNROLL for (int r = 0; r < DOT_ROWS; r++) y[r] = b[least(j + c * DOT_ROWS + r, nb - 1)];
            for (int k = 0; k < length; k += 4, to += width * LANES)
                UNROLL for (int r = 0; r < DOT_ROWS; r++) ((quad *)to)[r] = *(quad *)(y[r] + k);
        }
        for (int i = 0; i < na; i += 4) {
            const float *x[4];
            float *tile = out + (int64_t)i * ld + j;
            UNROLL for (int r = 0; r < 4; r++) x[r] = a[least(i + r, na - 1)];
            fetch_ahead(&w->queue, width * length, n);
            UNROLL for (int size = 1; size <= PACKED_WIDTH; size++)
                if (width == size) packed_tile(x, w->packed, tile, ld, length, size, narrow);
        }
    }
}

/* A weighted sum of rows for each output: sum over j of weight[i * i_step + j * j_step] * in[j].
 * With `scale`, out[i] gains scale[i] times its sum; without, out[i] is set to it. */
typedef struct {
    float *const *out;
    const float *scale;
    int outs;
    float *const *in;
    int ins;
    const float *weight;
    int64_t i_step, j_step;
} mixture;

/* One more term for each sum: weight[i] * in[i]. */
typedef struct {
    float *const *in;
    const float *weight;
} own_terms;

INLINE void mix_tile(const mixture *m, const own_terms *own, int i, int k, int rows, int width,
                     int narrow) {
    vec sums[MIX_ROWS][MIX_WIDTH];
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int c = 0; c < width; c++) {
            sums[r][c] = splat(0);
            if (own) sums[r][c] = own->weight[i + r] * AT(own->in[i + r] + k + c * LANES);
        }
    const float *weight = m->weight + i * m->i_step;
    for (int j = 0; j < m->ins; j++, weight += m->j_step) {
        const float *in = m->in[j] + k;
        vec part[MIX_WIDTH];
        UNROLL for (int c = 0; c < width; c++) part[c] = AT(in + c * LANES);
        UNROLL for (int r = 0; r < rows; r++) {
            vec factor = splat(weight[r * m->i_step]);
            UNROLL for (int c = 0; c < width; c++)
                sums[r][c] = multiply_add(sums[r][c], factor, part[c], narrow);
        }
    }
    UNROLL for (int r = 0; r < rows; r++) {
        float *out = m->out[i + r] + k;
        if (m->scale) {
            float scale = m->scale[i + r];
            UNROLL for (int c = 0; c < width; c++) AT(out + c * LANES) += scale * sums[r][c];
        } else {
            UNROLL for (int c = 0; c < width; c++) AT(out + c * LANES) = sums[r][c];
        }
    }
}

INLINE void mix_rows(const mixture *m, const own_terms *own, int i, int rows, int n,
                     fetch_queue *queue, int narrow) {
    for (int k = 0, width; k < n; k += width * LANES) {
        /* A last tile one vector wide would wait on its own sums. */
        width = (n - k) / LANES;
        width = width == MIX_WIDTH + 1 ? MIX_WIDTH - 1 : least(width, MIX_WIDTH);
        fetch_ahead(queue, rows * width * m->ins, n);
        if (width == MIX_WIDTH) mix_tile(m, own, i, k, rows, MIX_WIDTH, narrow);
        else if (width == 3) mix_tile(m, own, i, k, rows, 3, narrow);
        else if (width == 2) mix_tile(m, own, i, k, rows, 2, narrow);
        else mix_tile(m, own, i, k, rows, 1, narrow);
    }
}

INLINE void mix_inline(mixture m, const own_terms *own, int n, fetch_queue *queue, int narrow) {
    int i = 0;
    for (; i + MIX_ROWS <= m.outs; i += MIX_ROWS) mix_rows(&m, own, i, MIX_ROWS, n, queue, narrow);
    for (; i + 2 <= m.outs; i += 2) mix_rows(&m, own, i, 2, n, queue, narrow);
    if (i < m.outs) mix_rows(&m, own, i, 1, n, queue, narrow);
}

/* Shared copies, for the callers that gain nothing from having the products inlined. */
static void mix(fdb_worker *w, mixture m) { mix_inline(m, NULL, w->job.stride, &w->queue, 0); }

static void dots(fdb_worker *w, float *const *a, int na, float *const *b, int nb, float *out,
                 int ld) {
    all_dots(a, na, b, nb, out, ld, w->job.stride, &w->queue);
}
