#include "explain/cause.h"

static bool adds_something(const struct metric *metric, const struct cell_record *record)
{
    bool adds = false;
    for (size_t i = 0; i < metric->measure_count; i++) {
        adds |= (metric->measures[i].kind == MEASURE_COUNT || metric->measures[i].kind == MEASURE_SUM) &&
                record->values[i].units != 0;
    }
    return adds;
}

/* Whether the event could have missed some other window than this one, and so be on the late topic by right.
 */
static bool is_late_elsewhere(const struct wrong_cell *cell, const struct cell_record *record)
{
    const struct analysis *analysis = cell->comparison->analysis;
    int64_t closes_ms = cell->window.end_ms + cell->metric->lateness.allowed_ms;
    bool late = false;
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        const struct metric *metric = &analysis->contract->metrics[i];
        int64_t end_ms = grid_end(&metric->grid, grid_first(&metric->grid, record->time_ms));
        late |= metric->clock != cell->metric->clock ||
                (end_ms + metric->lateness.allowed_ms != closes_ms &&
                 watermark_has_passed(analysis->pipeline, record->watermark_ms, end_ms,
                                      metric->lateness.allowed_ms));
    }
    return late;
}

static void find_counted_twice(struct wrong_cell *cell)
{
    struct comparison *comparison = cell->comparison;
    struct moves twice = wrong_cell_select(cell, +1, ROLE_COUNTED, ROLE_ON_LATE_TOPIC, ROLE_HAS_DUPLICATES);
    size_t kept = 0;
    for (size_t i = 0; i < twice.count; i++) {
        const struct cell_record *record = moved_record(cell, twice, i);
        twice.items[kept] = twice.items[i];
        kept += adds_something(cell->metric, record) && !is_late_elsewhere(cell, record);
    }
    if (kept > 0 && totals_compare(cell->totals, cell->metric, cell->published) == AGREES_EXACTLY) {
        (void)wrong_cell_conclude(cell, &cause_duplicate_counted, (struct moves){twice.items, kept},
                                  EVIDENCE_PROVEN,
                                  "events are counted in the result and are on the late topic as well");
        cell->compared->state = CELL_WRONG;
        comparison->states[CELL_RIGHT]--;
        comparison->states[CELL_WRONG]++;
    }
}

/* Under side_output, results and late topic must add up to the expected figures, so an event may not be in
 * both. */
static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    const struct comparison *comparison = explainer->comparison;
    for (uint32_t cell = 0; comparison->side == SIDE_RESULTS && cell < comparison->cells.count; cell++) {
        if (comparison->cells.items[cell].state == CELL_RIGHT) {
            struct wrong_cell wrong;
            wrong_cell_open(&wrong, explainer, cell);
            find_counted_twice(&wrong);
            wrong_cell_close(&wrong);
        }
    }
    return true;
}

/* A pipeline may count every duplicate and still apply corrections. */
static void propose(struct wrong_cell *cell)
{
    if (cell->metric->input->dedup.keep != KEEP_FIRST) {
        wrong_cell_offer_surplus(cell, &cause_duplicate_counted, ROLE_DUPLICATE);
    }
}

const struct cause cause_duplicate_counted = {
    .name = "duplicate_counted",
    .title = "duplicate events were counted",
    .summary = "duplicates that the contract removes were counted",
    .remedy = "Deduplicate by the event's ID before the window, with state that survives a restart.",
    .names_duplicates = true,
    .restart_symptom = SYMPTOM_DUPLICATES,
    .explain_together = explain_together,
    .propose = propose,
    .counted_roles = ROLE_DUPLICATE | ROLE_SUPERSEDED,
};
