#include "workflow/selection.h"

#include <math.h>

#include "base/clock.h"
#include "compare/coverage/coverage.h"
#include "compare/coverage/due_windows.h"
#include "history/position.h"

/* The value of --since or --until for one metric. */
struct time_bound {
    int64_t now_ms;
    const struct zone *zone;
    int64_t time_ms;
    bool is_duration;
};

static bool read_bound(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct time_bound *bound = target;
    int64_t ago_ms = 0;
    bound->is_duration = span_is(node->text, "now") || keys_parse_duration(node->text, NULL, &ago_ms);
    bound->time_ms = bound->now_ms - llabs(ago_ms);
    return bound->is_duration ||
           timestamp_parse(&(struct time_format){.zone = bound->zone}, node->text, &bound->time_ms) ||
           node_error(
               node, reader->error,
               "%s must be a time such as 2026-03-01T00:00:00Z, a date, or a duration such as 2h, not '%.*s'",
               key->name, SPAN_SHORT(node->text));
}

static bool read_windows(struct workflow *workflow, const struct selection_request *request,
                         const struct metric *metric, int64_t now_ms, struct time_range *windows,
                         int64_t *up_to_ms, struct error *error)
{
    const struct grid *grid = &metric->grid;
    struct time_bound since = {now_ms, grid->zone, TIME_NONE};
    struct time_bound until = {now_ms, grid->zone, INT64_MAX};
    if (!workflow_parse(workflow, request->since, &(struct key){"--since", read_bound}, &since, error) ||
        !workflow_parse(workflow, request->until, &(struct key){"--until", read_bound}, &until, error)) {
        return false;
    }
    /* The window that was in progress when the duration began is the first that ended in it. */
    *windows = (struct time_range){since.is_duration ? grid_first(grid, since.time_ms) : since.time_ms,
                                   until.time_ms};
    /* Whatever is asked for, a metric with no windows needs every event. */
    *windows = grid_has_windows(grid) ? *windows : (struct time_range){TIME_NONE, INT64_MAX};
    if (metric->query != NULL && metric->query->time != NULL) {
        *windows = (struct time_range){since.time_ms, until.time_ms};
    }
    *up_to_ms = since.is_duration ? now_ms : INT64_MAX;
    return since.time_ms < until.time_ms || error_set(error, "--since must be before --until");
}

bool selection_is_continuous(const struct selection_request *request)
{
    return span_is(span_of(request->since), "last");
}

bool selection_read(struct selection *selection, struct workflow *workflow,
                    const struct selection_request *request, const struct contract *contract,
                    struct error *error)
{
    double share = 1;
    int64_t now_ms = clock_wall_ms();
    *selection = (struct selection){.read_from_ms = INT64_MAX};
    for (size_t i = 0; i < contract->metric_count; i++) {
        if (!read_windows(workflow, request, &contract->metrics[i], now_ms, &selection->windows[i],
                          &selection->up_to_ms, error)) {
            return false;
        }
    }
    if (!workflow_parse(workflow, request->sample, &(struct key){"--sample", read_share}, &share, error)) {
        return false;
    }
    selection->sample_ppm = share < 1 ? llround(share * 1e6) : INT64_MAX;
    return selection->sample_ppm > 0 || error_set(error, "--sample must be at least 0.0001%%");
}

static void record_bound(struct packet_writer *writer, const char *name, const char *metric, int64_t time_ms,
                         int64_t otherwise_ms)
{
    if (time_ms != otherwise_ms) {
        struct buffer key = {0};
        buffer_printf(&key, "%s%s%s", name, metric != NULL ? "." : "", metric != NULL ? metric : "");
        packet_set_integer(writer, buffer_text(&key), time_ms);
        buffer_free(&key);
    }
}

void selection_record(const struct selection *selection, const struct contract *contract,
                      struct packet_writer *writer)
{
    struct time_range widest = {INT64_MAX, TIME_NONE};
    for (size_t i = 0; i < contract->metric_count; i++) {
        widest.since_ms = LESSER(widest.since_ms, selection->windows[i].since_ms);
        widest.until_ms = GREATER(widest.until_ms, selection->windows[i].until_ms);
    }
    record_bound(writer, META_UP_TO_NOW, NULL, selection->up_to_ms, INT64_MAX);
    record_bound(writer, META_SINCE, NULL, widest.since_ms, TIME_NONE);
    record_bound(writer, META_UNTIL, NULL, widest.until_ms, INT64_MAX);
    for (size_t i = 0; i < contract->metric_count; i++) {
        const char *metric = contract->metrics[i].name;
        record_bound(writer, META_SINCE, metric, selection->windows[i].since_ms, widest.since_ms);
        record_bound(writer, META_UNTIL, metric, selection->windows[i].until_ms, widest.until_ms);
    }
    if (selection->is_continuous) {
        packet_set_integer(writer, META_CONTINUES, selection->continues);
        packet_set_integer(writer, META_GIVE_UP, selection->give_up_ms);
    }
    if (selection->sample_ppm != INT64_MAX) {
        packet_set_integer(writer, META_SAMPLE, selection->sample_ppm);
    }
}
