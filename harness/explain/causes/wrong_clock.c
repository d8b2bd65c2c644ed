#include "explain/alternative_windows.h"

static bool explain_metric(struct explainer *explainer, struct error *error)
{
    const struct comparison *comparison = explainer->comparison;
    if (comparison_input(comparison)->last_kafka_ms == TIME_NONE ||
        comparison->metric->clock == CLOCK_PROCESSING) {
        return true;
    }
    /* One row that lacks its last event would fit by itself, the event having gone to an open window. */
    struct alternative alternative = {
        comparison->metric->grid, .by_kafka_time = true,
        .least_rows = alternative_has_rows(comparison, true) ? 1 : 2, .least_percent = 80,
        .detail =
            "the rows fit windows cut by the Kafka timestamp (the time of sending), not by the event time"};
    return alternative_try(explainer, &cause_wrong_clock, &alternative, error);
}

const struct cause cause_wrong_clock = {
    .name = "wrong_clock",
    .title = "events were dated by when they arrived, not when they happened",
    .summary = "windows were cut by processing time",
    .remedy = "Take the time from the event's own field: set a timestamp extractor, or the WATERMARK column.",
    .explain_metric = explain_metric,
};
