#include "compare/coverage/change_stream_holes.h"

#include "compare/cell_walk.h"
#include "compare/coverage/coverage.h"

struct change_scan {
    const struct comparison *comparison;
    /* For each partition: the ordinal from which the results may not reflect its records. */
    int64_t *unsettled_from;
    bool *unsettled_cells, *disputed_cells;
};

static bool note_unsettled(void *context, const struct ledger_entry *entry, struct error *error)
{
    (void)error;
    struct change_scan *scan = context;
    if (entry->input != scan->comparison->metric->input->index || entry->aborted) {
        return true;
    }
    const struct partition_offsets *offsets =
        &comparison_offsets(scan->comparison)->partitions.items[entry->partition];
    if ((entry->marks & MARK_UNSETTLED) != 0 ||
        (offsets->uncommitted > 0 && entry->position >= offsets->first_uncommitted)) {
        scan->unsettled_from[entry->partition] =
            LESSER(scan->unsettled_from[entry->partition], entry->ordinal);
    }
    return true;
}

static bool mark_cells(void *context, struct cell_walk *walk, struct error *error)
{
    (void)error;
    struct change_scan *scan = context;
    const struct ledger_entry *entry = walk->entry;
    struct replacement replacement = ledger_replacement(walk->comparison->analysis->ledger, entry->ordinal);
    for (size_t i = 0; entry->passes && !entry->aborted && i < walk->window_count; i++) {
        uint32_t cell = cell_walk_cell(walk, i);
        if (cell != INTERNER_ABSENT) {
            scan->unsettled_cells[cell] |= GREATER(entry->ordinal, (int64_t)replacement.ordinal) >=
                                           scan->unsettled_from[entry->partition];
            scan->disputed_cells[cell] |= replacement.is_disputed;
        }
    }
    return true;
}

bool change_stream_find_reasons(struct comparison *comparison, struct error *error)
{
    struct coverage *coverage = comparison->coverage;
    size_t partition_count = comparison_offsets(comparison)->partitions.count;
    struct change_scan scan = {comparison, arena_new(&comparison->arena, partition_count, sizeof(int64_t)),
                               arena_new(&comparison->arena, comparison->cells.count, sizeof(bool)),
                               arena_new(&comparison->arena, comparison->cells.count, sizeof(bool))};
    for (size_t i = 0; i < partition_count; i++) {
        scan.unsettled_from[i] = INT64_MAX;
    }
    LIST_PUSH(coverage->reasons,
              (struct hole_reason){
                  HOLE_RESULTS_END,
                  {TIME_NONE, INT64_MAX},
                  EXCUSES_DIFFERENCE,
                  STOPS_IF_COMMON,
                  .cells = scan.unsettled_cells,
                  .waived = coverage->complete,
                  .detail = "rows of these cells were changed too lately for the results to reflect it",
                  .remedy = "Run it again once the pipeline has caught up."});
    LIST_PUSH(
        coverage->reasons,
        (struct hole_reason){
            HOLE_ORDER,
            {TIME_NONE, INT64_MAX},
            EXCUSES_DIFFERENCE,
            STOPS_ANY_CELL,
            .cells = scan.disputed_cells,
            .detail =
                "a change of a row came after one that is dated later, so its latest state is not known",
            .remedy =
                "Export the changes in the order of their offsets, and keep each row's on one partition."});
    /* An update tells nothing of the rows that were made beside its own, before the snapshot began. */
    if (coverage->first_windows_ms != TIME_NONE) {
        coverage->first_windows_ms =
            GREATER(coverage->first_windows_ms,
                    coverage->timeline.extent.settled_ms + comparison->metric->lateness.allowed_ms);
    }
    bool may_be_unsettled = coverage->is_live && !coverage->is_drilled;
    return (!may_be_unsettled ||
            ledger_walk_records(comparison->analysis->ledger, note_unsettled, &scan, error)) &&
           cell_walk_run(&(struct cell_walk){comparison, mark_cells, &scan}, error);
}
