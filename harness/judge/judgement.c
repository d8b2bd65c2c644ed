#include "judge/judgement.h"

#include "compare/coverage/holes.h"
#include "explain/analyse.h"
#include "explain/cause.h"
#include "judge/diff/replay_outcome.h"
#include "judge/expectation.h"

static struct row_pairs pair_rows(struct judgement *judgement, const struct comparison *comparison)
{
    for (size_t i = 0; i < judgement->bugs.count; i++) {
        const struct finding *finding = judgement->bugs.items[i].findings;
        if (finding->cause == cause_zone_mismatch.name && finding->metric == comparison->metric &&
            strcmp(finding->check, comparison->check) == 0) {
            return row_pairs_find(comparison, &judgement->arena);
        }
    }
    return (struct row_pairs){0};
}

static void add_totals(struct judgement *judgement, const struct comparison *comparison,
                       struct grand_totals *totals)
{
    grand_totals_compute(comparison, pair_rows(judgement, comparison), totals);
    for (size_t i = 0; i < comparison->metric->measure_count; i++) {
        struct grand_total total = totals->measures[i];
        if (!decimal_is_null(grand_total_difference(&total))) {
            total.over = decimal_is_null(total.over) ? decimal_of(0) : total.over;
            total.under = decimal_is_null(total.under) ? decimal_of(0) : total.under;
            LIST_PUSH(judgement->totals,
                      (struct measure_total){comparison, &comparison->metric->measures[i], total});
        }
    }
}

static void count_cells(struct judgement *judgement)
{
    const struct analysis *analysis = judgement->analysis;
    struct grand_totals *totals = arena_new(&judgement->arena, analysis->comparisons.count, sizeof *totals);
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        add_totals(judgement, comparison, &totals[i]);
        for (size_t state = 0;
             comparison->side == analysis->comparisons.items[0]->side && state < CELL_STATE_COUNT; state++) {
            judgement->cells[state] += comparison->states[state];
        }
    }
    judgement->grand_totals = totals;
}

/* Takes the outcome from the context, which is then ready for the next check. */
static struct check_outcome add_result(struct judgement *judgement, struct check_context *context,
                                       const char *name)
{
    struct check_outcome outcome = context->outcome;
    context->outcome = (struct check_outcome){VERDICT_IRRELEVANT};
    if (outcome.verdict != VERDICT_IRRELEVANT) {
        LIST_PUSH(judgement->results, (struct check_result){name, outcome});
    }
    return outcome;
}

static bool run_checks(struct judgement *judgement, struct check_context *context)
{
    struct check_outcome worst = {VERDICT_IRRELEVANT};
    for (const struct check *const *check = checks; *check != NULL; check++) {
        if ((*check)->judge != NULL && !(*check)->judge(context)) {
            return false;
        }
        struct check_outcome outcome = add_result(judgement, context, (*check)->name);
        bool decides =
            outcome.verdict < VERDICT_PASS || (outcome.verdict == VERDICT_PASS && (*check)->compares_figures);
        worst = decides && outcome.verdict < worst.verdict ? outcome : worst;
    }
    judgement->overall = worst.verdict != VERDICT_IRRELEVANT
                             ? worst
                             : (struct check_outcome){VERDICT_INCONCLUSIVE, "no results were observed"};
    judgement->actual_verdict = judgement->overall.verdict;
    return true;
}

/* `expect` and `replay` need the outcome of all the others. */
static bool run_last_checks(struct judgement *judgement, struct check_context *context)
{
    const struct scenario *scenario = judgement->setup->scenario;
    if (scenario != NULL && scenario->expect.given) {
        (void)expectation_judge(context, &scenario->expect, judgement->overall);
        judgement->overall = add_result(judgement, context, check_expect.name);
    }
    if (!replay_outcome_judge(&judgement->replay_outcome, context, judgement)) {
        return false;
    }
    enum verdict replay = add_result(judgement, context, "replay").verdict;
    if (judgement->replay_outcome != NULL && replay < judgement->overall.verdict) {
        judgement->overall = (struct check_outcome){replay, judgement->replay_outcome->diff.summary};
    }
    judgement->actual_verdict = LESSER(judgement->actual_verdict, replay);
    return true;
}

bool judgement_new(struct judgement **out, struct packet *packet, const struct setup *setup,
                   struct ledger *ledger, struct error *error)
{
    struct analysis *analysis = NULL;
    if (!analyse_packet(&analysis, packet, setup, ledger, error)) {
        return false;
    }
    struct judgement *judgement = memory_new(1, sizeof *judgement);
    const char *name = facts_text(analysis->facts, META_NAME);
    *judgement =
        (struct judgement){analysis, setup, name != NULL ? name : "packet", .own_analysis = analysis};
    judgement->arena.pager = analysis->pager;
    struct check_context context = {
        analysis,         &judgement->health, &analysis->findings,
        &analysis->notes, &judgement->arena,  .outcome.verdict = VERDICT_IRRELEVANT,
        .error = error};
    bool ok = health_assess(&judgement->health, analysis, setup->scenario, &judgement->arena, error) &&
              run_checks(judgement, &context);
    judgement->findings = analysis->findings; /* which the analysis frees */
    judgement->bugs = bugs_find(&judgement->findings);
    if (!ok || !run_last_checks(judgement, &context) || !pager_check(analysis->pager, error)) {
        judgement_free(judgement);
        return false;
    }
    count_cells(judgement);
    judgement->overall.summary = arena_printf(&judgement->arena, "%s; %s", judgement->overall.summary,
                                              holes_describe_period(analysis, &judgement->arena));
    pager_release_pages(analysis->pager);
    *out = judgement;
    return true;
}

struct judgement *judgement_with_warnings(const struct judgement *base, const char *check,
                                          struct check_outcome outcome, const struct findings *warnings)
{
    struct judgement *judgement = memory_new(1, sizeof *judgement);
    struct arena *arena = &judgement->arena;
    *judgement = *base;
    judgement->own_analysis = NULL;
    judgement->arena = (struct arena){.pager = base->analysis->pager};
    memset(&judgement->results, 0, sizeof judgement->results);
    for (size_t i = 0; i < base->results.count; i++) {
        LIST_PUSH(judgement->results, base->results.items[i]);
    }
    outcome.summary = arena_text(arena, span_of(outcome.summary));
    LIST_PUSH(judgement->results, (struct check_result){check, outcome});

    struct findings *findings = &judgement->findings;
    *findings =
        (struct findings){arena_new(arena, base->findings.count + warnings->count, sizeof *findings->items),
                          .pager = arena->pager};
    for (size_t i = 0; i < base->findings.count; i++) {
        findings->items[findings->count++] = base->findings.items[i];
    }
    for (size_t i = 0; i < warnings->count; i++) {
        struct finding warning = warnings->items[i];
        warning.detail = arena_text(arena, span_of(warning.detail));
        findings->items[findings->count++] = warning;
    }
    judgement->bugs = bugs_find(findings);
    return judgement;
}

void judgement_free(struct judgement *judgement)
{
    if (judgement == NULL) {
        return;
    }
    if (judgement->own_analysis != NULL) {
        replay_outcome_free(judgement->replay_outcome);
        health_free(&judgement->health);
        free(judgement->totals.items);
    }
    free(judgement->results.items);
    free(judgement->bugs.items);
    arena_free(&judgement->arena);
    analysis_free(judgement->own_analysis);
    free(judgement);
}

enum verdict judgement_verdict_of(const struct judgement *judgement, const char *check)
{
    for (size_t i = 0; i < judgement->results.count; i++) {
        if (strcmp(judgement->results.items[i].name, check) == 0) {
            return judgement->results.items[i].outcome.verdict;
        }
    }
    return VERDICT_IRRELEVANT;
}
