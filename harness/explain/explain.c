#include "explain/explain.h"

#include <math.h>

#include "explain/cause.h"
#include "explain/confidence.h"
#include "explain/moved_events.h"

/* About a second or two of searching. It counts steps, not time, so that the answer repeats. */
#define WORK_MAX INT64_C(600000000)

/* How a rule such as "every duplicate was counted" fits across the metric. */
struct rule_score {
    const struct cause *cause;
    unsigned roles;
    int64_t fits, misses;
    double log_luck;
};

struct search_queue {
    struct explainer *explainer;
    PAGED_LIST(uint32_t) cells; /* the wrong cells that are left to the search */
    LIST(struct rule_score) rules;
    PAGED_LIST(struct cell_difference) differences;
};

static struct rule_score *find_rule(struct search_queue *queue, const struct family *family)
{
    for (size_t i = 0; i < queue->rules.count; i++) {
        if (queue->rules.items[i].cause == family->cause && queue->rules.items[i].roles == family->rule) {
            return &queue->rules.items[i];
        }
    }
    LIST_PUSH(queue->rules, (struct rule_score){family->cause, family->rule});
    return &queue->rules.items[queue->rules.count - 1];
}

/* Tests each rule on one cell. This needs no search, so it can be done for all cells before any is decided.
 */
static void test_rules(struct search_queue *queue, uint32_t cell)
{
    struct wrong_cell wrong;
    wrong_cell_open(&wrong, queue->explainer, cell);
    wrong_cell_propose(&wrong);
    for (size_t i = 0; i < wrong.families.count; i++) {
        const struct family *family = &wrong.families.items[i];
        if (family->rule != 0) {
            struct rule_score *rule = find_rule(queue, family);
            bool fits = wrong_cell_reproduces(&wrong, family->moves, wrong.published);
            rule->fits += fits;
            rule->misses += !fits;
            /* Even a count alone would be wrong half of the time. */
            rule->log_luck +=
                fits ? log10(fmin(0.5, odds_of_match(&queue->explainer->odds, family->moves.count))) : 0;
        }
    }
    wrong_cell_close(&wrong);
}

/* A rule is confirmed if it fits most of the wrong cells that it applies to, too many for luck, and no right
 * one. */
static void keep_confirmed_rules(struct search_queue *queue)
{
    const struct comparison *comparison = queue->explainer->comparison;
    size_t kept = 0;
    for (size_t i = 0; i < queue->rules.count; i++) {
        struct rule_score rule = queue->rules.items[i];
        bool holds = rule.fits >= 3 && rule.fits >= 4 * rule.misses && rule.log_luck <= -6;
        for (size_t cell = 0; holds && cell < comparison->cells.count; cell++) {
            holds = comparison->cells.items[cell].state != CELL_RIGHT ||
                    (comparison->cells.items[cell].roles & rule.roles) == 0;
        }
        queue->rules.items[kept] = rule;
        kept += holds;
    }
    queue->rules.count = kept;
}

static const struct fit *fit_by_rule(const struct search_queue *queue, const struct cell_search *search)
{
    const struct fit *found = NULL;
    for (size_t i = 0; i < search->cell.families.count; i++) {
        const struct family *family = &search->cell.families.items[i];
        for (size_t j = 0; j < queue->rules.count; j++) {
            const struct rule_score *rule = &queue->rules.items[j];
            const struct fit *fit = rule->cause == family->cause && rule->roles == family->rule
                                        ? confidence_rule_fit(search, family)
                                        : NULL;
            if (fit != NULL && found != NULL && fit->set != found->set) {
                return NULL;
            }
            found = found != NULL ? found : fit;
        }
    }
    return found != NULL ? confidence_most_specific(search, found) : NULL;
}

static bool cancels(struct cell_difference surplus, long double shortfall, long double slack)
{
    return surplus.sum != 0 && fabsl(surplus.sum - shortfall) <= surplus.slack + slack;
}

/* Whether another cell is too high by what the fit takes away, where moved_events could not be sure of it. */
static bool is_counted_elsewhere(const struct search_queue *queue, const struct cell_search *search,
                                 const struct fit *fit)
{
    enum {
        COMPARISONS_MAX = 1 << 22
    };
    const struct wrong_cell *cell = &search->cell;
    struct cell_difference own = cell_difference_of(cell->comparison, cell->index);
    struct cell_difference all = {0};
    bool found = false;
    if (own.count > 0 || fit->families[0]->proof ||
        queue->differences.count * queue->cells.count > COMPARISONS_MAX) {
        return false;
    }
    for (size_t i = 0; i < queue->differences.count; i++) {
        struct cell_difference difference = queue->differences.items[i];
        all = (struct cell_difference){0, all.count + difference.count, all.sum + difference.sum,
                                       all.slack + difference.slack};
        found |= difference.count == -own.count && cancels(difference, -own.sum, own.slack);
        for (size_t j = 0; difference.count == 1 && j < fit->parts[0].count && j < 64; j++) {
            found |= cancels(difference,
                             cell_difference_amount(cell->metric, moved_record(cell, fit->parts[0], j)), 0);
        }
    }
    return found || (own.count < 0 && all.count == 0 && own.sum != 0 && fabsl(all.sum) <= all.slack);
}

static void search_cell(struct search_queue *queue, uint32_t cell)
{
    struct cell_search search = {0};
    wrong_cell_open(&search.cell, queue->explainer, cell);
    wrong_cell_propose(&search.cell);
    confidence_search(&search);
    const struct fit *fit = confidence_confident_fit(&search);
    if (fit != NULL && is_counted_elsewhere(queue, &search, fit)) {
        fit = NULL;
    }
    confidence_conclude(&search, fit != NULL ? fit : fit_by_rule(queue, &search));
    free(search.fits.items);
    wrong_cell_close(&search.cell);
}

static void explain_cells(struct explainer *explainer)
{
    struct comparison *comparison = explainer->comparison;
    struct pager *pager = comparison->analysis->pager;
    struct search_queue queue = {explainer};
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        const struct compared_cell *compared = &comparison->cells.items[i];
        if (compared->state != CELL_WRONG) {
            /* A row that cannot be judged yet may still show where another cell's events went. */
            if (!cell_is_judged(compared) && compared->current != NULL &&
                cell_difference_of(comparison, i).count > 0) {
                PAGED_PUSH(pager, queue.differences, cell_difference_of(comparison, i));
            }
            continue;
        }
        PAGED_PUSH(pager, queue.differences, cell_difference_of(comparison, i));
        int64_t surplus = queue.differences.items[queue.differences.count - 1].count;
        comparison->shortfall -=
            compared->current == NULL ? -cell_at(comparison, i).events : LESSER(surplus, 0);
        struct wrong_cell wrong;
        wrong_cell_open(&wrong, explainer, i);
        for (const struct cause *const *cause = causes; *cause != NULL && !compared->explained; cause++) {
            if ((*cause)->explain_row != NULL) {
                (*cause)->explain_row(&wrong);
            }
        }
        wrong_cell_close(&wrong);
        if (!compared->explained) {
            PAGED_PUSH(pager, queue.cells, i);
            test_rules(&queue, i);
        }
    }
    keep_confirmed_rules(&queue);
    for (size_t i = 0; i < queue.cells.count; i++) {
        search_cell(&queue, queue.cells.items[i]);
    }
    pager_free(pager, queue.cells.items);
    free(queue.rules.items);
    pager_free(pager, queue.differences.items);
}

/* Losses that were accepted one cell at a time fail together if there are more than max_dropped. */
static void apply_budget(struct explainer *explainer)
{
    struct analysis *analysis = explainer->comparison->analysis;
    int64_t allowed =
        lateness_drop_budget(&explainer->comparison->metric->lateness, explainer->judged_events);
    int64_t dropped = (int64_t)interner_count(&explainer->dropped);
    for (size_t i = 0; dropped > allowed && i < explainer->budgeted.count; i++) {
        struct finding *finding = &analysis->findings.items[explainer->budgeted.items[i]];
        finding->severity = SEVERITY_FAIL;
        finding->detail = arena_printf(&analysis->arena,
                                       "%s; the metric lost %lld such events, and max_dropped allows %lld",
                                       finding->detail, (long long)dropped, (long long)allowed);
    }
}

static bool run_stages(struct explainer *explainer, struct error *error)
{
    const struct comparison *comparison = explainer->comparison;
    bool needs_records = comparison->states[CELL_WRONG] > 0 || comparison->analysis->late.records > 0;
    bool ok = !needs_records || records_survey(explainer, error);
    for (const struct cause *const *cause = causes; ok && *cause != NULL; cause++) {
        ok = (*cause)->explain_metric == NULL || (*cause)->explain_metric(explainer, error);
    }
    if (!needs_records) {
        return ok;
    }
    ok = ok && records_gather(explainer, error);
    for (const struct cause *const *cause = causes; ok && *cause != NULL; cause++) {
        ok = (*cause)->explain_together == NULL || (*cause)->explain_together(explainer, error);
    }
    if (ok) {
        explain_cells(explainer);
    }
    for (const struct cause *const *cause = causes; ok && *cause != NULL; cause++) {
        ok = (*cause)->review == NULL || (*cause)->review(explainer, error);
    }
    if (ok) {
        early_retries_excuse(explainer);
        apply_budget(explainer);
    }
    return ok;
}

bool explain_comparison(struct comparison *comparison, struct error *error)
{
    struct pager *pager = comparison->analysis->pager;
    struct explainer explainer = {comparison,
                                  {comparison->metric},
                                  .traits.texts = interner_paged(pager),
                                  .dropped = interner_paged(pager),
                                  .accepted = interner_paged(pager),
                                  .corrected = interner_paged(pager),
                                  .first_finding = comparison->analysis->findings.count,
                                  .work_left = WORK_MAX};
    bool ok = comparison->analysis->unfinished != NULL || run_stages(&explainer, error);
    ok = ok && overload_assess(comparison, error);
    odds_free(&explainer.odds);
    wrong_groups_release(&explainer.wrong_groups);
    traits_free(&explainer.traits);
    free(explainer.trait_rules.items);
    interner_free(&explainer.dropped);
    interner_free(&explainer.accepted);
    interner_free(&explainer.watermark_events);
    interner_free(&explainer.corrected);
    pager_free(pager, explainer.corrections.items);
    free(explainer.late_corrections.items);
    free(explainer.late_changes.items);
    free(explainer.budgeted.items);
    return ok;
}
