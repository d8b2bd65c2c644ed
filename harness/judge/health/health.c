#include "judge/health/health.h"

#include "judge/health/recovery.h"
#include "judge/health/sla.h"

const char *const alert_state_names[] = {"not observed", "quiet", "pending", "firing", "cleared"};
const char *const sla_kind_names[] = {"freshness", "correctness", "availability", "restatement", "recovery"};

static void add_points(struct health *health, const struct sample *sample)
{
    for (size_t signal = 0; signal < LAG_COUNT; signal++) {
        while (health->lags[signal].count < sample->partitions.count) {
            LIST_PUSH(health->lags[signal], (struct lag_series){.greatest = NOT_OBSERVED});
        }
        for (size_t i = 0; i < sample->partitions.count; i++) {
            struct lag_series *series = &health->lags[signal].items[i];
            int64_t value = sample->partitions.items[i].lags[signal];
            if (value >= 0) {
                LIST_PUSH(series->points, (struct lag_point){sample->at_ms, value});
                series->greatest = GREATER(series->greatest, value);
            }
        }
    }
}

static void follow_alert(struct alert_result *result, const struct sample *sample)
{
    struct threshold_state *state = &result->threshold;
    enum threshold_state_change change = threshold_state_take(state, sample);
    if (change == THRESHOLD_STATE_FIRED) {
        LIST_PUSH(result->episodes, state->episode);
    } else if (change == THRESHOLD_STATE_CLEARED || state->firing) {
        result->episodes.items[result->episodes.count - 1] = state->episode;
    }

    result->state = state->greatest < 0          ? ALERT_NOT_OBSERVED
                    : state->firing              ? ALERT_FIRING
                    : result->episodes.count > 0 ? ALERT_CLEARED
                    : state->above               ? ALERT_PENDING
                                                 : ALERT_QUIET;
}

static void read_samples(struct health *health, const struct analysis *analysis)
{
    struct diagnosis diagnosis = diagnosis_of(analysis->contract, analysis->pipeline, health->real_time);
    health->partitions = sample_index(analysis->facts, analysis->contract->input_count);
    health->partitions.inputs = analysis->contract->inputs;
    struct sample sample = {.index = health->partitions};
    for (size_t next = 0; sample_read(&sample, analysis->facts, &next);) {
        add_points(health, &sample);
        diagnosis_take(&diagnosis, &sample);
        for (size_t i = 0; i < health->alerts.count; i++) {
            follow_alert(&health->alerts.items[i], &sample);
        }
    }
    for (size_t i = 0; i < diagnosis.periods.count; i++) {
        LIST_PUSH(health->troubles, diagnosis.periods.items[i]);
    }
    free(sample.partitions.items);
    diagnosis_free(&diagnosis);
}

bool health_assess(struct health *health, const struct analysis *analysis, const struct scenario *scenario,
                   struct arena *arena, struct error *error)
{
    int64_t offset_ms = facts_integer(analysis->facts, META_CLOCK_OFFSET, TIME_NONE);
    bool real_time = offset_ms >= -TIME_LAST_MS && offset_ms <= 2 * TIME_LAST_MS;
    *health = (struct health){real_time, real_time ? offset_ms : 0};
    /* A replay asks only whether a failure recurs, at a pace of its own. */
    bool has_requirements =
        scenario != NULL && span_is(span_of(facts_text(analysis->facts, META_KIND)), "run");
    for (size_t i = 0; i < analysis->contract->alert_count; i++) {
        const struct alert *alert = &analysis->contract->alerts[i];
        LIST_PUSH(health->alerts,
                  (struct alert_result){alert,
                                        has_requirements ? scenario->alert_requirements[i] : REQUIRE_NONE,
                                        ALERT_NOT_OBSERVED, .threshold = threshold_state_of(&alert->when)});
    }
    read_samples(health, analysis);
    for (size_t i = 0; i < analysis->facts->faults.count && i < FAULTS_MAX; i++) {
        LIST_PUSH(health->recoveries,
                  recovery_of(health, analysis->facts, &analysis->facts->faults.items[i]));
    }
    return sla_measure(health, analysis, arena, error);
}

void health_free(struct health *health)
{
    for (size_t signal = 0; signal < LAG_COUNT; signal++) {
        for (size_t i = 0; i < health->lags[signal].count; i++) {
            free(health->lags[signal].items[i].points.items);
        }
        free(health->lags[signal].items);
    }
    for (size_t i = 0; i < health->alerts.count; i++) {
        free(health->alerts.items[i].episodes.items);
        threshold_state_free(&health->alerts.items[i].threshold);
    }
    free(health->troubles.items);
    free(health->alerts.items);
    free(health->recoveries.items);
    free(health->slas.items);
}
