#include "judge/health/freshness.h"

#include "compare/cell_view.h"
#include "compare/cell_walk.h"

#define NEVER INT64_MAX

/* From this instant a partition's results reach this event time. */
struct answer {
    int64_t at_ms;
    int64_t time_ms;
};

struct partition_answers {
    LIST(struct answer) answers;
    int64_t answered_ms; /* of its latest event that counts */
};

struct cell_row_times {
    size_t first_row, row_count;
    int64_t late_arrival_ms; /* of its last event, if that was late; else 0 */
};

struct freshness_scan {
    const struct comparison *comparison;
    LIST(int64_t) arrivals;  /* by ordinal */
    struct window traffic;   /* the arrivals of the drill's first and last events */
    LIST(int64_t) row_times; /* an ascending run for each cell */
    struct cell_row_times *cells;
    LIST(struct partition_answers) partitions;
    int64_t leading_ms;
    LIST(struct window) stale[2]; /* by the limit, and by the limit with its grace */
    int64_t limits_ms[2];
};

/* A packet is untrusted, and differences of instants must not overflow. */
static int64_t clamp_time(int64_t at_ms)
{
    return LESSER(GREATER(at_ms, 0), TIME_LAST_MS);
}

static bool note_arrival(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct freshness_scan *scan = context;
    int64_t at_ms = clamp_time(record->seen_ms);
    LIST_PUSH(scan->arrivals, at_ms);
    if ((record->marks & (MARK_FOREIGN | MARK_CLOSING)) == 0) {
        scan->traffic =
            (struct window){LESSER(scan->traffic.start_ms, at_ms), GREATER(scan->traffic.end_ms, at_ms)};
    }
    return true;
}

static void index_rows(struct freshness_scan *scan)
{
    const struct comparison *comparison = scan->comparison;
    scan->cells = memory_new(cell_count(comparison), sizeof *scan->cells);
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_row_times *cell = &scan->cells[i];
        cell->first_row = scan->row_times.count;
        for (const struct published_row *row = cell_at(comparison, i).newest; row != NULL;
             row = row->earlier) {
            LIST_PUSH(scan->row_times, clamp_time(row->seen_ms));
            cell->row_count++;
        }
        if (cell->row_count > 1) {
            memory_sort(&scan->row_times.items[cell->first_row], cell->row_count, sizeof(int64_t),
                        memory_order_int64);
        }
    }
}

static int64_t first_row_from(const struct freshness_scan *scan, const struct cell_row_times *cell,
                              int64_t at_ms)
{
    size_t low = cell->first_row;
    size_t high = low + cell->row_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (scan->row_times.items[middle] < at_ms) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < cell->first_row + cell->row_count ? scan->row_times.items[low] : NEVER;
}

static int64_t find_answer(struct freshness_scan *scan, const struct cell_walk *walk, int64_t arrival_ms)
{
    int64_t race_ms = (walk->entry->marks & MARK_FOREIGN) != 0 ? READING_RACE_MS : 0;
    int64_t answered_ms = NEVER;
    for (size_t i = 0; i < walk->window_count; i++) {
        uint32_t index = cell_walk_cell(walk, i);
        if (index != INTERNER_ABSENT) {
            struct cell_row_times *cell = &scan->cells[index];
            bool is_late =
                scan->leading_ms >= walk->windows[i].end_ms + walk->comparison->metric->lateness.allowed_ms;
            cell->late_arrival_ms = is_late ? arrival_ms : 0;
            answered_ms = LESSER(answered_ms, first_row_from(scan, cell, arrival_ms - race_ms));
        }
    }
    return GREATER(answered_ms, arrival_ms);
}

static bool take_entry(void *context, struct cell_walk *walk, struct error *error)
{
    (void)error;
    struct freshness_scan *scan = context;
    const struct ledger_entry *entry = walk->entry;
    if ((size_t)entry->ordinal >= scan->arrivals.count || entry->class == EVENT_MALFORMED ||
        (entry->marks & (MARK_CLOSING | MARK_UNSETTLED)) != 0) {
        return true;
    }
    int64_t arrival_ms = scan->arrivals.items[entry->ordinal];
    while (scan->partitions.count <= (size_t)entry->partition) {
        LIST_PUSH(scan->partitions, (struct partition_answers){0});
    }
    struct partition_answers *input = &scan->partitions.items[entry->partition];
    if (input->answers.count == 0) {
        /* Of what came before the drill nothing is known, so it is taken to be answered. */
        LIST_PUSH(input->answers, (struct answer){arrival_ms, entry->time_ms});
    }
    /* An event that counts for nothing needs no row, but waits its turn. */
    input->answered_ms =
        entry_counts(entry) ? find_answer(scan, walk, arrival_ms) : GREATER(input->answered_ms, arrival_ms);
    if (input->answered_ms != NEVER) {
        LIST_PUSH(input->answers, (struct answer){input->answered_ms, entry->time_ms});
    }
    scan->leading_ms = GREATER(scan->leading_ms, entry->time_ms);
    return true;
}

/* Through the span, the age rose evenly to `age_ms`. */
static void note_age(struct freshness *freshness, struct freshness_scan *scan, size_t partition,
                     struct window span, int64_t age_ms)
{
    age_ms -= GREATER(span.end_ms - scan->traffic.end_ms, 0);
    span = (struct window){GREATER(span.start_ms, scan->traffic.start_ms),
                           LESSER(span.end_ms, scan->traffic.end_ms)};
    if (span.end_ms <= span.start_ms) {
        return;
    }
    if (GREATER(age_ms, 0) > freshness->oldest_ms) {
        freshness->oldest_ms = GREATER(age_ms, 0);
        freshness->oldest_partition = (int32_t)partition;
        freshness->oldest_at_ms = span.end_ms;
    }
    for (size_t i = 0; i < COUNT_OF(scan->stale); i++) {
        int64_t excess_ms = age_ms - scan->limits_ms[i];
        if (excess_ms > 0) {
            LIST_PUSH(scan->stale[i],
                      (struct window){GREATER(span.start_ms, span.end_ms - excess_ms), span.end_ms});
        }
    }
}

static void follow_answers(struct freshness *freshness, struct freshness_scan *scan,
                           const struct health *health)
{
    size_t first = health->partitions.firsts[scan->comparison->metric->input->index];
    for (size_t partition = 0; partition < scan->partitions.count; partition++) {
        struct partition_answers *input = &scan->partitions.items[partition];
        int64_t reached_ms = TIME_NONE;
        LIST_SORT(input->answers, memory_order_int64);
        for (size_t i = 0; i < input->answers.count; i++) {
            const struct answer *answer = &input->answers.items[i];
            int64_t until_ms = i + 1 < input->answers.count ? answer[1].at_ms : scan->traffic.end_ms;
            reached_ms = GREATER(reached_ms, answer->time_ms);
            note_age(freshness, scan, first + partition, (struct window){answer->at_ms, until_ms},
                     until_ms - health->clock_offset_ms - reached_ms);
        }
    }
}

static void follow_watermarks(struct freshness *freshness, struct freshness_scan *scan,
                              const struct health *health)
{
    int64_t settle_ms = scan->comparison->analysis->pipeline->settle_ms;
    for (size_t partition = 0; partition < health->lags[SIGNAL_WATERMARK].count; partition++) {
        const struct lag_series *series = &health->lags[SIGNAL_WATERMARK].items[partition];
        uint32_t input = partition_index_name(&health->partitions, partition).input;
        bool is_read = metric_reads(scan->comparison->metric, &health->partitions.inputs[input]);
        for (size_t i = 1; is_read && i < series->points.count; i++) {
            const struct lag_point *point = &series->points.items[i];
            note_age(freshness, scan, partition, (struct window){point[-1].at_ms, point->at_ms},
                     point->value - settle_ms);
        }
    }
}

static int64_t length_of_union(struct window *spans, size_t count)
{
    int64_t length_ms = 0;
    int64_t covered_ms = 0;
    memory_sort(spans, count, sizeof *spans, memory_order_int64);
    for (size_t i = 0; i < count; i++) {
        length_ms += GREATER(spans[i].end_ms - GREATER(spans[i].start_ms, covered_ms), 0);
        covered_ms = GREATER(covered_ms, spans[i].end_ms);
    }
    return length_ms;
}

/* When the current figures were first seen. Requires a current row. */
static int64_t settled_ms(const struct metric *metric, const struct published_row *current)
{
    const struct published_row *first = current;
    for (const struct published_row *row = first->earlier; row != NULL && row->values != NULL;
         row = row->earlier) {
        for (size_t i = 0; i < metric->measure_count; i++) {
            struct decimal then = row->values[i];
            struct decimal now = first->values[i];
            if (!decimal_same(then, now)) {
                return clamp_time(first->seen_ms);
            }
        }
        first = row;
    }
    return clamp_time(first->seen_ms);
}

static void time_restatements(struct freshness *freshness, const struct freshness_scan *scan)
{
    const struct comparison *comparison = scan->comparison;
    const struct facts *facts = comparison->analysis->facts;
    int64_t end_ms = facts->lags.count > 0 ? clamp_time(facts->lags.items[facts->lags.count - 1].at_ms) : 0;
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view view = cell_at(comparison, i);
        int64_t arrival_ms = scan->cells[i].late_arrival_ms;
        if (arrival_ms == 0 || !view.is_judged) {
            continue;
        }
        if (view.state == CELL_RIGHT) {
            int64_t took_ms = GREATER(settled_ms(comparison->metric, view.current) - arrival_ms, 0);
            if (took_ms > freshness->restatement_ms) {
                freshness->restatement_ms = took_ms;
                freshness->restated_start_ms = cell_at(comparison, i).key.window.start_ms;
            }
        } else if (comparison->metric->lateness.horizon_ms == 0) {
            freshness->unrestated_ms = GREATER(freshness->unrestated_ms, GREATER(end_ms - arrival_ms, 0));
        }
    }
}

bool freshness_of(struct freshness *freshness, const struct comparison *comparison,
                  const struct health *health, int64_t grace_ms, struct error *error)
{
    const struct analysis *analysis = comparison->analysis;
    int64_t limit_ms = comparison->metric->sla.freshness_ms;
    struct freshness_scan scan = {comparison, .traffic = {TIME_LAST_MS, 0}, .leading_ms = TIME_NONE,
                                  .limits_ms = {limit_ms, limit_ms + grace_ms}};
    *freshness = (struct freshness){
        .oldest_ms = NOT_OBSERVED, .restatement_ms = NOT_OBSERVED, .unrestated_ms = NOT_OBSERVED};
    index_rows(&scan);
    bool ok = packet_read(analysis->packet, STREAM_INPUT, (struct record_sink){note_arrival, &scan}, error) &&
              cell_walk_run(&(struct cell_walk){comparison, take_entry, &scan}, error);
    if (ok) {
        follow_answers(freshness, &scan, health);
        follow_watermarks(freshness, &scan, health);
        time_restatements(freshness, &scan);
        freshness->watched_ms = GREATER(scan.traffic.end_ms - scan.traffic.start_ms, 0);
        freshness->stale_ms = length_of_union(scan.stale[0].items, scan.stale[0].count);
        freshness->surely_stale_ms = length_of_union(scan.stale[1].items, scan.stale[1].count);
    }
    for (size_t i = 0; i < scan.partitions.count; i++) {
        free(scan.partitions.items[i].answers.items);
    }
    free(scan.partitions.items);
    free(scan.arrivals.items);
    free(scan.row_times.items);
    free(scan.cells);
    free(scan.stale[0].items);
    free(scan.stale[1].items);
    return ok;
}
