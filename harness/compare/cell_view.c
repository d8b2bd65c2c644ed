#include "compare/cell_view.h"

struct decimal cell_expected_figure(const struct cell_view *cell, size_t measure)
{
    return cell->events > 0 ? measure_figure(&cell->metric->measures[measure], &cell->totals[measure])
                            : DECIMAL_NULL;
}

struct decimal cell_published_figure(const struct cell_view *cell, size_t measure)
{
    return cell->published != NULL ? cell->published[measure] : DECIMAL_NULL;
}

const struct decimal *cell_expected(const struct cell_view *cell, struct decimal *figures)
{
    for (size_t i = 0; i < cell->metric->measure_count; i++) {
        figures[i] = cell_expected_figure(cell, i);
    }
    return cell->events == 0 ? NULL : cell->expected_row != NULL ? cell->expected_row : figures;
}

bool cell_agrees_with(const struct cell_view *cell, const struct decimal *figures)
{
    return cell->events == 0 ? comparison_is_zero(cell->metric, figures)
                             : totals_compare(cell->totals, cell->metric, figures) <= AGREES_WITHIN_TOLERANCE;
}

uint32_t cell_find(const struct comparison *comparison, int64_t start_ms, struct span group)
{
    return cell_table_find(&comparison->expected, start_ms, interner_find(cell_groups(comparison), group));
}

uint32_t cell_of_finding(const struct comparison *comparison, const struct finding *finding)
{
    bool is_own = finding->metric == comparison->metric && finding->cell.group.data != NULL &&
                  strcmp(finding->check, comparison->check) == 0;
    return is_own ? cell_find(comparison, finding->cell.window.start_ms, finding->cell.group)
                  : INTERNER_ABSENT;
}

uint32_t *cell_order(const struct comparison *comparison)
{
    return cell_table_order(&comparison->expected);
}

bool cell_cursor_next(struct cell_cursor *cursor, struct cell_view *view)
{
    if (cursor->next >= cursor->comparison->cells.count) {
        return false;
    }
    if (cursor->order == NULL) {
        cursor->order = cell_table_order(&cursor->comparison->expected);
    }
    *view = cell_at(cursor->comparison, cursor->order[cursor->next++]);
    return true;
}

void cell_cursor_close(struct cell_cursor *cursor)
{
    free(cursor->order);
    cursor->order = NULL;
}

struct comparison *cell_view_comparison(const struct analysis *analysis, size_t metric)
{
    /* Those of the results come first. */
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        if (analysis->comparisons.items[i]->metric_index == metric) {
            return analysis->comparisons.items[i];
        }
    }
    return NULL;
}

bool cell_has_conflicting_rows(const struct comparison *comparison, uint32_t cell)
{
    struct cell_view view = cell_at(comparison, cell);
    bool differ = false;
    for (const struct published_row *row = view.repeated && view.published != NULL ? view.newest : NULL;
         row != NULL; row = row->earlier) {
        for (size_t i = 0; row->values != NULL && i < view.metric->measure_count; i++) {
            differ |= !decimal_same(row->values[i], view.published[i]);
        }
    }
    return differ;
}
