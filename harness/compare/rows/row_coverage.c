#include "compare/rows/row_coverage.h"

#include "compare/coverage/due_windows.h"
#include "compare/coverage/pinned_cells.h"
#include "compare/rows/row_inputs.h"
#include "compare/rows/row_probes.h"

enum {
    /* A partition has got as far as its last few records say. One wrong clock before them is no progress. */
    LAST_RECORDS = 16
};

#define TEXT(...) arena_printf(&rows->comparison->arena, __VA_ARGS__)

bool row_coverage_selects(const struct row_comparison *rows, uint32_t key, int64_t time_ms)
{
    const struct comparison *comparison = rows->comparison;
    struct window selected = comparison->coverage->selected;
    return (time_ms == TIME_NONE || (time_ms >= selected.start_ms && time_ms < selected.end_ms)) &&
           (rows->sampled.share_ppm == INT64_MAX ||
            sampled_has(&rows->sampled, interner_key(&rows->truth->columns.keys, key)));
}

struct partition_end {
    int64_t time_ms;
    int64_t records;
    uint32_t input;
    int32_t partition;
    int64_t fastest_ms; /* how far any has got */
};

/* The partition that has got least far, among those of these inputs that have records. */
static struct partition_end find_slowest(const struct row_comparison *rows, uint32_t inputs)
{
    struct interner numbers = {0};
    LIST(struct partition_end) ends = {0};
    for (int64_t i = rows->arrivals->count; i-- > 0;) {
        const struct arrived_event *arrival = &rows->arrivals->items[i];
        int64_t place = arrival_partition_key(arrival);
        if (!arrival_is_of(arrival, inputs) || arrival->aborted || arrival->class >= EVENT_MALFORMED ||
            (arrival->marks & MARK_UNSETTLED) != 0) {
            continue;
        }
        uint32_t number = interner_add(&numbers, INTERNER_KEY(place));
        while (number >= ends.count) {
            LIST_PUSH(ends, (struct partition_end){TIME_NONE, 0, arrival->input, arrival->partition});
        }
        struct partition_end *end = &ends.items[number];
        end->time_ms = end->records++ < LAST_RECORDS ? GREATER(end->time_ms, arrival->time_ms) : end->time_ms;
    }
    LIST_SORT(ends, memory_order_int64);
    struct partition_end slowest = ends.count > 0 ? ends.items[0] : (struct partition_end){TIME_FIRST_MS};
    slowest.fastest_ms = ends.count > 0 ? ends.items[ends.count - 1].time_ms : TIME_FIRST_MS;
    interner_free(&numbers);
    free(ends.items);
    return slowest;
}

/* Whether most rows are dated after this time, and the pipeline has published some of those rightly. */
static bool rows_go_on_after(const struct row_comparison *rows, int64_t time_ms)
{
    int64_t lead = 0;
    bool is_any_right = false;
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        if (row_table_first(&rows->truth->expected, key) != NULL) {
            lead += rows->times[key] > time_ms ? 1 : -1;
            is_any_right = is_any_right || (rows->times[key] > time_ms &&
                                            row_comparison_agrees(rows, &rows->truth->expected, key));
        }
    }
    return lead > 0 && is_any_right;
}

/* A table that was loaded once has no later events, and the pipeline's rows show that it waits for none. */
static uint32_t find_moving_inputs(const struct row_comparison *rows)
{
    uint32_t inputs = rows->truth->inputs_read;
    uint32_t moving = inputs;
    for (uint32_t input = 1; __builtin_popcount(inputs) > 1 && input <= inputs; input <<= 1) {
        struct partition_end end =
            (inputs & input) != 0 ? find_slowest(rows, input) : (struct partition_end){0};
        if (end.records > 0 &&
            rows_go_on_after(rows, end.fastest_ms + rows->comparison->metric->lateness.allowed_ms)) {
            moving &= ~input;
        }
    }
    return moving != 0 ? moving : inputs;
}

static void set_states(struct row_comparison *rows)
{
    struct comparison *comparison = rows->comparison;
    struct coverage *coverage = comparison->coverage;
    uint32_t newest = 0;
    rows->closed_before_ms = rows->quiet_from_ms = INT64_MAX;
    if (rows->truth->columns.time != FIELD_NONE && !coverage->complete) {
        uint32_t moving = find_moving_inputs(rows);
        struct partition_end slowest = find_slowest(rows, moving);
        if (moving != rows->truth->inputs_read) {
            rows->quiet_from_ms = find_slowest(rows, rows->truth->inputs_read).time_ms -
                                  comparison->metric->lateness.allowed_ms;
        }
        rows->closed_before_ms = slowest.time_ms - comparison->metric->lateness.allowed_ms;
        bool is_routine =
            coverage->is_continuous && slowest.time_ms + DUE_SILENT_PARTITION_MS >= slowest.fastest_ms;
        newest = row_coverage_add_reason(
            rows, (struct hole_reason){
                      HOLE_OPEN, .weight = is_routine ? STOPS_NEVER : STOPS_IF_MOST,
                      .detail = TEXT(
                          "rows from %s on may still change, since partition %s%d has got no further than %s",
                          calendar_text(&comparison->arena, rows->closed_before_ms),
                          comparison->analysis->contract->inputs[slowest.input].prefix, slowest.partition,
                          calendar_text(&comparison->arena, slowest.time_ms)),
                      .remedy = "Read a longer period of the input. If the pipeline has published every row, "
                                "add --complete."});
    }
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        struct compared_cell *compared = &comparison->cells.items[key];
        bool exists = compared->current != NULL || comparison->expected.cells.items[key].events > 0;
        compared->state = !exists || !row_coverage_selects(rows, key, rows->times[key]) ? CELL_LEFT_OUT
                          : rows->times[key] >= rows->closed_before_ms                  ? CELL_OPEN
                                                                                        : CELL_RIGHT;
        coverage->cell_reasons[key] = compared->state == CELL_OPEN ? newest : 0;
    }
}

/* A row that was appended is final. It is judged at once if later events could not have made it what it is.
 */
static bool close_appended_rows(struct row_comparison *rows, struct error *error)
{
    struct comparison *comparison = rows->comparison;
    for (uint32_t key = 0; comparison->layout->mode == MODE_APPEND && rows->truth->columns.is_keyed &&
                           key < comparison->cells.count;
         key++) {
        struct compared_cell *compared = &comparison->cells.items[key];
        if (compared->state != CELL_OPEN || compared->current == NULL ||
            comparison->expected.cells.items[key].events == 0 ||
            row_table_first(&rows->published, key)->is_provisional ||
            row_comparison_agrees(rows, &rows->truth->expected, key)) {
            continue;
        }
        if (!row_probe_growth(rows, error)) {
            return false;
        }
        bool has_surplus = false;
        if (rows->growth.kind == GROWTH_ONLY_ADDS || (rows->growth.has_counter && compared->repeated) ||
            (rows->growth.is_counter_a_count && row_probe_surplus(rows, key, &has_surplus) && !has_surplus)) {
            compared->state = CELL_RIGHT;
            comparison->coverage->cell_reasons[key] = 0;
        }
    }
    return true;
}

/* An open row that no event makes, dated long after all that they do, is not one of the newest. */
static void mark_rows_far_ahead(struct row_comparison *rows)
{
    const struct comparison *comparison = rows->comparison;
    int64_t last_ms = rows->held.end_ms;
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        last_ms =
            comparison->expected.cells.items[key].events > 0 ? GREATER(last_ms, rows->times[key]) : last_ms;
    }
    if (rows->held.end_ms == TIME_NONE) {
        return;
    }
    int64_t far_ms = GREATER(last_ms - rows->held.start_ms, DAY_MS);
    uint32_t reason = 0;
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        if (comparison->cells.items[key].state != CELL_OPEN || rows->times[key] <= last_ms + far_ms) {
            continue;
        }
        reason =
            reason != 0
                ? reason
                : row_coverage_add_reason(
                      rows, (struct hole_reason){
                                HOLE_FUTURE_EVENT, .weight = STOPS_ANY_CELL,
                                .detail = TEXT("rows are dated far past the events, which end at %s",
                                               calendar_text(&rows->comparison->arena, rows->held.end_ms)),
                                .remedy = "Export the later events too, or give --until. If no event is "
                                          "missing, add --complete."});
        comparison->coverage->cell_reasons[key] = reason;
    }
}

static int64_t compare_rows(struct row_comparison *rows)
{
    struct comparison *comparison = rows->comparison;
    int64_t wrong = 0;
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        struct compared_cell *compared = &comparison->cells.items[key];
        compared->closed = cell_is_judged(compared);
        if (compared->closed && !row_comparison_agrees(rows, &rows->truth->expected, key)) {
            /* A gap of our own making is never the pipeline's failure. */
            compared->state = comparison->analysis->unfinished != NULL ? CELL_OPEN : CELL_WRONG;
            wrong += compared->state == CELL_WRONG;
        }
    }
    return wrong;
}

/* The events that the results may not reflect: a drill's closing events, and a capture's last or uncommitted.
 */
static void list_last_events(struct row_comparison *rows, struct event_changes *changes)
{
    const struct comparison *comparison = rows->comparison;
    const struct coverage *coverage = comparison->coverage;
    int64_t positions[INPUTS_MAX] = {0};
    bool is_calm_run = comparison->metric->query->truth == TRUTH_CALM_RUN;
    for (int64_t i = 0; i < comparison->analysis->ledger->input_count; i++) {
        const struct arrived_event *arrival = &rows->arrivals->items[i];
        int64_t position = positions[arrival->input]++;
        if (!arrival->counts || !arrival_is_of(arrival, rows->truth->inputs_read)) {
            continue;
        }
        const struct offsets *offsets = &comparison->analysis->offsets[arrival->input];
        const struct partition_offsets *partition = (size_t)arrival->partition < offsets->partitions.count
                                                        ? &offsets->partitions.items[arrival->partition]
                                                        : NULL;
        bool is_uncommitted = !coverage->is_drilled && partition != NULL && partition->uncommitted > 0 &&
                              position >= partition->first_uncommitted;
        rows->may_lag |= coverage->is_live && !coverage->is_drilled &&
                         (partition == NULL || partition->committed == INT64_MAX) &&
                         arrival->kafka_ms > coverage->now_ms - COVERAGE_QUIET_MS;
        /* A calm run is sent the same closing events, and its windows would not close without them. */
        if ((arrival->marks & (is_calm_run ? MARK_UNSETTLED : MARK_CLOSING | MARK_UNSETTLED)) != 0 ||
            is_uncommitted) {
            LIST_PUSH(*changes, (struct event_change){i, -1});
        }
    }
}

static void excuse_rows_in_flux(struct row_comparison *rows, const struct row_table *before)
{
    struct comparison *comparison = rows->comparison;
    bool is_drilled = comparison->coverage->is_drilled;
    uint32_t moving = row_coverage_add_reason(
        rows,
        (struct hole_reason){
            HOLE_OPEN, .weight = STOPS_IF_MOST,
            .detail = is_drilled ? "rows do not yet reflect the closing events"
                                 : "rows depend on events that the pipeline had not yet read or committed",
            .remedy = "Check that the pipeline is running, and run this again once it has caught up."});
    uint32_t between = row_coverage_add_reason(
        rows, (struct hole_reason){
                  HOLE_OPEN, .weight = STOPS_ANY_CELL,
                  .detail = "rows that the closing events change are right neither with them nor without",
                  .remedy = "Raise drain.settle, in case the pipeline was still taking them in."});
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        struct compared_cell *compared = &comparison->cells.items[key];
        if (row_table_agrees(before, &rows->truth->expected, key, false)) {
            continue;
        }
        if (is_drilled && row_table_first(before, key) == NULL) {
            *compared = (struct compared_cell){compared->newest, compared->current, CELL_LEFT_OUT};
        } else if (!is_drilled || row_comparison_agrees(rows, before, key)) {
            row_coverage_excuse(rows, key, moving, false);
        } else {
            row_coverage_excuse(rows, key, between, true);
        }
    }
}

static void excuse_all(struct row_comparison *rows, struct hole_reason reason, bool awaits_cause)
{
    uint32_t index = row_coverage_add_reason(rows, reason);
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        row_coverage_excuse(rows, key, index, awaits_cause);
    }
}

static bool find_flux(struct row_comparison *rows, int64_t wrong, struct error *error)
{
    struct question question = {QUESTION_ROWS};
    struct row_table before = {0};
    list_last_events(rows, &question.changes);
    bool is_asked =
        question.changes.count > 0 && (wrong > 0 || rows->truth->columns.query.truth == TRUTH_SQL);
    enum read_result result = is_asked ? truth_ask(rows->truth, &question, true, &before, error) : READ_END;
    if (result == READ_OK) {
        excuse_rows_in_flux(rows, &before);
    } else if (is_asked) {
        excuse_all(rows,
                   (struct hole_reason){
                       HOLE_OPEN, .weight = STOPS_ANY_CELL,
                       .detail = "rows differ, and it is not known which of them the last events change",
                       .remedy = "Check that the query runs on the events without the last ones."},
                   true);
    }
    row_table_release(&before);
    free(question.changes.items);
    return result != READ_FAILED;
}

/* A query that leaves a tie open has more than one right answer, and so has a pipeline that stamps its rows.
 */
static bool find_ties(struct row_comparison *rows, struct error *error)
{
    struct comparison *comparison = rows->comparison;
    const struct columns *columns = &rows->truth->columns;
    struct row_table again = {0};
    bool any_wrong = false;
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        any_wrong |= comparison->cells.items[key].state == CELL_WRONG;
    }
    enum read_result result =
        any_wrong && columns->query.truth != TRUTH_COMMAND
            ? truth_ask(rows->truth, &(struct question){QUESTION_ROWS_AGAIN}, true, &again, error)
            : READ_END;
    bool is_sql = columns->query.truth == TRUTH_SQL;
    struct hole_reason reason = {
        HOLE_ORDER, .weight = STOPS_ANY_CELL,
        .detail = is_sql ? TEXT("rows differ, but the query of %s gives other rows when its tables are in "
                                "another order",
                                columns->metric.name)
                         : TEXT("rows differ, but so do those of two calm runs of %s", columns->metric.name),
        .remedy =
            is_sql ? "Break each tie as the pipeline does, for example with `ORDER BY price DESC, _arrival`."
                   : "List the columns that differ from run to run, such as a time of processing, under the "
                     "metric's `ignore`."};
    uint32_t index = 0;
    for (uint32_t key = 0; result == READ_OK && key < comparison->cells.count; key++) {
        if (comparison->cells.items[key].state == CELL_WRONG &&
            !row_table_agrees(&again, &rows->truth->expected, key, false)) {
            index = index != 0 ? index : row_coverage_add_reason(rows, reason);
            row_coverage_excuse(rows, key, index, false);
        }
    }
    /* A tie may have more sides than the two orders show. */
    for (uint32_t key = 0; index != 0 && key < comparison->cells.count; key++) {
        row_coverage_excuse(rows, key, index, true);
    }
    row_table_release(&again);
    return result != READ_FAILED;
}

static void excuse_undated(struct row_comparison *rows)
{
    const struct comparison *comparison = rows->comparison;
    uint32_t reason = row_coverage_add_reason(
        rows, (struct hole_reason){
                  HOLE_OPEN, .weight = STOPS_ANY_CELL,
                  .detail = "rows differ whose `time` is null or unreadable, so they may still change",
                  .remedy = "Give `time` a value in every row, with coalesce. If the pipeline has published "
                            "every row, add --complete."});
    for (uint32_t key = 0; rows->closed_before_ms != INT64_MAX && !comparison->coverage->is_drilled &&
                           key < comparison->cells.count;
         key++) {
        if (rows->times[key] == TIME_NONE) {
            row_coverage_excuse(rows, key, reason, true);
        }
    }
}

bool row_coverage_decide(struct row_comparison *rows, struct error *error)
{
    struct comparison *comparison = rows->comparison;
    struct coverage *coverage = comparison->coverage;
    coverage->cell_reasons = memory_new(comparison->cells.count, sizeof *coverage->cell_reasons);
    (void)row_coverage_add_reason(
        rows, (struct hole_reason){HOLE_OPEN, .weight = STOPS_NEVER,
                                   .detail = "the run did not finish, or did not judge these rows",
                                   .remedy = "Run it again."});
    set_states(rows);
    if (!row_inputs_survey(rows, error) || !close_appended_rows(rows, error)) {
        return false;
    }
    mark_rows_far_ahead(rows);
    if (!pin_apply(comparison, error)) {
        return false;
    }
    int64_t wrong = compare_rows(rows);
    if (!find_flux(rows, wrong, error) || !row_coverage_find_gaps(rows, error)) {
        return false;
    }
    excuse_undated(rows);
    return find_ties(rows, error);
}

void row_coverage_excuse_lag(struct row_comparison *rows)
{
    excuse_all(
        rows,
        (struct hole_reason){
            HOLE_RESULTS_END, .weight = STOPS_IF_MOST,
            .detail =
                "the rows are right for an earlier moment: the pipeline has not yet read the last events",
            .remedy = "Name its `group` in the pipeline file, or run this again once it has caught up."},
        false);
}
