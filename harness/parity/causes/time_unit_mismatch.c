#include "parity/rival.h"

extern const struct cause cause_time_unit_mismatch;

static bool explain_metric(struct inquest *inquest, struct error *error)
{
    const struct rival rivals[] = {
        {.divisor = 1000,
         .detail = "the rows fit times a thousand times too small, as when seconds are read as milliseconds"},
        {.divisor = 1000000,
         .detail = "the rows fit times a million times too small, as when seconds are read as microseconds"},
        {.multiplier = 1000,
         .detail = "the rows fit times a thousand times too large, as when milliseconds are read as seconds"},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(rivals) && rival_has_rows(inquest->comparison, true); i++) {
        struct rival rival = rivals[i];
        rival.grid = inquest->comparison->metric->grid;
        rival.least_percent = 60;
        ok = rival_try(inquest, &cause_time_unit_mismatch, &rival, error);
    }
    return ok;
}

const struct cause cause_time_unit_mismatch = {
    .name = "time_unit_mismatch",
    .summary = "the event time was read in the wrong unit",
    .remedy = "Convert the event time to the unit that the engine expects (most take milliseconds).",
    .explain_metric = explain_metric,
};
