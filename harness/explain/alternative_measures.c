#include "explain/alternative_measures.h"

enum {
    PATTERN_CELLS_MIN = 3
};

enum measure_outcome {
    OUTCOME_UNCHANGED,
    OUTCOME_MISSES,
    OUTCOME_FITS
};

static struct decimal changed_value(const struct alternative_measure *alternative, enum measure_kind kind,
                                    struct decimal value)
{
    return alternative->change_value != NULL ? alternative->change_value(alternative, kind, value) : value;
}

static enum measure_outcome try_measure(const struct wrong_cell *cell,
                                        const struct alternative_measure *alternative, size_t index)
{
    const struct measure *measure = &cell->metric->measures[index];
    struct total total = cell->totals[index];
    bool ok = true;
    if (alternative->change_value != NULL) {
        bool is_distinct = measure->kind == MEASURE_COUNT_DISTINCT;
        bool gains_value = false;
        total = is_distinct ? total : (struct total){0};
        for (size_t i = 0; i < cell->record_count; i++) {
            struct decimal value = cell->records[i].values[index];
            if ((cell->records[i].roles & ROLE_COUNTED) != 0) {
                struct decimal changed = changed_value(alternative, measure->kind, value);
                gains_value |= decimal_is_null(value) && !decimal_is_null(changed);
                ok = ok && (is_distinct || total_add(&total, measure->kind, changed));
            }
        }
        total.count += is_distinct && gains_value;
    }
    if (alternative->change_total != NULL) {
        alternative->change_total(alternative, measure->kind, &total);
    }
    if (!ok || decimal_same(measure_figure(measure, &total), measure_figure(measure, &cell->totals[index]))) {
        return OUTCOME_UNCHANGED;
    }
    return total_compare(&total, measure, cell->published[index]) != DIFFERS ? OUTCOME_FITS : OUTCOME_MISSES;
}

/* `first` becomes the first measure that is wrong. */
static enum measure_outcome try_cell(const struct wrong_cell *cell,
                                     const struct alternative_measure *alternative, size_t *first)
{
    size_t wrong = 0;
    size_t fitting = 0;
    bool changes = false;
    for (size_t i = cell->metric->measure_count; i-- > 0;) {
        if (total_compare(&cell->totals[i], &cell->metric->measures[i], cell->published[i]) == DIFFERS) {
            enum measure_outcome outcome = try_measure(cell, alternative, i);
            if (outcome == OUTCOME_UNCHANGED && measure_is_count(cell->metric->measures[i].kind)) {
                return OUTCOME_UNCHANGED; /* Other events were counted, which says nothing of arithmetic. */
            }
            wrong++;
            fitting += outcome == OUTCOME_FITS;
            changes |= outcome != OUTCOME_UNCHANGED;
            *first = i;
        }
    }
    return !changes ? OUTCOME_UNCHANGED : fitting == wrong ? OUTCOME_FITS : OUTCOME_MISSES;
}

static void conclude(struct wrong_cell *cell, const struct cause *cause,
                     const struct alternative_measure *alternative, size_t index, enum evidence evidence)
{
    const struct measure *measure = &cell->metric->measures[index];
    struct moves moves = wrong_cell_select(cell, +1, ROLE_COUNTED, 0, 0);
    size_t kept = 0;
    for (size_t i = 0; i < moves.count; i++) {
        struct decimal value = moved_record(cell, moves, i)->values[index];
        moves.items[kept] = moves.items[i];
        kept += !decimal_same(value, changed_value(alternative, measure->kind, value));
    }
    (void)wrong_cell_conclude(
        cell, cause, (struct moves){moves.items, kept}, evidence,
        arena_printf(&cell->arena, "%s is what comes out if %s", measure->name, alternative->detail));
}

void alternative_measure_try(struct explainer *explainer, const struct cause *cause,
                             const struct alternative_measure *alternative)
{
    const struct comparison *comparison = explainer->comparison;
    PAGED_LIST(struct fitting_cell {
        uint32_t cell;
        size_t measure;
    })
    fits = {0};
    size_t misses = 0;
    for (uint32_t index = 0; index < comparison->cells.count; index++) {
        const struct compared_cell *compared = &comparison->cells.items[index];
        if (!cell_awaits_cause(compared) || compared->repeated || compared->current == NULL ||
            (compared->records == NULL && alternative->change_value != NULL)) {
            continue;
        }
        struct wrong_cell cell;
        size_t measure = 0;
        wrong_cell_open(&cell, explainer, index);
        enum measure_outcome outcome = try_cell(&cell, alternative, &measure);
        if (outcome == OUTCOME_FITS) {
            PAGED_PUSH(comparison->analysis->pager, fits, (struct fitting_cell){index, measure});
        }
        misses += outcome == OUTCOME_MISSES;
        wrong_cell_close(&cell);
    }
    bool is_pattern = fits.count >= PATTERN_CELLS_MIN && fits.count >= 4 * misses;
    for (size_t i = 0; i < fits.count && (!alternative->is_subtle || fits.count >= 4 * misses); i++) {
        struct wrong_cell cell;
        int64_t surplus = 0;
        wrong_cell_open(&cell, explainer, fits.items[i].cell);
        /* With no count of all events, one more or less may give the same figures. */
        bool has_right_events = comparison_surplus(comparison, cell.index, &surplus) && surplus == 0;
        bool is_sure = is_pattern || (!alternative->is_subtle && (has_right_events || alternative->bits > 0));
        if (is_sure || has_right_events) {
            conclude(&cell, cause, alternative, fits.items[i].measure,
                     is_sure ? EVIDENCE_EXACT : EVIDENCE_CANDIDATES);
        }
        wrong_cell_close(&cell);
    }
    pager_free(comparison->analysis->pager, fits.items);
}
