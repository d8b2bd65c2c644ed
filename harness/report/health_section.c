#include "report/health_section.h"

#include "wire/json/write.h"

enum {
    TROUBLES_SHOWN = 6
};

void report_put_observed(struct buffer *out, const char *name, int64_t value)
{
    if (value >= 0) {
        json_put_integer(out, name, value);
    } else {
        json_put_text(out, name, NULL);
    }
}

/* Its number, and among several inputs its input. The index is -1 for none. */
static void put_partition(struct buffer *out, const struct partition_index *partitions, int32_t index)
{
    struct partition_name name = partition_index_name(partitions, (size_t)GREATER(index, 0));
    report_put_observed(out, "partition", index >= 0 ? name.number : NOT_OBSERVED);
    if (index >= 0 && partitions->inputs[name.input].is_one_of_several) {
        json_put_text(out, "input", partitions->inputs[name.input].name);
    }
}

/* A partition that was never sampled is absent, not zero. */
static void write_lags(struct buffer *out, const struct health *health, struct arena *scratch)
{
    json_open(out, "lags", '{');
    for (size_t signal = 0; signal < LAG_COUNT; signal++) {
        json_open(out, signal_names[signal], '{');
        for (size_t i = 0; i < health->lags[signal].count; i++) {
            const struct lag_series *series = &health->lags[signal].items[i];
            if (series->points.count > 0) {
                json_open(out, partition_index_text(&health->partitions, i, scratch), '{');
                json_put_integer(out, "max", series->greatest);
                json_put_integer(out, "last", series->points.items[series->points.count - 1].value);
                json_put_boolean(out, "inferred", signal_is_inferred((enum signal)signal));
                buffer_add_char(out, '}');
            }
        }
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, '}');
    json_open(out, "troubles", '[');
    for (size_t i = 0; i < health->troubles.count; i++) {
        const struct trouble_period *period = &health->troubles.items[i];
        json_open(out, NULL, '{');
        json_put_text(out, "trouble", trouble_names[period->trouble]);
        put_partition(out, &health->partitions, period->partition);
        json_put_time(out, "began", period->began_ms);
        json_put_time(out, "ended", period->ended_ms);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_episode(struct buffer *out, const struct health *health, const struct alert *alert,
                          const struct episode *episode)
{
    json_open(out, NULL, '{');
    json_put_text(out, "name", alert->name);
    json_put_text(out, "signal", signal_names[alert->when.signal]);
    json_put_integer(out, "above", alert->when.above);
    json_put_time(out, "fired", episode->fired_ms);
    json_put_time(out, "cleared", episode->cleared_ms);
    json_put_integer(out, "peak", episode->peak);
    put_partition(out, &health->partitions, episode->partition);
    json_put_text(out, "owner", alert->owner);
    json_open(out, "diagnose", '[');
    for (size_t i = 0; i < alert->diagnose.count; i++) {
        json_put_text(out, NULL, alert->diagnose.items[i]);
    }
    buffer_add_char(out, ']');
    json_put_text(out, "action", alert->action);
    buffer_add_char(out, '}');
}

static void write_alerts(struct buffer *out, const struct health *health)
{
    json_open(out, "alerts", '[');
    for (size_t i = 0; i < health->alerts.count; i++) {
        const struct alert_result *result = &health->alerts.items[i];
        for (size_t j = 0; j < result->episodes.count; j++) {
            write_episode(out, health, result->alert, &result->episodes.items[j]);
        }
    }
    buffer_add_char(out, ']');
    json_open(out, "alert_states", '[');
    for (size_t i = 0; i < health->alerts.count; i++) {
        const struct alert_result *result = &health->alerts.items[i];
        json_open(out, NULL, '{');
        json_put_text(out, "name", result->alert->name);
        json_put_text(out, "signal", signal_names[result->alert->when.signal]);
        json_put_text(out, "state", alert_state_names[result->state]);
        report_put_observed(out, "greatest", result->threshold.greatest);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_slas(struct buffer *out, const struct health *health)
{
    json_open(out, "recoveries", '[');
    for (size_t i = 0; i < health->recoveries.count; i++) {
        const struct recovery *recovery = &health->recoveries.items[i];
        json_open(out, NULL, '{');
        json_put_text(out, "kind", recovery->fault->kind);
        report_put_observed(out, "took_ms", recovery->took_ms);
        json_put(out, "recovered");
        buffer_add_text(out, recovery->took_ms < 0 ? "null}" : recovery->recovered ? "true}" : "false}");
    }
    buffer_add_char(out, ']');
    json_open(out, "slas", '[');
    for (size_t i = 0; i < health->slas.count; i++) {
        const struct sla_result *result = &health->slas.items[i];
        json_open(out, NULL, '{');
        json_put_text(out, "metric", result->metric->name);
        json_put_text(out, "kind", sla_kind_names[result->kind]);
        json_put_text(out, "verdict", verdict_names[result->verdict]);
        json_put_text(out, "unit", result->unit);
        json_put(out, "limit");
        buffer_printf(out, "%.15g", result->limit);
        json_put(out, "observed");
        buffer_printf(out, result->observed_text != NULL ? "%.15g" : "null", result->observed);
        json_put_text(out, "limit_text", result->limit_text);
        json_put_text(out, "observed_text", result->observed_text);
        json_put_text(out, "detail", result->detail);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

void health_json(struct buffer *out, const struct health *health)
{
    struct arena scratch = {0};
    write_lags(out, health, &scratch);
    write_alerts(out, health);
    write_slas(out, health);
    arena_free(&scratch);
}

static void add_lags_text(struct buffer *out, const struct health *health, struct arena *scratch)
{
    for (size_t signal = 0; signal < LAG_COUNT; signal++) {
        int64_t greatest = NOT_OBSERVED;
        size_t worst = 0;
        for (size_t i = 0; i < health->lags[signal].count; i++) {
            if (health->lags[signal].items[i].greatest > greatest) {
                greatest = health->lags[signal].items[i].greatest;
                worst = i;
            }
        }
        buffer_printf(out, "\n%-8s%s ", signal == 0 ? "lags" : "", signal_names[signal]);
        if (greatest < 0) {
            buffer_add_text(out, "not observed");
        } else {
            buffer_printf(out, "up to %s, on partition %s (%s)",
                          signal_value_text(scratch, (enum signal)signal, greatest),
                          partition_index_text(&health->partitions, worst, scratch),
                          signal_is_inferred((enum signal)signal) ? "inferred" : "measured");
        }
    }
}

static const char *length_text(struct arena *scratch, int64_t began_ms, int64_t ended_ms)
{
    return ended_ms == TIME_NONE
               ? "to the end"
               : arena_printf(scratch, "for %s", calendar_duration_text(scratch, ended_ms - began_ms));
}

static void add_troubles_text(struct buffer *out, const struct health *health, struct arena *scratch)
{
    for (size_t i = 0; i < health->troubles.count && i < TROUBLES_SHOWN; i++) {
        const struct trouble_period *period = &health->troubles.items[i];
        buffer_printf(out, "\n%-8s%s on partition %s, %s", i == 0 ? "trouble" : "",
                      trouble_names[period->trouble],
                      partition_index_text(&health->partitions, (size_t)period->partition, scratch),
                      length_text(scratch, period->began_ms, period->ended_ms));
    }
    if (health->troubles.count > TROUBLES_SHOWN) {
        buffer_printf(out, "\n        and %zu more", health->troubles.count - TROUBLES_SHOWN);
    }
    for (size_t i = 0; i < health->recoveries.count; i++) {
        const struct recovery *recovery = &health->recoveries.items[i];
        if (recovery->took_ms >= 0) {
            buffer_printf(out, "\nafter   %s: %s %s", recovery->fault->kind,
                          recovery->recovered ? "recovered in" : "not recovered within",
                          calendar_duration_text(scratch, recovery->took_ms));
        }
    }
}

void health_advice_text(struct buffer *out, const struct alert *alert, int indent)
{
    buffer_printf(out, "\n%*sowner: %s", indent, "", alert->owner != NULL ? alert->owner : "none is named");
    for (size_t i = 0; i < alert->diagnose.count; i++) {
        buffer_printf(out, "\n%*slook: %s", indent, "", alert->diagnose.items[i]);
    }
    if (alert->action != NULL) {
        buffer_printf(out, "\n%*ssafe action: %s", indent, "", alert->action);
    }
}

void health_text(struct buffer *out, const struct health *health)
{
    struct arena scratch = {0};
    if (health->real_time) {
        add_lags_text(out, health, &scratch);
        add_troubles_text(out, health, &scratch);
    }
    for (size_t i = 0; health->real_time && i < health->slas.count; i++) {
        const struct sla_result *result = &health->slas.items[i];
        buffer_printf(out, "\n%-8s%s of %s: ", i == 0 ? "sla" : "", sla_kind_names[result->kind],
                      result->metric->name);
        if (result->observed_text == NULL) {
            buffer_printf(out, "not observed; %s", result->detail);
        } else {
            buffer_printf(out, "%s; the contract %s %s: %s", result->observed_text,
                          sla_limit_verb(result->kind), result->limit_text, verdict_names[result->verdict]);
        }
    }
    for (size_t i = 0; i < health->alerts.count; i++) {
        const struct alert_result *result = &health->alerts.items[i];
        const struct threshold *when = &result->alert->when;
        if (result->episodes.count > 0) {
            buffer_printf(out, "\nalert   %s (%s) reached %s, and %s", result->alert->name,
                          threshold_text(&scratch, when),
                          signal_value_text(&scratch, when->signal, result->threshold.greatest),
                          result->state == ALERT_CLEARED ? "has cleared" : "is still firing");
            health_advice_text(out, result->alert, 10);
        }
    }
    arena_free(&scratch);
}
