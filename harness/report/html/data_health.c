/* The timeline: the four lags by partition, and the faults over them. */
#include "report/health_section.h"
#include "report/html/data.h"

enum {
    PARTITIONS_SHOWN = 12,
    PAUSE_STEPS = 3,
    POINTS_MAX = 300 /* of a line; 4 lags of 12 lines then fit in PAGE_LAGS_BYTES at 34 bytes a point */
};

/* The instants at which anything was sampled. */
struct sample_times {
    int64_t *items;
    size_t count, capacity;
    int64_t usual_step_ms;
};

static struct sample_times list_sample_times(const struct facts *facts)
{
    struct sample_times times = {0};
    LIST(int64_t) steps = {0};
    for (size_t i = 0; i < facts->lags.count; i++) {
        int64_t at_ms = facts->lags.items[i].at_ms;
        if (times.count > 0 && at_ms > times.items[times.count - 1]) {
            LIST_PUSH(steps, at_ms - times.items[times.count - 1]);
        }
        if (times.count == steps.count) {
            LIST_PUSH(times, at_ms);
        }
    }
    LIST_SORT(steps, memory_order_int64);
    times.usual_step_ms = steps.count > 0 ? steps.items[steps.count / 2] : 0;
    free(steps.items);
    return times;
}

/* Whether a sample between the two had no such value, or sampling itself paused. */
static bool has_gap(const struct sample_times *times, int64_t from_ms, int64_t to_ms)
{
    const int64_t *from = bsearch(&from_ms, times->items, times->count, sizeof from_ms, memory_order_int64);
    return from == NULL || from + 1 == times->items + times->count || from[1] != to_ms ||
           (to_ms - from_ms) / PAUSE_STEPS > times->usual_step_ms;
}

/* Of each run of samples that share a point, the greatest is kept, so that no spike is lost. A point is
 * [time, value, whether a line joins it to the one before]. */
static void write_series(struct buffer *out, const struct lag_series *series,
                         const struct sample_times *times, const struct partition_index *partitions,
                         size_t index)
{
    struct partition_name name = partition_index_name(partitions, index);
    size_t each = (series->points.count + POINTS_MAX - 1) / POINTS_MAX;
    json_open(out, NULL, '{');
    json_put_integer(out, "partition", name.number);
    if (partitions->inputs[name.input].is_one_of_several) {
        json_put_text(out, "input", partitions->inputs[name.input].name);
    }
    json_open(out, "points", '[');
    const struct lag_point *last = NULL;
    for (size_t first = 0; first < series->points.count; first += each) {
        const struct lag_point *peak = &series->points.items[first];
        for (size_t i = first; i < first + each && i < series->points.count; i++) {
            peak = series->points.items[i].value > peak->value ? &series->points.items[i] : peak;
        }
        json_open(out, NULL, '[');
        json_put_integer(out, NULL, peak->at_ms);
        json_put_integer(out, NULL, peak->value);
        bool is_joined = last != NULL;
        for (; is_joined && last < peak; last++) {
            is_joined = !has_gap(times, last->at_ms, last[1].at_ms);
        }
        last = peak;
        json_put_integer(out, NULL, is_joined);
        buffer_add_char(out, ']');
    }
    buffer_add_text(out, "]}");
}

static void write_lag(struct page *page, enum signal signal, const struct sample_times *times)
{
    struct buffer *out = &page->data;
    const struct lag_series *series = page->judgement->health.lags[signal].items;
    size_t count = page->judgement->health.lags[signal].count;
    bool *chosen = memory_new(count, sizeof *chosen);
    size_t observed = 0;
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        observed += series[i].points.count > 0;
        longest = GREATER(longest, series[i].points.count);
    }
    for (size_t shown = 0; shown < observed && shown < PARTITIONS_SHOWN; shown++) {
        size_t worst = SIZE_MAX;
        for (size_t i = 0; i < count; i++) {
            if (!chosen[i] && series[i].points.count > 0 &&
                (worst == SIZE_MAX || series[i].greatest > series[worst].greatest)) {
                worst = i;
            }
        }
        chosen[LESSER(worst, count - 1)] = true;
    }
    json_open(out, signal_names[signal], '{');
    json_put_boolean(out, "inferred", signal_is_inferred(signal));
    json_put_boolean(out, "isDuration", signal_is_duration(signal));
    json_open(out, "lines", '[');
    for (size_t i = 0; i < count; i++) {
        if (chosen[i]) {
            write_series(out, &series[i], times, &page->judgement->health.partitions, i);
        }
    }
    buffer_add_text(out, "]}");
    if (observed > PARTITIONS_SHOWN) {
        buffer_printf(&page->left_out, "The %s lag is drawn for the worst %d of %zu partitions.\n",
                      signal_names[signal], PARTITIONS_SHOWN, observed);
    }
    if (longest > POINTS_MAX) {
        buffer_printf(&page->left_out,
                      "The %s lag has %zu samples; each point is the greatest of those near it.\n",
                      signal_names[signal], longest);
    }
    free(chosen);
}

void page_write_health(struct page *page)
{
    struct buffer *out = &page->data;
    const struct facts *facts = page->judgement->analysis->facts;
    struct sample_times times = list_sample_times(facts);
    json_open(out, "lags", '{');
    for (size_t signal = 0; signal < LAG_COUNT; signal++) {
        write_lag(page, (enum signal)signal, &times);
    }
    free(times.items);
    buffer_add_text(out, "},\"faults\":[");
    for (size_t i = 0; i < facts->faults.count && i < FAULTS_MAX; i++) {
        const struct fault_fact *fault = &facts->faults.items[i];
        json_open(out, NULL, '{');
        page_put_name(out, "kind", fault->kind);
        page_put_name(out, "note", fault->note);
        json_put_integer(out, "partition", fault->partition);
        json_put_integer(out, "hits", fault->hits);
        report_put_observed(out, "began", fault->began_ms != 0 ? fault->began_ms : NOT_OBSERVED);
        report_put_observed(out, "ended", fault->ended_ms != 0 ? fault->ended_ms : NOT_OBSERVED);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}
