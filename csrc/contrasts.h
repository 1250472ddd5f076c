/* What is expected of a word's uses in a panel of clusters, for eight clusters at a time. */
#pragma once
#include <math.h>
#include <string.h>

#include "contexts.h"

/* A lane that no cluster fills has an exposure of 1 and no uses. */
typedef struct {
    float exposure[MOST_SPANS][8]; /* the cluster's share of tokens in each span */
    float uses[MOST_SPANS][8];     /* of the word */
    float offsets[MOST_SPANS][8];  /* for the cut after each span */
    float mass[8];                 /* the weight of all its uses */
} eight_clusters;

#define EACH(row) PART(row, 0)

INLINE void clear_clusters(eight_clusters *group, int spans) {
    for (int s = 0; s < spans; s++) EACH(group->exposure[s]) = ONES, EACH(group->uses[s]) = ZEROS;
    EACH(group->mass) = ZEROS;
}

/* Fit the word's rate in each span, such that a cluster's uses follow exposure * rate. */
INLINE void fit_rates(const eight_clusters *groups, int64_t count, int spans, const float *observed,
                      float *rates) {
    memcpy(rates, observed, (size_t)spans * sizeof *rates);
    float error = 1;
    for (int round = 0; round < 50 && error >= 2e-3f; round++) {
        octet expected[MOST_SPANS];
        for (int s = 0; s < spans; s++) expected[s] = ZEROS;
        for (const eight_clusters *group = groups; group < groups + count; group++) {
            octet total = ZEROS;
            for (int s = 0; s < spans; s++) total += EACH(group->exposure[s]) * rates[s];
            total = EACH(group->mass) / total;
            for (int s = 0; s < spans; s++) expected[s] += total * EACH(group->exposure[s]);
        }
        error = 0;
        for (int s = 0; s < spans; s++) {
            if (observed[s] == 0) continue;
            const float sum = LANE_SUM(expected[s]);
            const float miss = fabsf(sum * rates[s] - observed[s]) / observed[s];
            error = miss > error ? miss : error;
            rates[s] = observed[s] / sum;
        }
    }
}

/* For each cut: how unexpectedly a cluster's uses all lie on one side of it, less the share that
 * lie after it. The former has mean zero, and is about zero with many uses on both sides. */
INLINE void find_offsets(eight_clusters *group, int spans, const float *rates) {
    octet total = ZEROS, n = ZEROS, tail = ZEROS, after = ZEROS;
    for (int s = spans - 1; s >= 0; s--)
        total += EACH(group->exposure[s]) * rates[s], n += EACH(group->uses[s]);
    const octet_order power = __builtin_convertvector(n, octet_order);
    int32_t bits = 0;
    EIGHT(lane) bits |= power[lane];
    const octet each = 1 / (n + WHERE(n == 0, ONES));

    for (int s = spans - 1; s > 0; s--) {
        tail += EACH(group->exposure[s]) * rates[s], after += EACH(group->uses[s]);
        const octet late = tail / total, early = 1 - late; /* the chances for one use */
        octet base[2] = {late, early}, all[2] = {ONES, ONES};
        for (int bit = 0; bits >> bit; bit++) {
            const octet_order set = (power >> bit & 1) != 0;
            for (int side = 0; side < 2; side++) {
                const octet x = base[side], product = all[side] * (WHERE(set, x) + WHERE(~set, ONES));
                all[side] = WHERE(product > 1e-12f, product); /* no denormal numbers */
                base[side] = WHERE(x > 1e-4f, x * x);
            }
        }
        EACH(group->offsets[s - 1]) = (WHERE(after == n, ONES) - all[0]) * early -
                                      (WHERE(after == 0, ONES) - all[1]) * late - after * each;
    }
}
