/* From pieces of documents to positions, and from positions to the rows that a block needs. */
#pragma once
#include "sampler.h"
#include "simd.h"
#include "worker.h"

/* Rows of words this frequent stay in the cache without help, unless other threads write them. */
#define CACHED_WORDS 128
/* A window of 2, for which the step sizes are made, holds one word at most this often. */
#define SAFE_REPEATS 4

/* Append the positions of a piece that survive subsampling, and return their number. */
INLINE int read_piece(fdb_worker *w, int64_t index, position *out) {
    const fdb_job *job = &w->job;
    if (index + 8 < w->task->last) {
        fdb_piece far = job->pieces[index + 8], near = job->pieces[index + 4];
        __builtin_prefetch(job->starts + far.document);
        __builtin_prefetch(job->ends + far.document);
        const int32_t *tokens =
            job->tokens + job->starts[near.document] + (int64_t)near.index * FDB_PIECE;
        for (int k = 0; k < 3; k++) __builtin_prefetch((void *)((uintptr_t)tokens + 64 * k));
        for (int m = 0; m < job->n_features; m++)
            __builtin_prefetch(job->features[m].codes + near.document);
    }
    fdb_piece piece = job->pieces[index];
    const int32_t *document = job->tokens + job->starts[piece.document];
    const int64_t length = job->ends[piece.document] - job->starts[piece.document];
    const int64_t first = (int64_t)piece.index * FDB_PIECE;
    const int size = length - first < FDB_PIECE ? (int)(length - first) : FDB_PIECE;
    const int window = job->window, at = w->text_used + window;
    int32_t *text = w->text + at;
    for (int j = 1; j <= window; j++) {
        text[-j] = first >= j ? document[first - j] : -1;
        text[size - 1 + j] = first + size - 1 + j < length ? document[first + size - 1 + j] : -1;
    }
    const uint32_t *keep = job->keep;
    uint64_t state = w->keep_state;
    int count = 0;
    for (int i = 0; i < size; i++) {
        int32_t word = text[i] = document[first + i];
        int known = word >= 0;
        out[count] = (position){at + i, piece.document, (uint32_t)(first + i)};
        count += keep ? known & ((uint32_t)random_bits(&state) <= keep[word & -known]) : known;
    }
    w->keep_state = state;
    if (count) w->text_used += size + 2 * window;
    return count;
}

/* Move the last `rest` of `count` positions, and their text, to the front. */
static void keep_last(fdb_worker *w, int count, int rest) {
    const position *last = w->positions + count - rest;
    int dropped = rest ? last->at - w->job.window : w->text_used;
    w->text_used -= dropped;
    memmove(w->text, w->text + dropped, (size_t)w->text_used * sizeof *w->text);
    for (int i = 0; i < rest; i++) {
        w->positions[i] = last[i];
        w->positions[i].at -= dropped;
    }
}

/* Rows of words from this one on are queued for loading. */
INLINE int first_uncached(const fdb_worker *w) {
    return w->job.threads > 1 ? least(w->hot, CACHED_WORDS) : CACHED_WORDS;
}

/* Each context word's row and step size; -1 gets the zero row.
 * The steps of a word that repeats in the block add up unchecked, so their sum is capped. */
INLINE float **look_up_contexts(const fdb_worker *w, block *b, const int32_t *restrict words,
                                float **restrict fetch) {
    float *const bases[3] = {w->job.context, w->own_context, w->zero};
    float **restrict rows = b->context, *restrict steps = b->context_rate;
    const int64_t n = w->job.stride;
    const int hot = w->hot, cached = first_uncached(w), count = b->span;
    const uint16_t *repeats = w->repeats;
    const float *caps = w->caps, *rates = w->job.context_rate;
    const float scales[2] = {w->task->rate, 0};
    for (int i = 0; i < count; i++) {
        int32_t unknown = words[i] < 0, word = words[i] & (unknown - 1);
        *fetch = rows[i] = bases[(words[i] < hot) + unknown] + word * n;
        steps[i] = lesser(scales[unknown] * rates[word], caps[repeats[word]]);
        fetch += word >= cached;
    }
    return fetch;
}

/* The same for the candidates, in the task's period. */
INLINE float **look_up_candidates(const fdb_worker *w, block *b, const int32_t *restrict words,
                                  int count, float **restrict fetch) {
    const fdb_chains target = w->job.target;
    const fdb_cell *cells = target.cells + w->task->period * target.count;
    float *const bases[2] = {target.rows, w->own_target};
    float **restrict rows = b->candidate, *restrict steps = b->candidate_rate;
    float *restrict shifts = b->shift;
    const int64_t n = w->job.stride;
    const int hot = w->hot, cached = first_uncached(w);
    const uint16_t *repeats = w->repeats;
    const float *caps = w->caps, rate = w->task->rate;
    /* A loop this short has many more loads under way than the next one could. */
    for (int i = 0; i < count; i++) __builtin_prefetch(target.rate + cells[words[i]].row);
    for (int i = 0; i < count; i++) {
        const int32_t word = words[i], own = word < hot;
        const fdb_cell cell = cells[word];
        *fetch = rows[i] = bases[own] + (cell.row ^ ((cell.row ^ word) & -own)) * n;
        steps[i] = lesser(rate * target.rate[cell.row], caps[repeats[word]]);
        shifts[i] = cell.shift;
        fetch += word >= cached;
    }
    return fetch;
}

/* The same for the candidates' offsets in the task's community. */
INLINE float **look_up_offsets(const fdb_worker *w, block *b, const int32_t *words, int count,
                               float **fetch) {
    const fdb_chains offsets = w->job.offsets;
    const fdb_cell *cells = offsets.cells + w->task->period * offsets.count;
    const int32_t *slots = w->job.slots + w->task->community * w->job.words;
    for (int i = 0; i < count; i++) {
        const int32_t word = words[i], slot = slots[word];
        if (slot < 0) {
            b->offset[i] = w->zero, b->offset_rate[i] = 0, b->scale[i] = 1;
            continue;
        }
        const int64_t row = cells[slot].row;
        *fetch = b->offset[i] =
            word < w->hot ? w->own_offset[word] : offsets.rows + row * w->job.stride;
        b->offset_rate[i] = lesser(w->task->rate * offsets.rate[row], w->caps[w->repeats[word]]);
        b->scale[i] = offsets.scale[row];
        b->shift[i] += cells[slot].shift;
        fetch += word >= CACHED_WORDS;
    }
    return fetch;
}

/* The largest sum of n^2 around any of a block's positions, over words that stand n times in
 * its window. The window slides along `text`, the block's stretch. */
static int64_t most_repetition(const fdb_worker *w, const block *b, const int32_t *text) {
    const int window = w->job.window;
    uint16_t *counts = w->repeats;
    int64_t squares = 0, most = 0;
    int from = 0, to = 0;
    for (int i = 0; i < b->size; i++) {
        for (; to <= b->centre[i] + window; to++)
            if (text[to] >= 0) squares += 2 * counts[text[to]]++ + 1;
        for (; from < b->centre[i] - window; from++)
            if (text[from] >= 0) squares -= 2 * --counts[text[from]] + 1;
        int64_t around = squares - (2 * counts[text[b->centre[i]]] - 1);
        most = around > most ? around : most;
    }
    for (; from < to; from++)
        if (text[from] >= 0) counts[text[from]] = 0;
    return most;
}

/* A word that stands n times in a window adds n^2 to the curvature at eta, where n different words
 * add n. The step sizes allow for n up to SAFE_REPEATS. Past that they would overshoot, and rows
 * would swing ever wider, so the block's steps shrink in proportion. */
INLINE void shorten_burst_steps(const fdb_worker *w, block *b, const int32_t *text, int offsets) {
    const int width = 2 * w->job.window, candidates = w->job.negatives + b->size;
    b->step_cap = w->job.step_cap;
    if (width <= SAFE_REPEATS) return;
    const int64_t squares = most_repetition(w, b, text);
    if (squares <= SAFE_REPEATS * width) return;
    const float share = (float)(SAFE_REPEATS * width) / (float)squares;
    b->step_cap *= share;
    for (int s = 0; s < b->span; s++) b->context_rate[s] *= share;
    for (int c = 0; c < candidates; c++) b->candidate_rate[c] *= share;
    for (int c = 0; c < candidates && offsets; c++) b->offset_rate[c] *= share;
}

/* Draw a block's negatives, and look up its rows and their step sizes. */
static void resolve(fdb_worker *w, block *b, const position *positions, int size) {
    const fdb_job *job = &w->job;
    const fdb_task *task = w->task;
    const int negatives = job->negatives, candidates = negatives + size;

    /* A scored position's negatives depend on its place alone, so every model meets the same. */
    if (task->kind == FDB_SCORE) {
        uint64_t key = task->seed ^ ((uint64_t)positions->document << 32 | positions->place);
        w->noise_state = random_bits(&key);
    }
    int32_t *words = w->words;
    uint64_t state = w->noise_state;
    for (int c = 0; c < negatives; c++) words[c] = draw_word(job->noise, job->words, &state);
    w->noise_state = state;
    for (int c = 0; c < negatives; c++) w->repeats[words[c]]++;
    for (int c = 0; c < negatives; c++) b->draws[c] = w->repeats[words[c]];
    for (int c = 0; c < negatives; c++) w->repeats[words[c]] = 0;
    const int first = positions->at - job->window;
    for (int i = 0; i < size; i++) {
        words[negatives + i] = w->text[positions[i].at];
        w->repeats[words[negatives + i]]++;
        b->centre[i] = positions[i].at - first;
    }
    b->size = size;
    b->span = b->centre[size - 1] + job->window + 1;

    float **fetch = look_up_candidates(w, b, words, candidates, b->fetch);
    fetch = look_up_contexts(w, b, w->text + first, fetch);
    const int offsets = job->slots && task->community >= 0;
    if (offsets) fetch = look_up_offsets(w, b, words, candidates, fetch);
    for (int c = negatives; c < candidates; c++) w->repeats[words[c]] = 0;
    shorten_burst_steps(w, b, w->text + first, offsets);
    b->fetches = (int)(fetch - b->fetch);
}
