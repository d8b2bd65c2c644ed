#include "explain/match_odds.h"

#include <math.h>

#include "base/random.h"

enum {
    SAMPLE_ROWS_MAX = 8192
};

void odds_add(struct odds *odds, const struct ledger_entry *entry)
{
    size_t width = odds->metric->measure_count;
    odds->stride = GREATER(odds->stride, 1);
    if ((odds->seen++ & (odds->stride - 1)) != 0) {
        return;
    }
    if (odds->sample.count == SAMPLE_ROWS_MAX * width) {
        for (size_t row = 1; row < SAMPLE_ROWS_MAX / 2; row++) {
            memcpy(&odds->sample.items[row * width], &odds->sample.items[2 * row * width],
                   width * sizeof *odds->sample.items);
        }
        odds->sample.count /= 2;
        odds->stride *= 2;
    }
    for (size_t i = 0; i < width; i++) {
        LIST_PUSH(odds->sample, entry->values[i]);
    }
}

static int by_value(const void *left, const void *right)
{
    return decimal_compare(*(const struct decimal *)left, *(const struct decimal *)right);
}

static int by_hash(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The step that all the values are multiples of, apart from a common offset: 1.00 for prices that end in .99.
 */
static long double common_step(const struct decimal *values, size_t count)
{
    struct decimal step = {0};
    for (size_t i = 1; i < count; i++) {
        struct decimal gap;
        if (!decimal_subtract(values[i], values[i - 1], &gap) ||
            !decimal_add(gap, (struct decimal){0, step.scale}, &gap) ||
            !decimal_rescale(step, gap.scale, &step)) {
            continue;
        }
        while (gap.units != 0) {
            int128 rest = step.units % gap.units;
            step.units = gap.units;
            gap.units = rest;
        }
    }
    return decimal_approximate(step);
}

/* The greatest density of a normal curve with the values' spread, in steps. The quartiles give the spread,
 * since a few huge amounts would make the common ones look rarer than they are. */
static double density(struct odds *odds, size_t measure)
{
    LIST(struct decimal) values = {0};
    for (size_t at = measure; at < odds->sample.count; at += odds->metric->measure_count) {
        if (odds->sample.items[at].units != 0) {
            LIST_PUSH(values, odds->sample.items[at]);
        }
    }
    LIST_SORT(values, by_value);
    double chance = 1;
    if (values.count >= 2) {
        long double spread = (decimal_approximate(values.items[values.count * 3 / 4]) -
                              decimal_approximate(values.items[values.count / 4])) /
                             1.35L;
        /* Two or three values always share a large step, which says nothing about the next. */
        long double step = values.count >= 8
                               ? common_step(values.items, values.count)
                               : powl(10, -GREATER(values.items[0].scale, values.items[1].scale));
        odds->width = odds->width > 0 ? odds->width : (double)spread * 2.5;
        chance = spread > 0 ? (double)(step / (spread * 2.5L)) : 1;
    }
    free(values.items);
    return chance;
}

/* The chance that two events add the same to every sum. */
static double collision(const struct odds *odds)
{
    const struct metric *metric = odds->metric;
    LIST(uint64_t) hashes = {0};
    for (size_t at = 0; at < odds->sample.count; at += metric->measure_count) {
        uint64_t hash = 0;
        for (size_t i = 0; i < metric->measure_count; i++) {
            if (odds_measure_is_sum(&metric->measures[i]) && odds->sample.items[at + i].units != 0) {
                struct decimal value = decimal_trim(odds->sample.items[at + i]);
                hash = random_mix(hash + (uint64_t)value.units * 64 + (uint64_t)value.scale) + i;
            }
        }
        if (hash != 0) {
            LIST_PUSH(hashes, hash);
        }
    }
    LIST_SORT(hashes, by_hash);
    double pairs = 0;
    for (size_t i = 1, run = 0; i < hashes.count; i++) {
        run = hashes.items[i] == hashes.items[i - 1] ? run + 1 : 0;
        pairs += (double)run;
    }
    double count = (double)hashes.count;
    free(hashes.items);
    return count < 2 ? 1 : pairs / (count * (count - 1) / 2);
}

void odds_settle(struct odds *odds)
{
    /* Sums of one event are often related, so the one least likely to match stands for them all. */
    double chance = 1;
    for (size_t i = 0; i < odds->metric->measure_count; i++) {
        if (odds_measure_is_sum(&odds->metric->measures[i])) {
            chance = fmin(chance, density(odds, i));
        }
    }
    odds->single = fmax(chance, collision(odds));
}

void odds_free(struct odds *odds)
{
    free(odds->sample.items);
}

double odds_of_match(const struct odds *odds, size_t events)
{
    return odds->single >= 1 || events == 0 ? 1 : odds->single / sqrt((double)events);
}

double odds_of_near_match(const struct odds *odds, size_t events, double slack)
{
    return odds_of_match(odds, events) + (odds->width > 0 ? 2 * slack / odds->width : 0);
}
