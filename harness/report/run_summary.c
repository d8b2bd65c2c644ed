#include "report/run_summary.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "compare/cell_noun.h"
#include "compare/coverage/coverage.h"
#include "explain/cause.h"
#include "report/row_counts.h"
#include "report/worst_first.h"

static const char *capitalise(struct arena *arena, const char *text)
{
    /* A sentence that begins with a name, such as a fault's, keeps its spelling. */
    size_t letters = strspn(text, "abcdefghijklmnopqrstuvwxyz");
    return letters > 0 && text[letters] == ' ' ? arena_printf(arena, "%c%s", toupper(text[0]), text + 1)
                                               : text;
}

const char *run_summary_bug_title(struct arena *arena, const struct bug *bug)
{
    const char *words = cause_named(bug->findings->cause)->title;
    if (words == NULL) {
        struct span detail = span_of(bug->findings->detail);
        words = arena_text(arena, span_split(&detail, '\n'));
    }
    return bug->has_candidates && bug->sure_cells == 0 ? arena_printf(arena, "Possibly, %s", words)
                                                       : capitalise(arena, words);
}

const char *run_summary_figure(struct arena *arena, struct decimal value)
{
    if (decimal_is_null(value)) {
        return "none";
    }
    struct buffer digits = {0};
    struct buffer text = {0};
    decimal_write(&digits, decimal_abs(value));
    size_t whole = strcspn(buffer_text(&digits), ".");
    buffer_add_text(&text, value.units < 0 ? "-" : "");
    for (size_t i = 0; i < digits.length; i++) {
        buffer_add_text(&text, i > 0 && i < whole && (whole - i) % 3 == 0 ? "," : "");
        buffer_add_char(&text, digits.data[i]);
    }
    const char *figure = arena_text(arena, buffer_span(&text));
    buffer_free(&digits);
    buffer_free(&text);
    return figure;
}

const char *run_summary_share(struct arena *arena, const struct grand_total *total)
{
    struct decimal difference = grand_total_difference(total);
    if (difference.units == 0 || total->expected.units == 0) {
        return "";
    }
    long double percent = 100 * decimal_approximate(difference) / fabsl(decimal_approximate(total->expected));
    return fabsl(percent) < 0.005L ? "under 0.01%" : arena_printf(arena, "%+.2Lf%%", percent);
}

bool run_summary_concerns(const struct finding *finding, const struct comparison *comparison)
{
    return finding->metric == comparison->metric && check_named(finding->check)->side == comparison->side;
}

const char *run_summary_count(struct arena *arena, int64_t count)
{
    return run_summary_figure(arena, decimal_of(count));
}

const char *run_summary_noun(const struct judgement *judgement, const struct metric *metric)
{
    return (metric != NULL ? metric->query != NULL : cells_are_rows(judgement->analysis)) ? "row" : "result";
}

static const char *describe_truth(const struct query *query)
{
    static const char *const truths[] = {[TRUTH_CALM_RUN] = "a run of the same pipeline with no faults",
                                         [TRUTH_SQL] = "the contract's query, run over the events",
                                         [TRUTH_COMMAND] = "the batch command, run over the events"};
    return query != NULL ? truths[query->truth] : "a recount of the events";
}

const char *run_summary_truth(const struct judgement *judgement, const struct metric *metric)
{
    const struct contract *contract = judgement->analysis->contract;
    const char *truth = describe_truth((metric != NULL ? metric : contract->metrics)->query);
    for (size_t i = 1; metric == NULL && i < contract->metric_count; i++) {
        if (strcmp(describe_truth(contract->metrics[i].query), truth) != 0) {
            return "what the contract gives for the events";
        }
    }
    return judgement->analysis->lacks_events ? "the baseline" : truth;
}

/* A sum that is off, if there is one, since that is the money; else a count. NULL if no total is off. */
static const struct measure_total *choose_total(const struct judgement *judgement,
                                                const struct comparison *comparison)
{
    const struct measure_total *chosen = NULL;
    for (size_t i = 0; i < judgement->totals.count; i++) {
        const struct measure_total *item = &judgement->totals.items[i];
        if (item->comparison == comparison && (item->total.over.units != 0 || item->total.under.units != 0) &&
            (chosen == NULL ||
             (item->measure->kind == MEASURE_SUM && chosen->measure->kind != MEASURE_SUM))) {
            chosen = item;
        }
    }
    return chosen;
}

static const struct grand_totals *find_totals(const struct judgement *judgement,
                                              const struct comparison *comparison)
{
    size_t index = 0;
    while (judgement->analysis->comparisons.items[index] != comparison) {
        index++;
    }
    return &judgement->grand_totals[index];
}

static const char *window_noun(const struct grid *grid)
{
    return grid->size_months == 1        ? "month"
           : grid->size_ms == 7 * DAY_MS ? "week"
           : grid->size_ms == DAY_MS     ? "day"
           : grid->size_ms == HOUR_MS    ? "hour"
                                         : "window";
}

const char *run_summary_pairing(struct arena *arena, const struct judgement *judgement,
                                const struct comparison *comparison)
{
    const struct grand_totals *totals = find_totals(judgement, comparison);
    const struct metric *metric = comparison->metric;
    if (totals->pairs.partners == NULL) {
        return NULL;
    }
    const char *noun = window_noun(&metric->grid);
    const char *text = arena_printf(arena, "Each row of %s is compared with the %s in %s that it stands for.",
                                    metric->name, noun, zone_name(metric->grid.zone));
    int64_t more = totals->unpublished_windows;
    size_t measure = ranking_measure(metric);
    struct decimal lacking = totals->unpublished[measure].expected;
    return more == 0
               ? text
               : arena_printf(arena, "%s Not in the totals: %s more %s%s with no row%s.", text,
                              run_summary_count(arena, more), noun, text_plural(more),
                              decimal_is_null(lacking) ? ""
                                                       : arena_printf(arena, ", where %s should be %s",
                                                                      metric->measures[measure].name,
                                                                      run_summary_figure(arena, lacking)));
}

static const char *describe_rows(struct arena *arena, const struct comparison *comparison, const char *whose)
{
    struct row_counts counts = row_counts_of(comparison);
    int64_t wrong = counts.missing + counts.extra + counts.altered;
    const char *number = run_summary_count(arena, wrong);
    const char *verb = wrong == 1 ? "is" : "are";
    if (wrong == counts.missing) {
        return arena_printf(arena, "%s of %s expected rows %s missing%s", number,
                            run_summary_count(arena, counts.expected), verb,
                            comparison->side == SIDE_BASELINE ? " from the baseline" : "");
    }
    if (counts.missing == 0) {
        return arena_printf(arena, "%s of %s %s rows %s", number, run_summary_count(arena, counts.published),
                            whose,
                            wrong == counts.extra ? "should not be there"
                            : wrong == 1          ? "is wrong"
                                                  : "are wrong");
    }
    return arena_printf(arena, "The %s rows are wrong: %s", whose, row_counts_difference(arena, counts));
}

/* What one window lacks, its neighbour has, so only the net difference means anything. */
static const char *describe_net(struct arena *arena, const struct grand_totals *totals,
                                const struct measure_total *chosen, const char *subject)
{
    struct decimal net = grand_total_difference(&chosen->total);
    const char *share = run_summary_share(arena, &chosen->total);
    share += share[0] == '+' || share[0] == '-';
    return arena_printf(
        arena, "Over the %s published %s%s, %s is %s%s too %s",
        run_summary_count(arena, totals->published_windows), window_noun(&chosen->comparison->metric->grid),
        text_plural(totals->published_windows), subject, run_summary_figure(arena, decimal_abs(net)),
        share[0] != '\0' ? arena_printf(arena, " (%s)", share) : "", net.units > 0 ? "high" : "low");
}

const char *run_summary_difference(struct arena *arena, const struct judgement *judgement,
                                   const struct comparison *comparison)
{
    const struct measure_total *chosen = choose_total(judgement, comparison);
    const char *whose = comparison->side == SIDE_RESULTS ? "published" : "baseline";
    const struct grand_totals *totals = find_totals(judgement, comparison);
    if (comparison->rows != NULL) {
        return describe_rows(arena, comparison, whose);
    }
    if (chosen == NULL && totals->pairs.partners != NULL) {
        return arena_printf(arena, "The %s rows begin at other times than the contract's %ss", whose,
                            window_noun(&comparison->metric->grid));
    }
    if (chosen == NULL) {
        int64_t wrong = comparison->states[CELL_WRONG];
        return arena_printf(arena, "%s of %s %s results %s wrong", run_summary_count(arena, wrong),
                            run_summary_count(arena, wrong + comparison->states[CELL_RIGHT]), whose,
                            wrong == 1 ? "is" : "are");
    }
    const struct grand_total *total = &chosen->total;
    const char *figure = arena_printf(arena, "%s %s", chosen->measure->name,
                                      chosen->measure->kind == MEASURE_COUNT ? "count" : "figure");
    if (totals->pairs.partners != NULL && grand_total_difference(total).units != 0) {
        return describe_net(
            arena, totals, chosen,
            arena_printf(arena, comparison->side == SIDE_RESULTS ? "the %s" : "the baseline %s", figure));
    }
    const char *subject = arena_printf(arena, "The %s %s", whose, figure);
    if (total->over.units != 0 && total->under.units != 0) {
        return arena_printf(arena, "%s is %s too high in some places, and %s too low in others", subject,
                            run_summary_figure(arena, total->over), run_summary_figure(arena, total->under));
    }
    bool high = total->over.units != 0;
    return arena_printf(arena, "%s is %s too %s", subject,
                        run_summary_figure(arena, high ? total->over : total->under), high ? "high" : "low");
}

/* The first check with this verdict, which is the one that gave the run its own; or NULL. */
static const char *find_check(const struct judgement *judgement, enum verdict verdict)
{
    for (size_t i = 0; i < judgement->results.count; i++) {
        if (judgement->results.items[i].outcome.verdict == verdict) {
            return judgement->results.items[i].name;
        }
    }
    return NULL;
}

static bool parity_passed(const struct judgement *judgement)
{
    return judgement_verdict_of(judgement, check_parity.name) == VERDICT_PASS;
}

static void describe_failure(struct run_summary *summary, struct arena *arena,
                             const struct judgement *judgement, const char *check)
{

    const struct analysis *analysis = judgement->analysis;
    long long others = 0;
    const struct bug *lead = NULL;
    for (size_t i = 0; i < judgement->bugs.count; i++) {
        const struct bug *bug = &judgement->bugs.items[i];
        if (bug->findings->severity == SEVERITY_FAIL && lead == NULL &&
            strcmp(bug->findings->check, check) == 0) {
            lead = bug;
        } else {
            others += bug->findings->severity == SEVERITY_FAIL;
        }
    }
    struct check_wording own = check_named(check)->if_failed;
    summary->headline =
        own.headline != NULL ? own.headline
        : parity_passed(judgement)
            ? arena_printf(arena, "The final figures meet the contract, but the %s check failed", check)
            : arena_printf(arena, "The %s check failed", check);
    summary->next_step =
        lead != NULL ? lead->findings->remedy
        : own.next_step != NULL
            ? own.next_step
            : arena_printf(arena, "See the %s check, then replay the packet against a fix.", check);
    for (size_t i = 0; lead != NULL && i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        if (comparison->metric != lead->findings->metric || strcmp(comparison->check, check) != 0 ||
            comparison->states[CELL_WRONG] == 0 || lead->cells == 0) {
            continue;
        }
        int64_t unsure = lead->has_candidates && lead->sure_cells > 0 ? lead->cells - lead->sure_cells : 0;
        summary->headline = run_summary_difference(arena, judgement, comparison);
        const char *pairing = run_summary_pairing(arena, judgement, comparison);
        const char *where = arena_printf(
            arena, ", in %s of the %s %ss of %s%s", run_summary_count(arena, lead->cells - unsure),
            run_summary_count(arena, comparison->states[CELL_RIGHT] + comparison->states[CELL_WRONG]),
            run_summary_noun(judgement, comparison->metric), comparison->metric->name,
            unsure > 0 ? arena_printf(arena, ", and possibly in %s more", run_summary_count(arena, unsure))
                       : "");
        summary->cause = arena_printf(arena, "%s%s%s.%s%s", run_summary_bug_title(arena, lead),
                                      pairing == NULL ? where : "",
                                      others > 0 ? arena_printf(arena, "; %lld other problem%s found too",
                                                                others, others == 1 ? " was" : "s were")
                                                 : "",
                                      pairing != NULL ? " " : "", pairing != NULL ? pairing : "");
    }
}

static void describe_pass(struct run_summary *summary, struct arena *arena, const struct judgement *judgement)
{
    int64_t unjudged = judgement->cells[CELL_OPEN] + judgement->cells[CELL_PARTIAL];
    bool sampled = facts_integer(judgement->analysis->facts, META_SAMPLE, 0) > 0;
    const char *noun = run_summary_noun(judgement, NULL);
    summary->headline = arena_printf(arena, "The %s %s %s",
                                     sampled                    ? "sampled"
                                     : parity_passed(judgement) ? "published"
                                                                : "baseline",
                                     cells_are_rows(judgement->analysis) ? "rows" : "figures",
                                     judgement->cells[CELL_WRONG] > 0
                                         ? "are right, except for lost events that the contract allows"
                                         : "are right");
    summary->next_step = unjudged == 0
                             ? "Nothing needs doing."
                             : arena_printf(arena,
                                            "Nothing needs doing now. %s %s%s could not be judged yet; "
                                            "check again before relying on %s.",
                                            run_summary_count(arena, unjudged), noun, text_plural(unjudged),
                                            unjudged == 1 ? "it" : "them");
    if (judgement->cells[CELL_WRONG] == 0) {
        summary->cause = arena_printf(arena, "Every %s that was compared (%s) agrees with %s.", noun,
                                      run_summary_count(arena, judgement->cells[CELL_RIGHT]),
                                      run_summary_truth(judgement, NULL));
    }
    if (judgement->cells[CELL_RIGHT] + judgement->cells[CELL_WRONG] == 0) {
        summary->headline = "No window was due to be judged";
        summary->cause = "None has closed since the last pass.";
    }
    const struct bug *worst = judgement->bugs.count > 0 ? judgement->bugs.items : NULL;
    if (worst != NULL && worst->findings->severity == SEVERITY_WARN) {
        summary->next_step =
            arena_printf(arena, "See the warning: %s. %s", run_summary_bug_title(arena, worst),
                         worst->findings->remedy != NULL ? worst->findings->remedy : "");
    }
}

/* That of the first hole that stops a pass, or that leaves nothing to compare; NULL if there is none. */
static const char *find_hole_remedy(const struct analysis *analysis)
{
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        const struct coverage *coverage = comparison->coverage;
        if (coverage->holes.count > 0 &&
            (coverage->holes.items[0].stops_pass ||
             comparison->states[CELL_RIGHT] + comparison->states[CELL_WRONG] == 0)) {
            return coverage->holes.items[0].reason->remedy;
        }
    }
    return NULL;
}

static void describe_inconclusive(struct run_summary *summary, struct arena *arena,
                                  const struct judgement *judgement, const char *check)
{
    const char *remedy =
        judgement->analysis->unfinished == NULL ? find_hole_remedy(judgement->analysis) : NULL;
    struct check_wording own = check_named(check)->if_inconclusive;
    int64_t judged = judgement->cells[CELL_RIGHT] + judgement->cells[CELL_WRONG];
    int64_t unjudged = judgement->cells[CELL_OPEN] + judgement->cells[CELL_PARTIAL];
    summary->headline =
        own.headline != NULL ? own.headline
        : judged == 0        ? "Nothing could be judged"
        : unjudged > 0 && remedy != NULL
            ? arena_printf(arena, "%s of %s %ss could not be judged", run_summary_count(arena, unjudged),
                           run_summary_count(arena, unjudged + judged), run_summary_noun(judgement, NULL))
            : arena_printf(arena, "The %ss could not be confirmed, or shown to be wrong",
                           run_summary_noun(judgement, NULL));
    summary->next_step = own.next_step != NULL
                             ? own.next_step
                             : arena_printf(arena, "Do not take this as a pass. %s",
                                            remedy != NULL ? remedy : "Fix the cause, and run it again.");
}

/* Without the period that ends the verdict line, which the reports give in other words. */
static const char *find_reason(const struct judgement *judgement)
{
    for (size_t i = 0; i < judgement->results.count; i++) {
        struct check_outcome outcome = judgement->results.items[i].outcome;
        if (outcome.verdict == judgement->overall.verdict &&
            span_starts(span_of(judgement->overall.summary), outcome.summary)) {
            return outcome.summary;
        }
    }
    return judgement->overall.summary;
}

struct run_summary run_summary_of(struct arena *arena, const struct judgement *judgement)
{
    const char *team = judgement->analysis->contract->owner_team;
    const char *contact = judgement->analysis->contract->owner_contact;
    const char *line = find_reason(judgement);
    struct run_summary summary = {.owner = team != NULL ? team : contact};
    if (team != NULL && contact != NULL) {
        summary.owner = arena_printf(arena, "%s (%s)", team, contact);
    }
    summary.cause = arena_printf(arena, "%s%s", capitalise(arena, line),
                                 line[0] != '\0' && line[strlen(line) - 1] == '.' ? "" : ".");
    const char *failed = find_check(judgement, VERDICT_FAIL);
    const char *inconclusive = find_check(judgement, VERDICT_INCONCLUSIVE);
    if (failed != NULL && judgement->overall.verdict == VERDICT_FAIL) {
        describe_failure(&summary, arena, judgement, failed);
    } else if (judgement->overall.verdict != VERDICT_PASS) {
        describe_inconclusive(&summary, arena, judgement, inconclusive);
    } else if (failed != NULL || inconclusive != NULL) {
        summary.headline = "A known weakness is still there, as the scenario expects";
        summary.next_step = "Nothing is new, but these figures are not confirmed as right.";
    } else {
        describe_pass(&summary, arena, judgement);
    }
    return summary;
}
