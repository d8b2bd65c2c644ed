#include "judge/health/sla.h"

#include "base/local_time.h"
#include "judge/health/correctness.h"
#include "judge/health/freshness.h"

/* Limits are decimal and sums are binary, and a figure that equals its limit meets it. */
#define ROUNDING 1e-9

static const char VIRTUAL_TIME[] = "it runs on the wall clock, and so needs a drill at speed 1x";

struct sla_inputs {
    struct health *health;
    struct arena *arena;
    const struct metric *metric;
    const struct comparison *comparison; /* NULL if its results were not read */
    int64_t grace_ms;                    /* how far the drill itself fell behind its schedule */
    struct freshness freshness;
};

static const char *percent_text(struct arena *arena, double ratio)
{
    return arena_printf(arena, "%.6g%%", ratio * 100);
}

bool sla_is_measurable(const struct metric *metric, enum sla_kind kind)
{
    return metric->query == NULL || kind == SLA_CORRECTNESS || kind == SLA_RECOVERY;
}

static struct sla_result *add_result(struct sla_inputs *in, enum sla_kind kind, const char *unit,
                                     double limit, const char *limit_text)
{
    struct health *health = in->health;
    LIST_PUSH(health->slas, (struct sla_result){in->metric, kind, VERDICT_NOT_OBSERVED, unit, limit,
                                                .limit_text = limit_text});
    struct sla_result *result = &health->slas.items[health->slas.count - 1];
    result->detail = !sla_is_measurable(in->metric, kind)
                         ? "it is not known which events a query's row waits for"
                     : kind != SLA_CORRECTNESS && !health->real_time ? VIRTUAL_TIME
                     : in->comparison == NULL                        ? "the pipeline's results were not read"
                                                                     : NULL;
    return result->detail == NULL ? result : NULL;
}

/* NULL if the level is not stated, or cannot be observed. */
static struct sla_result *add_duration(struct sla_inputs *in, enum sla_kind kind, int64_t limit_ms)
{
    return limit_ms > 0
               ? add_result(in, kind, "ms", (double)limit_ms, calendar_duration_text(in->arena, limit_ms))
               : NULL;
}

static void observe_duration(struct sla_inputs *in, struct sla_result *result, int64_t observed_ms)
{
    result->observed = (double)observed_ms;
    result->observed_text = calendar_duration_text(in->arena, observed_ms);
    result->verdict = result->observed > result->limit ? VERDICT_FAIL : VERDICT_PASS;
}

static void note_drill_was_late(struct sla_inputs *in, struct sla_result *result)
{
    result->verdict = VERDICT_INCONCLUSIVE;
    result->detail = arena_printf(in->arena, "%s; but the drill itself sent up to %s late", result->detail,
                                  calendar_duration_text(in->arena, in->grace_ms));
}

static bool has_ages(const struct sla_inputs *in, struct sla_result *result)
{
    const struct freshness *freshness = &in->freshness;
    bool has = freshness->oldest_ms >= 0 && (in->comparison->row_count > 0 || freshness->stale_ms > 0);
    result->detail = has ? NULL : "no row was seen";
    return has;
}

static void measure_freshness(struct sla_inputs *in)
{
    const struct freshness *freshness = &in->freshness;
    struct sla_result *result = add_duration(in, SLA_FRESHNESS, in->metric->sla.freshness_ms);
    if (result == NULL || !has_ages(in, result)) {
        return;
    }
    observe_duration(in, result, freshness->oldest_ms);
    result->detail = arena_printf(
        in->arena, "oldest on partition %s, at %s",
        partition_index_text(&in->health->partitions, (size_t)freshness->oldest_partition, in->arena),
        calendar_text(in->arena, freshness->oldest_at_ms));
    if (result->verdict == VERDICT_FAIL && freshness->surely_stale_ms == 0) {
        note_drill_was_late(in, result);
    }
}

static void measure_availability(struct sla_inputs *in)
{
    const struct sla *sla = &in->metric->sla;
    const struct freshness *freshness = &in->freshness;
    struct sla_result *result = sla->availability > 0
                                    ? add_result(in, SLA_AVAILABILITY, "ratio", sla->availability,
                                                 percent_text(in->arena, sla->availability))
                                    : NULL;
    if (result == NULL || !has_ages(in, result)) {
        return;
    }
    if (sla->freshness_ms == 0) {
        result->detail = "it is the share of time with fresh results, and so needs sla.freshness";
        return;
    }
    double watched_ms = (double)freshness->watched_ms;
    result->observed = 1 - (double)freshness->stale_ms / watched_ms;
    result->observed_text = percent_text(in->arena, result->observed);
    result->verdict = result->observed < result->limit - ROUNDING ? VERDICT_FAIL : VERDICT_PASS;
    result->detail =
        arena_printf(in->arena, "stale for %s of %s", calendar_duration_text(in->arena, freshness->stale_ms),
                     calendar_duration_text(in->arena, freshness->watched_ms));
    if (result->verdict == VERDICT_FAIL &&
        1 - (double)freshness->surely_stale_ms / watched_ms >= result->limit) {
        note_drill_was_late(in, result);
    }
}

static void measure_correctness(struct sla_inputs *in)
{
    struct arena *arena = in->arena;
    const struct sla *sla = &in->metric->sla;
    if (!sla->states_correctness) {
        return;
    }
    bool relative = sla->correctness.relative;
    double limit = (double)decimal_approximate(sla->correctness.value);
    const char *text = relative ? percent_text(arena, limit) : arena_printf(arena, "%.12g", limit);
    struct sla_result *result =
        add_result(in, SLA_CORRECTNESS, relative ? "ratio" : "absolute", limit,
                   sla->period_ms > 0 ? arena_printf(arena, "%s in any %s", text,
                                                     calendar_duration_text(arena, sla->period_ms))
                                      : text);
    if (result == NULL) {
        return;
    }
    struct correctness correctness = correctness_of(in->comparison);
    if (!correctness.is_observed) {
        result->detail = "no cell was compared";
        return;
    }
    result->observed = correctness.error;
    result->observed_text =
        relative ? percent_text(arena, correctness.error) : arena_printf(arena, "%.12g", correctness.error);
    result->verdict = correctness.error > limit * (1 + ROUNDING) ? VERDICT_FAIL : VERDICT_PASS;
    if (correctness.error > 0) {
        result->detail = in->metric->query != NULL
                             ? "counted in wrong rows"
                             : arena_printf(arena, "in %s", in->metric->measures[correctness.measure].name);
    }
    if (correctness.error > 0 && correctness.period.start_ms != TIME_NONE) {
        result->detail =
            arena_printf(arena, "%s, from %s to %s", result->detail,
                         local_time_text(arena, in->metric->grid.zone, correctness.period.start_ms),
                         local_time_text(arena, in->metric->grid.zone, correctness.period.end_ms));
    }
}

static void measure_restatement(struct sla_inputs *in)
{
    const struct freshness *freshness = &in->freshness;
    struct sla_result *result = add_duration(in, SLA_RESTATEMENT, in->metric->sla.restatement_ms);
    if (result == NULL) {
        return;
    }
    if (in->metric->lateness.policy != LATENESS_RESTATE) {
        result->detail = "only lateness.policy: restate corrects a closed window";
    } else if (freshness->unrestated_ms >= 0) {
        observe_duration(in, result, GREATER(freshness->unrestated_ms, freshness->restatement_ms));
        result->verdict = LESSER(result->verdict, VERDICT_INCONCLUSIVE);
        result->detail = "a cell with a late event was still wrong when the run ended";
    } else if (freshness->restatement_ms >= 0) {
        observe_duration(in, result, freshness->restatement_ms);
        result->detail =
            arena_printf(in->arena, "slowest for the window of %s",
                         local_time_text(in->arena, in->metric->grid.zone, freshness->restated_start_ms));
    } else {
        result->detail = "no event came for a closed window";
    }
}

static void measure_recovery(struct sla_inputs *in)
{
    struct sla_result *result = add_duration(in, SLA_RECOVERY, in->metric->sla.recovery_ms);
    if (result == NULL) {
        return;
    }
    result->detail = "no fault was followed by a sample of the watermark lag";
    for (size_t i = 0; i < in->health->recoveries.count; i++) {
        const struct recovery *recovery = &in->health->recoveries.items[i];
        struct sla_result own = *result;
        if (recovery->took_ms < 0) {
            continue;
        }
        observe_duration(in, &own, recovery->took_ms);
        own.verdict = recovery->recovered ? own.verdict : LESSER(own.verdict, VERDICT_INCONCLUSIVE);
        own.detail = arena_printf(in->arena, "after %s (fault %zu)%s", recovery->fault->kind, i + 1,
                                  recovery->recovered ? "" : ", and still behind when the run ended");
        if (own.verdict < result->verdict ||
            (own.verdict == result->verdict && own.observed > result->observed)) {
            *result = own;
        }
    }
}

bool sla_measure(struct health *health, const struct analysis *analysis, struct arena *arena,
                 struct error *error)
{
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        struct sla_inputs in = {
            health, arena, &analysis->contract->metrics[i],
            .grace_ms = LESSER(GREATER(facts_integer(analysis->facts, META_BEHIND, 0), 0), TIME_LAST_MS)};
        for (size_t j = 0; j < analysis->comparisons.count; j++) {
            const struct comparison *comparison = analysis->comparisons.items[j];
            if (comparison->side == SIDE_RESULTS && comparison->metric_index == i) {
                in.comparison = comparison;
            }
        }
        if (in.metric->sla.given && in.metric->query == NULL && health->real_time && in.comparison != NULL &&
            !freshness_of(&in.freshness, in.comparison, health, in.grace_ms, error)) {
            return false;
        }
        measure_freshness(&in);
        measure_correctness(&in);
        measure_availability(&in);
        measure_restatement(&in);
        measure_recovery(&in);
    }
    /* Part of a run cannot show that a level was met. A run with a hole cannot show that it was missed. */
    bool has_hole = facts_text(analysis->facts, META_HOLE) != NULL;
    for (size_t i = 0; analysis->unfinished != NULL && i < health->slas.count; i++) {
        struct sla_result *result = &health->slas.items[i];
        if (result->verdict == VERDICT_PASS || (result->verdict == VERDICT_FAIL && has_hole)) {
            result->verdict = VERDICT_INCONCLUSIVE;
            result->detail = analysis->unfinished;
        }
    }
    return true;
}
