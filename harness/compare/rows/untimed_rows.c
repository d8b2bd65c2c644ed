/* With no `time`, nothing says which rows a file's events suffice for. So the file may have been cut short if
 * every wrong row is as more events would have left it. One that is not shows that the pipeline is wrong. */
#include "compare/rows/row_coverage.h"
#include "compare/rows/row_probes.h"

enum {
    /* Partitions are not cut at one moment, so this share of the rows may lie among those past the cut. */
    RAGGED_SHARE = 20
};

struct key_history {
    int64_t first, last; /* among the rows that were set, from 1 */
    bool was_right;
};

struct row_arrivals {
    const struct row_comparison *rows;
    struct key_history *keys;
    int64_t count;
};

static void note_change(void *context, uint32_t key, struct span values, const struct row *row,
                        const struct record *record)
{
    (void)record;
    struct row_arrivals *history = context;
    const struct truth *truth = history->rows->truth;
    if (row->kind == ROW_SET) {
        const struct table_row *expected = row_table_first(&truth->expected, key);
        struct key_history *own = &history->keys[key];
        own->last = ++history->count;
        own->first = own->first != 0 ? own->first : own->last;
        own->was_right |= expected != NULL && columns_agree(&truth->columns, expected->values, values);
    }
}

static int64_t count_extra_rows(const struct row_comparison *rows, uint32_t key)
{
    return row_table_count(&rows->published, key) - row_table_count(&rows->truth->expected, key);
}

static bool has_grown(const struct row_arrivals *history, uint32_t key)
{
    const struct row_comparison *rows = history->rows;
    bool has_surplus = false;
    if (row_probe_surplus(rows, key, &has_surplus)) {
        return has_surplus;
    }
    return history->keys[key].was_right && rows->growth.kind == GROWTH_CHANGES_ROWS &&
           (row_table_first(&rows->published, key) != NULL || rows->growth.removes_rows);
}

static bool lacks_offsets(const struct row_comparison *rows)
{
    const struct analysis *analysis = rows->comparison->analysis;
    bool lacks = false;
    for (size_t i = 0; i < analysis->contract->input_count; i++) {
        lacks |= (rows->truth->inputs_read >> i & 1) != 0 && analysis->offsets[i].any_absent;
    }
    return lacks;
}

/* Rows that are not expected may be of other events if some row has grown, or if they end the results.
 * Offsets show whether the events begin where the results do. */
static bool fits_more_events(const struct row_arrivals *history)
{
    const struct row_comparison *rows = history->rows;
    const struct comparison *comparison = rows->comparison;
    bool may_be_earlier = lacks_offsets(rows);
    bool has_any_grown = false;
    int64_t extra = 0;
    int64_t deepest = 0;
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        const struct key_history *own = &history->keys[key];
        if (comparison->cells.items[key].state != CELL_WRONG) {
            continue;
        }
        if (count_extra_rows(rows, key) > 0) {
            int64_t from_end = history->count + 1 - own->last;
            extra += count_extra_rows(rows, key);
            deepest = GREATER(deepest, may_be_earlier ? LESSER(own->first, from_end) : from_end);
        } else if (has_grown(history, key)) {
            has_any_grown = true;
        } else {
            return false;
        }
    }
    return has_any_grown || deepest <= extra + history->count / RAGGED_SHARE;
}

/* Without asking the query: no key is repeated, and no row is missing that could never have been deleted. */
static bool may_fit_more_events(const struct row_comparison *rows)
{
    const struct comparison *comparison = rows->comparison;
    bool any_wrong = false;
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        const struct compared_cell *compared = &comparison->cells.items[key];
        if (compared->state == CELL_WRONG &&
            ((compared->repeated && rows->truth->columns.is_keyed) ||
             (comparison->layout->mode == MODE_APPEND && count_extra_rows(rows, key) < 0))) {
            return false;
        }
        any_wrong |= compared->state == CELL_WRONG;
    }
    return any_wrong;
}

bool row_coverage_excuse_untimed(struct row_comparison *rows, struct error *error)
{
    const struct comparison *comparison = rows->comparison;
    const struct coverage *coverage = comparison->coverage;
    if (rows->truth->columns.time != FIELD_NONE || coverage->is_live || coverage->is_drilled ||
        coverage->complete || !may_fit_more_events(rows)) {
        return true;
    }
    struct row_arrivals history = {rows, memory_new(comparison->cells.count, sizeof *history.keys)};
    bool ok = row_probe_growth(rows, error) && row_comparison_replay(rows, note_change, &history, error);
    if (ok && fits_more_events(&history)) {
        uint32_t reason = row_coverage_add_reason(
            rows,
            (struct hole_reason){HOLE_INPUT_END, .weight = STOPS_ANY_CELL, .lacks_events = true,
                                 .detail = "the rows differ as they would with more events, and with no "
                                           "`time` nothing shows that the file has them all",
                                 .remedy = "Export the events and the results at one moment, or give the "
                                           "metric a `time`. If no event is missing, add --complete."});
        for (uint32_t key = 0; key < comparison->cells.count; key++) {
            row_coverage_excuse(rows, key, reason, true);
        }
    }
    free(history.keys);
    return ok;
}
