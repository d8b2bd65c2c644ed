#include "history/find_anomalies.h"

#include <math.h>

#include "base/text.h"
#include "compare/cell_view.h"
#include "history/position.h"
#include "history/series.h"
#include "history/window_totals.h"

struct anomaly_search {
    const struct run_entry *entry;
    const struct analysis *analysis;
    struct findings *warnings;
    long long compared, false_alarms;
};

static const char *figure(struct arena *arena, double value)
{
    return value == floor(value) || fabs(value) >= 1000
               ? arena_printf(arena, "%.0f", value)
               : arena_printf(arena, fabs(value) >= 1 ? "%.2f" : "%.3g", value);
}

/* `measure` is NULL for the volume. */
static const char *describe(struct arena *arena, const struct anomaly *anomaly, const struct measure *measure)
{
    const char *span = arena_printf(arena, "from %s for %s", calendar_text(arena, anomaly->since_ms),
                                    calendar_duration_text(arena, anomaly->until_ms - anomaly->since_ms));
    if (anomaly->is_gap) {
        return arena_printf(arena, "no events %s; a window usually has %s", span,
                            figure(arena, anomaly->median));
    }
    return arena_printf(arena, "%s%s %s from the usual %s to %s, %s",
                        measure != NULL ? measure->name : "events",
                        measure == NULL                ? " per window"
                        : measure->kind == MEASURE_SUM ? " per event"
                                                       : "",
                        anomaly->value > anomaly->median ? "rose" : "fell", figure(arena, anomaly->median),
                        figure(arena, anomaly->value), span);
}

static void report(struct anomaly_search *search, const struct metric *metric, const struct measure *measure,
                   const struct anomaly *anomaly)
{
    struct arena *arena = search->entry->arena;
    struct triage_item item = history_record_item(search->entry, TRIAGE_ANOMALY, metric);
    item.cause = anomaly->is_gap ? "gap" : measure == NULL ? "volume_shift" : "measure_shift";
    item.subject = measure != NULL ? measure->name : "events";
    item.since_ms = anomaly->since_ms;
    item.until_ms = anomaly->until_ms;
    item.detail = describe(arena, anomaly, measure);
    triage_queue_enter(search->entry->history, &item, search->entry->run, search->analysis->is_drill);
    if (span_is(span_of(item.state), TRIAGE_FALSE_ALARM)) {
        search->false_alarms++;
        return;
    }
    findings_add(search->warnings,
                 (struct finding){
                     .check = ANOMALY_CHECK,
                     .metric = metric,
                     .cell.window = {anomaly->since_ms, anomaly->until_ms},
                     .severity = SEVERITY_WARN,
                     .cause = item.cause,
                     .remedy = "The events themselves are unusual: ask upstream, then resolve the item with "
                               "`paritydrill triage`.",
                     .evidence = EVIDENCE_NONE,
                     .detail = arena_printf(arena, "%s (triage item %lld)", item.detail, (long long)item.id),
                 });
}

/* A count moves with the volume, so only the volume is reported. */
static bool follows_volume(const struct anomaly *anomaly, const struct anomalies *of_volume)
{
    for (size_t i = 0; i < of_volume->count; i++) {
        const struct anomaly *other = &of_volume->items[i];
        if (other->since_ms < anomaly->until_ms && anomaly->since_ms < other->until_ms) {
            return true;
        }
    }
    return false;
}

static void search_metric(struct anomaly_search *search, const struct comparison *comparison)
{
    const struct metric *metric = comparison->metric;
    const struct grid *grid = &metric->grid;
    struct arena *arena = search->entry->arena;
    struct series_name name = {
        search->analysis->contract->name, metric->name, search->entry->source,
        arena_printf(arena, "%s/%s%+lld %s", grid_size_text(arena, grid), grid_every_text(arena, grid),
                     (long long)grid->offset_ms + (long long)grid->offset_months * MONTH_MS_MAX,
                     zone_name(grid->zone)),
        "events"};
    struct window_totals totals;
    struct anomalies of_volume = {0};
    const struct run_entry *entry = search->entry;
    /* Windows that retention took are no gap in the traffic. */
    bool is_covered = entry->is_continuous && entry->unjudged == NULL && comparison->doubt == NULL;
    window_totals_build(&totals, comparison,
                        is_covered ? entry->positions[comparison->metric_index].judged_until_ms : TIME_NONE);
    series_join(search->entry->history, &name, &totals.volume);
    search->compared += (long long)anomaly_find(&totals.volume, &of_volume);
    for (size_t i = 0; i < of_volume.count; i++) {
        report(search, metric, NULL, &of_volume.items[i]);
    }
    for (size_t i = 0; i < metric->measure_count; i++) {
        const struct measure *measure = &metric->measures[i];
        struct trend *trend = &totals.measures[i];
        struct anomalies found = {0};
        name.signal = arena_printf(arena, "%s %s", measure_kind_names[measure->kind], measure->name);
        series_join(search->entry->history, &name, trend);
        (void)anomaly_find(trend, &found);
        for (size_t j = 0; j < found.count; j++) {
            if (measure->kind == MEASURE_SUM || measure->kind == MEASURE_AVG ||
                !follows_volume(&found.items[j], &of_volume)) {
                report(search, metric, measure, &found.items[j]);
            }
        }
        free(found.items);
    }
    free(of_volume.items);
    window_totals_free(&totals);
}

struct check_outcome find_anomalies(const struct run_entry *entry, struct findings *warnings)
{
    const struct analysis *analysis = entry->judgement->analysis;
    if (analysis->unfinished != NULL) {
        return (struct check_outcome){VERDICT_NOT_OBSERVED,
                                      "the windows of an unfinished run are not compared or kept"};
    }
    if (facts_integer(analysis->facts, META_SAMPLE, INT64_MAX) < 1000000) {
        return (struct check_outcome){VERDICT_NOT_OBSERVED,
                                      "the windows of a sample are not compared or kept"};
    }
    struct anomaly_search search = {entry, analysis, warnings};
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        const struct comparison *comparison = cell_view_comparison(analysis, i);
        if (comparison != NULL && grid_has_windows(&comparison->metric->grid)) {
            search_metric(&search, comparison);
        }
    }
    if (search.compared == 0 && warnings->count == 0) {
        return (struct check_outcome){
            VERDICT_NOT_OBSERVED,
            arena_printf(entry->arena, "no judged window has the %d others that a comparison needs",
                         BASELINE_LEAST)};
    }
    const char *found =
        warnings->count == 0
            ? "no anomaly"
            : arena_printf(entry->arena, "%zu %s", warnings->count,
                           warnings->count == 1 ? "anomaly, which only warns" : "anomalies, which only warn");
    return (struct check_outcome){VERDICT_PASS,
                                  search.false_alarms == 0
                                      ? found
                                      : arena_printf(entry->arena, "%s; %lld known false alarm%s", found,
                                                     search.false_alarms, text_plural(search.false_alarms))};
}
