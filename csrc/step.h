/* One block: eta for every position and candidate, then one step up L_pos + L_neg.
 * Every gradient is taken before any row moves. */
#pragma once
#include "community.h"
#include "products.h"
#include "projection.h"
#include "rows.h"

/* Positions are summed this many at a time, which stay in the first cache. */
#define STRIP 16

/* out = base + scale * (the sum of the `window` rows on each side of rows[0]). With
 * `limits`, each group of four rows is clamped to them; only their last vector differs. */
INLINE void add_window(const fdb_worker *w, float *out, const float *base, float scale,
                       float *const *rows, const float *limits, int window, int n) {
    const vec most = limits ? AT(limits) : splat(0), last = limits ? AT(limits + n - LANES) : most;
    for (int j = 1; j <= window; j += 2, base = out) {
        const float *r0 = rows[-j], *r1 = rows[j];
        const float *r2 = j < window ? rows[-j - 1] : w->zero, *r3 = j < window ? rows[j + 1] : r2;
        for (int k = 0; k < n; k += LANES) {
            vec sum = (AT(r0 + k) + AT(r1 + k)) + (AT(r2 + k) + AT(r3 + k));
            if (limits) sum = clamp(sum, k + LANES < n ? most : last);
            AT(out + k) = AT(base + k) + scale * sum;
        }
    }
}

/* A context word's gradient is the sum of those at the positions around it. */
INLINE void update_contexts(fdb_worker *w, const block *b, int window, int n) {
    float **gradient = w->gradient_at + window, *zero = w->zero;
    const float *limits = w->limits;
    if (!limits) __builtin_unreachable();
    for (int s = -window; s < b->span + window; s++) gradient[s] = zero;
    for (int i = 0; i < b->size; i++) gradient[b->centre[i]] = w->sum_gradient[i];
    for (int s = 0; s < b->span; s++) {
        if (b->context[s] == zero) continue;
        add_window(w, b->context[s], b->context[s], b->context_rate[s], gradient + s, limits,
                   window, n);
    }
}

/* A negative that suits many of the block's contexts would be thrown far by their summed pull. */
INLINE void cap_negative_steps(fdb_worker *w, const block *b) {
    const int negatives = w->job.negatives;
    for (int j = 0; j < negatives; j += LANES) {
        vec pull = splat(1e-20f);
        for (int i = 0; i < b->size; i++) pull -= AT(w->negative + i * w->ld + j);
        vec cap = b->step_cap / (pull * AT(b->draws + j));
        for (int c = j; c < least(j + LANES, negatives); c++) {
            b->candidate_rate[c] = lesser(b->candidate_rate[c], cap[c - j]);
            b->offset_rate[c] = lesser(b->offset_rate[c], cap[c - j]);
        }
    }
}

/* Add the block's L_pos, L_neg and ranking to the totals. */
static void score(fdb_worker *w, int size) {
    const int negatives = w->job.negatives;
    for (int i = 0; i < size; i++) {
        const float *eta = w->negative + (int64_t)i * w->ld;
        double observed = w->positive[i], top = observed, odds = 0, product = 1, loss = 0;
        for (int j = 0; j < negatives; j += LANES)
            AT(w->exponentials + j) = exponential(AT(eta + j), 80);
        for (int j = 0; j < negatives; j++) {
            top = eta[j] > top ? eta[j] : top;
            odds += w->exponentials[j];
            product *= 1.0 + w->exponentials[j];
            if (product > 1e200) loss += log(product), product = 1;
        }
        w->totals.positive += fmin(observed, 0) - log1p(exp(-fabs(observed)));
        w->totals.negative -= loss + log(product);
        w->totals.ranking += observed - top - log(exp(observed - top) + odds * exp(-top));
    }
    w->totals.scored += size;
}

/* Equation 3: eta = rho_tv . C, for the observed words and for the shared negatives. */
INLINE void find_eta(fdb_worker *w, const block *b, float *const *rho, int first, int window, int n) {
    const int size = b->size, negatives = w->job.negatives;
    for (int strip = 0; strip < size; strip += STRIP) {
        int count = least(STRIP, size - strip);
        fetch_ahead(&w->queue, count * (2 * window + 2) * n / LANES, n);
        for (int i = strip; i < strip + count; i++) {
            add_window(w, w->sum[i], context_start(w, first + i), 1, b->context + b->centre[i], NULL,
                       window, n);
        }
        pair_dots(w->sum + strip, 1, rho + negatives + strip, count, w->positive + strip, n);
        prepare_sums(w, strip, count, size, n);
    }
    score_negatives(w, rho, size, n);
}

/* A row serves many periods, so what one period adds to a word's bias stands apart from it. */
INLINE void add_shifts(fdb_worker *w, const block *b) {
    const int size = b->size, ld = w->ld;
    const float *observed = b->shift + w->job.negatives;
    for (int i = 0; i < size; i += LANES) AT(w->positive + i) += AT(observed + i);
    for (int j = 0; j < ld; j += 4) {
        const quad shift = *(quad *)(b->shift + j);
        float *eta = w->negative + j;
        for (int i = 0; i < size; i++, eta += ld) *(quad *)eta += shift;
    }
}

/* Each candidate's rho gains the gradients at its etas, times their context sums. */
INLINE void move_candidates(fdb_worker *w, const block *b, candidate_rows c, int n) {
    const int size = b->size, negatives = w->job.negatives;
    for (int i = 0; i < size && !w->job.learn_bias; i++) w->sum[i][w->job.dim] = 0;
    cap_negative_steps(w, b);
    move_negatives(w, c.moved, c.rate, size, n);
    for (int i = 0; i < size; i++)
        add_scaled(c.moved[negatives + i], c.rate[negatives + i] * w->positive[i], w->sum[i], n);
}

/* The plain model is the lines that depend on neither `community` nor `features`.
 * `first` is the block's place in its batch. */
INLINE void step_rows(fdb_worker *w, const block *b, int first, int learn, int window, int n) {
    const int size = b->size, ld = w->ld, features = w->job.n_features;
    const int community = w->job.slots && w->task->community >= 0;
    candidate_rows c = {b->candidate, b->candidate, b->candidate_rate};
    if (community) c = add_offsets(w, b, n);

    find_eta(w, b, c.rho, first, window, n);
    if (w->job.shifted) add_shifts(w, b);
    if (features) add_features(w, first, size, c.rho);

    /* Training scores only a sample of blocks, for its loss curve. */
    if (!learn || w->blocks_done++ % 128 == 0) score(w, size);
    if (!learn) return;

    /* Equation 10: the gradient at eta is 1 - sigmoid for the observed word, else -sigmoid. */
    float *positive = w->positive, *negative = w->negative;
    for (int i = 0; i < size; i += LANES) AT(positive + i) = sigmoid(-AT(positive + i));
    for (int i = 0; i < size * ld; i += LANES) AT(negative + i) = -sigmoid(AT(negative + i));
    find_sum_gradients(w, c.rho, size, n);
    if (features) feature_gradients(w, first, size);

    move_candidates(w, b, c, n);
    if (features && !blended(&w->job)) move_attended_candidates(w, c.moved, c.rate);
    if (community) move_with_offsets(w, b, n);
    update_contexts(w, b, window, n);
}

/* The default sizes get their own copy, in which the short loops unroll. */
static void step(fdb_worker *w, const block *b, int first, int learn) {
    const int used = round_up(w->job.dim + 1, LANES), usual = round_up(101, LANES);
    if (w->job.window == 2 && used == usual) step_rows(w, b, first, learn, 2, usual);
    else step_rows(w, b, first, learn, w->job.window, used);
}
