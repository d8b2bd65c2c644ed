/* A read-only view of a comparison's cells. Code outside recompute, compare and explain reads cells only
 * through it. A cell's index runs from 0 to cell_count(). */
#ifndef COMPARE_CELL_VIEW_H
#define COMPARE_CELL_VIEW_H

#include "compare/comparison.h"

/* Cheap to make. What it points to lives as long as the analysis. */
struct cell_view {
    const struct metric *metric;
    uint32_t index;
    struct cell_key key;
    uint32_t group_number; /* among cell_groups() */
    enum cell_state state;
    bool is_judged; /* right or wrong */
    int64_t events;
    const struct total *totals;          /* of its events, for each measure */
    const struct decimal *published;     /* the figures of the current row; NULL if there is none */
    const struct decimal *expected_row;  /* the figure of a query's expected row: see recompute/figures.h */
    const struct published_row *current; /* the row that readers see now, or NULL */
    const struct published_row *newest;  /* the last of all its rows and deletions, or NULL */
    bool repeated, closed, was_wrong;    /* as in struct compared_cell */
    unsigned roles;
    const struct cell_record *records;
    uint32_t record_count;
};

/* Whether it has repeated rows, and their figures are not all the same. */
bool cell_has_conflicting_rows(const struct comparison *comparison, uint32_t cell);

static inline uint32_t cell_count(const struct comparison *comparison)
{
    return (uint32_t)comparison->cells.count;
}

/* Inline, since some callers read one member for every record. */
static inline struct cell_view cell_at(const struct comparison *comparison, uint32_t index)
{
    const struct cell_table *table = &comparison->expected;
    const struct compared_cell *compared = &comparison->cells.items[index];
    return (struct cell_view){
        .metric = comparison->metric,
        .index = index,
        .key = cell_table_key(table, index),
        .group_number = table->cells.items[index].group,
        .state = compared->state,
        .is_judged = cell_is_judged(compared),
        .events = table->cells.items[index].events,
        .totals = cell_table_totals(table, index),
        .published = compared->current != NULL ? compared->current->values : NULL,
        .expected_row = comparison->row_figures != NULL ? &comparison->row_figures[2 * (size_t)index] : NULL,
        .current = compared->current,
        .newest = compared->newest,
        .repeated = compared->repeated,
        .closed = compared->closed,
        .was_wrong = compared->was_wrong,
        .roles = compared->roles,
        .records = compared->records,
        .record_count = compared->record_count};
}

/* Fills `figures` with one for each measure, and returns it. NULL if the cell has no events. */
const struct decimal *cell_expected(const struct cell_view *cell, struct decimal *figures);

/* One measure; null if the cell has no events, or no row. */
struct decimal cell_expected_figure(const struct cell_view *cell, size_t measure);
struct decimal cell_published_figure(const struct cell_view *cell, size_t measure);

/* Whether a row with these figures would be right. */
bool cell_agrees_with(const struct cell_view *cell, const struct decimal *figures);

/* These give an index, or INTERNER_ABSENT. The finding must be of the comparison's own check. */
uint32_t cell_find(const struct comparison *comparison, int64_t start_ms, struct span group);
uint32_t cell_of_finding(const struct comparison *comparison, const struct finding *finding);

/* The indexes by window, then group. The caller frees them. */
uint32_t *cell_order(const struct comparison *comparison);

/* The metric's packed groups, by number. */
static inline const struct interner *cell_groups(const struct comparison *comparison)
{
    return comparison->expected.groups;
}

/* Goes through every cell by window, then group. Zero it and set the comparison. */
struct cell_cursor {
    const struct comparison *comparison;
    uint32_t *order;
    size_t next;
};

bool cell_cursor_next(struct cell_cursor *cursor, struct cell_view *view);
void cell_cursor_close(struct cell_cursor *cursor);

/* The metric beside the pipeline's results; failing that, beside the baseline; or NULL. */
struct comparison *cell_view_comparison(const struct analysis *analysis, size_t metric);

#endif
