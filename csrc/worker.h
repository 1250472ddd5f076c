/* One thread's scratch space. */
#pragma once
#include "fastdbe.h"

#if defined(__x86_64__) && defined(__linux__) && (__GNUC__ >= 11 || __clang_major__ >= 14)
#define HAS_BF16
#endif

/* Positions are read this many at a time. */
#define READ_AHEAD 2048

typedef struct {
    int32_t at; /* index into the worker's `text` */
    int32_t document;
    uint32_t place; /* within the document */
} position;

typedef struct {
    float **next, **end;
    int64_t work, due, pace; /* so far in this block; until the next row; between two rows */
} fetch_queue;

/* Positions that share negatives, resolved to rows. Candidates are the negatives, then each
 * position's observed word. */
typedef struct {
    int size;
    float step_cap; /* the job's, or less in a burst */
    float **candidate, *candidate_rate;
    float *shift;                 /* what the period adds to each candidate's bias */
    float *draws;                 /* how often each negative was drawn for this block */
    float **offset, *offset_rate; /* the candidate's community offset; a zero row if none */
    float *scale;                 /* the part of rho that the offset builds on */
    /* The stretch of `text` that its windows cover: alpha of each token, or a zero row. */
    int span, *centre; /* `centre` is each position's index in the stretch */
    float **context, *context_rate;
    float **fetch; /* the rows that are unlikely to be in the cache */
    int fetches;
} block;

/* Candidates are read from `rho`, and their steps, times `rate`, are added to `moved`. */
typedef struct {
    float *const *rho, *const *moved;
    const float *rate;
} candidate_rows;

/* The part of a block that belongs to one document, with its contextual attention. */
typedef struct {
    int first, size, document; /* `document` counts within the batch */
    float **in, **out, *rate;  /* the negatives, then its own observed words */
    float *weight, *product;   /* [feature][candidate]: w_m, and what w_m multiplies */
} segment;

typedef struct {
    float *shared;
    float damping;
} hot_row;

/* One row of a factored tridiagonal system. */
typedef struct {
    float own, before, after;
} factor;

struct fdb_worker {
    fdb_job job;
    void (*run_task)(fdb_worker *, const fdb_task *);
    void (*merge)(fdb_worker *);
    char *memory;
    fdb_totals totals;

    const fdb_task *task;
    uint64_t noise_state, keep_state;
    int64_t blocks_done;
    position *positions;
    int32_t *text; /* pieces, each between `window` more tokens of its document or else -1 */
    int text_used;
    int32_t *words;    /* of the candidates */
    uint16_t *repeats; /* scratch: how often each word stands in a block or a window */
    float *caps;       /* step_cap over each number of repeats */
    block blocks[2];
    fetch_queue queue;
    int64_t block_work; /* what the queue counted in the last block */
    float *zero, *ones, *bias_lane;
    float *limits; /* gradient_cap in the lanes of a vector; 0 in the rest, which alpha lacks */

    float **sum, **sum_gradient; /* C of each position, and the gradient there */
    float **gradient_at;         /* by index in the stretch; a zero row between positions */
    float *packed;               /* the negatives, interleaved */
    float **narrow, **paired_sums, *narrow_weight; /* bfloat16 copies of the products' operands */
    int ld;                      /* row length of `negative` */
    float *positive, *negative;  /* eta, and then the gradient with respect to it */
    float *exponentials;
    float **combined, **combined_gradient; /* rho + delta of each candidate */

    /* Features of the documents in the batch. */
    int documents, *document_of, *document_id;
    float *values, *value_gradient, *present, *share, *share_gradient, *feature_scale;
    float **weight_row, *attention_bias, *bias_gradient, **attention_gradient;
    float **projected, **projected_gradient; /* u_m, [feature][document] */
    float **blend, **blend_gradient;         /* sum of w_m u_m, for each document */
    float **picked, **picked_gradient, *shift;
    segment *segments;
    int n_segments, segment_ld;
    float *weight_gradient;

    /* Own copies of hot rows, and what the shared rows held when they were copied. */
    int hot, copies;
    float *own, *original;
    hot_row *hot_rows;
    float *own_context, *own_target, **own_offset;

    factor *chain_factors;
    float *chain_rows;
};

static inline int least(int a, int b) { return a < b ? a : b; }
static inline float lesser(float a, float b) { return a < b ? a : b; }
static inline int round_up(int x, int unit) { return (x + unit - 1) / unit * unit; }
static inline int batch_size(const fdb_job *job) { return round_up(FDB_BATCH, job->block); }

static inline int rows_of(const fdb_job *job, const fdb_chains *chains, int64_t chain) {
    return chains->cells[(job->periods - 1) * chains->count + chain].row - chains->cells[chain].row + 1;
}

/* What each compilation of kernel.h provides. */
typedef struct {
    void (*run_task)(fdb_worker *, const fdb_task *);
    void (*merge)(fdb_worker *);
    double (*peak)(int64_t);
} fdb_kernel;

const fdb_kernel *fdb_kernel_for(int isa);
