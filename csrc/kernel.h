/* The whole kernel. Each isa_*.c sets LANES and TARGET and includes this file once.
 * The model's equations are in step.h; this file deals a task's positions out to it. */
#pragma once
#include "hot.h"
#include "positions.h"
#include "prior.h"
#include "projection.h"
#include "step.h"

/* Each block's rows are found, and start loading, while the block before it is computed. */
static void run_positions(fdb_worker *w, int count) {
    const fdb_job *job = &w->job;
    int batch = batch_size(job), learn = w->task->kind == FDB_TRAIN;
    block *now = w->blocks, *next = w->blocks + 1;
    resolve(w, now, w->positions, least(job->block, count));
    for (int first = 0; first < count; first += job->block) {
        int end = first + now->size;
        next->fetches = 0;
        if (end < count) resolve(w, next, w->positions + end, least(job->block, count - end));
        if (job->n_features && first % batch == 0)
            project(w, w->positions + first, least(batch, count - first));
        /* This block is taken to be as much work as the last, and the loads end sooner. */
        int64_t pace = w->block_work * 3 / 4 / (next->fetches + 1);
        w->queue = (fetch_queue){next->fetch, next->fetch + next->fetches, 0, 0, pace};
        step(w, now, first % batch, learn);
        w->block_work = w->queue.work;
        w->queue.end = w->queue.next;
        if (job->n_features && learn && (end % batch == 0 || end == count)) update_features(w);

        block *done = now;
        now = next;
        next = done;
    }
}

static void run_task(fdb_worker *w, const fdb_task *task) {
    w->task = task;
    if (task->kind == FDB_WORD_PRIOR || task->kind == FDB_OFFSET_PRIOR) {
        apply_prior(w);
        return;
    }
    w->noise_state = task->seed;
    w->keep_state = ~task->seed;
    w->blocks_done = w->text_used = 0;
    copy_hot_rows(w);
    int count = 0, batch = batch_size(&w->job);
    for (int64_t piece = task->first; piece < task->last; piece++) {
        count += read_piece(w, piece, w->positions + count);
        if (count < READ_AHEAD || count < batch) continue;
        int rest = count % batch;
        run_positions(w, count - rest);
        keep_last(w, count, rest);
        count = rest;
    }
    if (count) run_positions(w, count);
}

static double peak(int64_t rounds) {
    enum { CHAINS = 12 };
    volatile float seed = 0.5f;
    vec sums[CHAINS], factor = splat(seed);
    UNROLL for (int i = 0; i < CHAINS; i++) sums[i] = splat(seed + (float)i);
    for (int64_t round = 0; round < rounds; round++)
        UNROLL for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * factor + factor;
    UNROLL for (int i = 1; i < CHAINS; i++) sums[0] += sums[i];
    for (int lane = 0; lane < LANES; lane++) seed += sums[0][lane];
    return 2.0 * CHAINS * LANES * (double)rounds;
}

const fdb_kernel KERNEL = {run_task, merge_hot_rows, peak};

#if defined(TARGET) && defined(__clang__)
#pragma clang attribute pop
#endif
