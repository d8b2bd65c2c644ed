#include "explain/alternative_windows.h"

#include <math.h>

struct alternative_trial {
    const struct comparison *comparison;
    const struct alternative *alternative;
    const struct wrong_groups *wrong_groups; /* all that is tried; NULL for the whole ledger */
    struct cell_table table;
    LIST(struct event_on_bound) on_edge;
    bool overflowed;
    int64_t missed; /* wrong rows whose cells the alternative changes, and does not fit */
};

struct event_on_bound {
    int64_t ordinal;
    uint32_t cell; /* in the contract's cell table: the one that ends at the event */
};

static bool add_on_edge(struct alternative_trial *trial, const struct ledger_entry *entry,
                        struct error *error)
{
    struct cell_table *table = &trial->table;
    window_finder_seek(&table->finder, entry->time_ms - 1);
    for (size_t i = 0; i < table->finder.found.count; i++) {
        struct window window = table->finder.found.items[i];
        if (window.end_ms == entry->time_ms) {
            LIST_PUSH(trial->on_edge, (struct event_on_bound){
                                          entry->ordinal, cell_table_find(&trial->comparison->expected,
                                                                          window.start_ms, entry->group)});
        }
        if ((window.end_ms == entry->time_ms || trial->alternative->bounds == BOUNDS_END_INCLUDED) &&
            !cell_table_add(table, cell_table_ensure(table, window, entry->group), entry, error)) {
            return false;
        }
    }
    return true;
}

static bool add_by_length(struct alternative_trial *trial, const struct ledger_entry *entry,
                          struct error *error)
{
    struct cell_table *table = &trial->table;
    const struct grid *grid = &table->finder.grid;
    for (int64_t start_ms = grid_floor(grid, entry->time_ms); start_ms + grid->size_ms > entry->time_ms;
         start_ms = grid_floor(grid, start_ms - 1)) {
        struct window window = {start_ms, grid_end(grid, start_ms)};
        if (!cell_table_add(table, cell_table_ensure(table, window, entry->group), entry, error)) {
            return false;
        }
    }
    return true;
}

static bool add_entry(void *context, const struct ledger_entry *entry, struct error *error)
{
    struct alternative_trial *trial = context;
    const struct alternative *alternative = trial->alternative;
    int64_t time_ms = alternative->by_kafka_time ? entry->kafka_ms : entry->time_ms;
    if (!entry_counts(entry) || time_ms < TIME_FIRST_MS || time_ms > TIME_LAST_MS) {
        return true;
    }
    if (alternative->bounds == BOUNDS_FIXED_LENGTH) {
        trial->overflowed |= !add_by_length(trial, entry, error);
        return true;
    }
    if (alternative->clock != NULL) {
        time_ms += zone_period_at(alternative->clock, time_ms).offset_ms -
                   zone_period_at(alternative->grid.zone, time_ms).offset_ms;
    }
    int64_t divisor = GREATER(alternative->divisor, 1);
    time_ms = calendar_floor(time_ms * GREATER(alternative->multiplier, 1), divisor) / divisor -
              alternative->shift_ms;
    trial->overflowed |= (alternative->bounds != BOUNDS_AS_CONTRACT && !add_on_edge(trial, entry, error)) ||
                         (alternative->bounds != BOUNDS_END_INCLUDED &&
                          !cell_table_add_at(&trial->table, time_ms, entry, error));
    return true;
}

static bool accounts_for(const struct alternative_trial *trial, uint32_t index)
{
    const struct comparison *comparison = trial->comparison;
    const struct cell *cell = &comparison->expected.cells.items[index];
    const struct decimal *published = comparison_published(comparison, index);
    uint32_t other = cell_table_find(&trial->table, cell->window.start_ms, cell->group);
    if (published == NULL || other == INTERNER_ABSENT) {
        return other == INTERNER_ABSENT &&
               (published == NULL ||
                (cell->events == 0 && comparison_is_zero(comparison->metric, published)));
    }
    return !comparison->cells.items[index].repeated &&
           totals_compare(cell_table_totals(&trial->table, other), comparison->metric, published) != DIFFERS;
}

static bool changes(const struct alternative_trial *trial, uint32_t index)
{
    const struct cell_table *table = &trial->comparison->expected;
    const struct cell *cell = &table->cells.items[index];
    uint32_t other = cell_table_find(&trial->table, cell->window.start_ms, cell->group);
    if (other == INTERNER_ABSENT) {
        return cell->events > 0;
    }
    struct decimal figures[2][MEASURES_MAX];
    cell_table_figures(table, index, figures[0]);
    cell_table_figures(&trial->table, other, figures[1]);
    bool differs = trial->table.cells.items[other].events != cell->events;
    for (size_t i = 0; !differs && i < table->metric->measure_count; i++) {
        differs = figures[0][i].units != figures[1][i].units;
    }
    return differs;
}

/* The cells that only the alternative has, between two rows of their group. In sparse traffic any shift fits
 * some rows, by moving the events that they lack to such cells. */
static int64_t count_unpublished(const struct alternative_trial *trial)
{
    const struct comparison *comparison = trial->comparison;
    struct span_of_rows {
        bool any;
        int64_t first_ms, last_ms;
    } *spans =
        pager_new(comparison->analysis->pager, interner_count(comparison->expected.groups), sizeof *spans);
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        const struct cell *cell = &comparison->expected.cells.items[i];
        struct span_of_rows *span = &spans[cell->group];
        int64_t start_ms = cell->window.start_ms;
        if (comparison->cells.items[i].current != NULL) {
            *span = (struct span_of_rows){true, span->any ? LESSER(span->first_ms, start_ms) : start_ms,
                                          span->any ? GREATER(span->last_ms, start_ms) : start_ms};
        }
    }
    int64_t count = 0;
    for (size_t i = 0; i < trial->table.cells.count; i++) {
        const struct cell *cell = &trial->table.cells.items[i];
        int64_t start_ms = cell->window.start_ms;
        count += spans[cell->group].first_ms < start_ms && start_ms < spans[cell->group].last_ms &&
                 cell_table_find(&comparison->expected, start_ms, cell->group) == INTERNER_ABSENT;
    }
    pager_free(comparison->analysis->pager, spans);
    return count;
}

/* How many wrong rows the alternative fit; 0 if it is not convincing. */
static int64_t count_fixed(struct alternative_trial *trial)
{
    const struct comparison *comparison = trial->comparison;
    int64_t wrong = 0;
    int64_t fixed = 0;
    int64_t broken = 0;
    int64_t unseen = 0; /* rows that would show where a boundary's events went, and were not published */
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        const struct compared_cell *compared = &comparison->cells.items[i];
        if (compared->state == CELL_RIGHT) {
            broken += trial->wrong_groups == NULL && !accounts_for(trial, i);
        } else if (cell_awaits_cause(compared) && compared->current != NULL) {
            wrong++;
            trial->missed += !accounts_for(trial, i) && changes(trial, i);
            /* A row that differs only by rounding fits any alternative that leaves its cell alone. */
            fixed += accounts_for(trial, i) &&
                     totals_compare(cell_table_totals(&comparison->expected, i), comparison->metric,
                                    compared->current->values) == DIFFERS;
        } else if (cell_awaits_cause(compared) && trial->alternative->bounds == BOUNDS_END_INCLUDED) {
            unseen += !accounts_for(trial, i) && changes(trial, i);
        }
    }
    bool convincing = fixed >= trial->alternative->least_rows && unseen < fixed &&
                      fixed * 100 >= wrong * trial->alternative->least_percent && broken * 20 <= fixed &&
                      trial->missed <= fixed * 3 && count_unpublished(trial) * 2 <= fixed;
    return convincing && !trial->overflowed ? fixed : 0;
}

static bool adopt(struct explainer *explainer, const struct cause *cause,
                  const struct alternative_trial *trial, int64_t fixed, struct error *error)
{
    struct comparison *comparison = explainer->comparison;
    struct finding finding = comparison_finding(comparison);
    LIST(int64_t) ordinals = {0};
    for (size_t i = 0; i < trial->on_edge.count; i++) {
        struct event_on_bound event = trial->on_edge.items[i];
        if (event.cell != INTERNER_ABSENT && cell_awaits_cause(&comparison->cells.items[event.cell]) &&
            accounts_for(trial, event.cell)) {
            LIST_PUSH(ordinals, event.ordinal);
        }
    }
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        if (cell_awaits_cause(&comparison->cells.items[i]) && accounts_for(trial, i)) {
            comparison->cells.items[i].explained = true;
            finding.cell_count++;
        }
    }
    /* Any `fixed` of the rows that it changes might have been the ones to fit. */
    double log_ways = lgamma((double)(fixed + trial->missed + 1)) - lgamma((double)(fixed + 1)) -
                      lgamma((double)(trial->missed + 1));
    double luck = GREATER(trial->alternative->tries, 1) *
                  exp(log_ways + (double)fixed * log(fmin(0.3, odds_of_match(&explainer->odds, 1))));
    finding.evidence = luck <= 1e-3 ? EVIDENCE_EXACT : EVIDENCE_CANDIDATES;
    finding.detail = trial->alternative->detail;
    bool ok = analysis_name_events(comparison->analysis, &comparison->analysis->arena, ordinals.items,
                                   ordinals.count, &finding.event_ids, error);
    (void)cause_report(cause, comparison->analysis, finding);
    free(ordinals.items);
    return ok;
}

/* Sets how many rows the alternative fixes. The caller closes the trial. */
static bool run_trial(struct alternative_trial *trial, int64_t *fixed, struct error *error)
{
    const struct ledger *ledger = trial->comparison->analysis->ledger;
    cell_table_init(&trial->table, ledger, trial->comparison->metric_index);
    trial->table.finder.grid = trial->alternative->grid;
    bool ok = (trial->wrong_groups != NULL
                   ? wrong_groups_walk(trial->wrong_groups, add_entry, trial, error)
                   : ledger_walk(ledger, trial->comparison->metric_index, add_entry, trial, error)) &&
              cell_table_settle(&trial->table, error);
    *fixed = ok ? count_fixed(trial) : 0;
    return ok;
}

static void close_trial(struct alternative_trial *trial)
{
    cell_table_free(&trial->table);
    free(trial->on_edge.items);
}

bool alternative_try(struct explainer *explainer, const struct cause *cause,
                     const struct alternative *alternative, struct error *error)
{
    int64_t fixed = 0;
    if (!grid_has_windows(&alternative->grid) || !alternative_has_rows(explainer->comparison, false)) {
        return true;
    }
    if (explainer->wrong_groups.holds != NULL) {
        struct alternative_trial quick = {explainer->comparison, alternative, &explainer->wrong_groups};
        bool ok = run_trial(&quick, &fixed, error);
        close_trial(&quick);
        if (fixed == 0) {
            return ok;
        }
    }
    struct alternative_trial trial = {explainer->comparison, alternative};
    bool ok =
        run_trial(&trial, &fixed, error) && (fixed == 0 || adopt(explainer, cause, &trial, fixed, error));
    close_trial(&trial);
    return ok;
}

bool alternative_has_rows(const struct comparison *comparison, bool eventless)
{
    for (size_t i = 0; i < comparison->cells.count; i++) {
        const struct compared_cell *compared = &comparison->cells.items[i];
        if (cell_awaits_cause(compared) && compared->current != NULL &&
            (!eventless || comparison->expected.cells.items[i].events == 0)) {
            return true;
        }
    }
    return false;
}
