/* Whether published figures equal the expected ones: the pipeline's (parity), and the user's own (baseline).
 */
#include "base/text.h"
#include "compare/accepted_loss.h"
#include "compare/cell_noun.h"
#include "compare/cell_view.h"
#include "compare/coverage/due_windows.h"
#include "judge/check.h"

struct side_counts {
    size_t comparisons;
    long long compared, wrong;
    const char *doubt;
};

static const char *why_none_compared(const struct comparison *comparison)
{
    bool any_unjudged = comparison->states[CELL_OPEN] + comparison->states[CELL_PARTIAL] > 0;
    if (comparison->row_count == 0) {
        return "no row was published";
    }
    if (comparison->rows != NULL) {
        return any_unjudged ? "its rows may still change; read a longer period of the input"
                            : "the selected events give no expected row";
    }
    return any_unjudged ? "its windows are open or partial; read a longer period of the input"
                        : "no selected window has an event that counts";
}

static struct side_counts count_side(const struct check_context *context, enum side side)
{
    const struct analysis *analysis = context->analysis;
    struct side_counts counts = {0};
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        if (comparison->side != side) {
            continue;
        }
        int64_t with_events = 0;
        for (uint32_t cell = 0; cell < cell_count(comparison); cell++) {
            with_events += cell_at(comparison, cell).is_judged && cell_at(comparison, cell).events > 0;
        }
        counts.comparisons++;
        counts.compared += comparison->states[CELL_RIGHT] + comparison->states[CELL_WRONG];
        counts.wrong += comparison->states[CELL_WRONG];
        if (counts.doubt == NULL && comparison->doubt == NULL && !due_is_waiting(comparison) &&
            (with_events == 0 || comparison->row_count == 0)) {
            counts.doubt =
                arena_printf(context->arena, "no %s of %s was compared: %s", cell_noun(comparison->metric),
                             comparison->metric->name, why_none_compared(comparison));
        }
        counts.doubt = counts.doubt != NULL ? counts.doubt : comparison->doubt;
    }
    return counts;
}

/* "late_dropped in 5 cells, unexplained in 1", the most common first. */
static const char *list_causes(const struct check_context *context, const char *check)
{
    enum {
        CAUSES_SHOWN = 3
    };
    struct interner names = {0};
    int64_t cells[64] = {0};
    for (size_t i = 0; i < context->findings->count; i++) {
        const struct finding *finding = &context->findings->items[i];
        if (finding->severity == SEVERITY_FAIL && strcmp(finding->check, check) == 0) {
            const char *name = finding->evidence != EVIDENCE_CANDIDATES
                                   ? finding->cause
                                   : arena_printf(context->arena, "possibly %s", finding->cause);
            cells[interner_add(&names, span_of(name)) % COUNT_OF(cells)] += GREATER(finding->cell_count, 1);
        }
    }
    const char *text = "";
    size_t count = LESSER(interner_count(&names), COUNT_OF(cells));
    for (size_t shown = 0; shown < count && shown < CAUSES_SHOWN; shown++) {
        uint32_t most = 0;
        for (uint32_t i = 1; i < count; i++) {
            most = cells[i] > cells[most] ? i : most;
        }
        text = count == 1 ? arena_text(context->arena, interner_key(&names, most))
                          : arena_printf(context->arena, "%s%s%s (%lld)", text, shown > 0 ? ", " : "",
                                         interner_key(&names, most).data, (long long)cells[most]);
        cells[most] = 0;
    }
    interner_free(&names);
    return count > CAUSES_SHOWN ? arena_printf(context->arena, "%s and more", text) : text;
}

static bool judge_side(struct check_context *context, enum side side, const char *check)
{
    const struct analysis *analysis = context->analysis;
    struct side_counts counts = count_side(context, side);
    const char *whose = side == SIDE_RESULTS ? "" : "baseline ";
    const char *reference = analysis->lacks_events     ? "baseline"
                            : cells_are_rows(analysis) ? "expected rows"
                                                       : "expected figures";
    const char *noun = cells_are_rows(analysis) ? "row" : "cell";
    int64_t sample_ppm = facts_integer(analysis->facts, META_SAMPLE, 0);
    const char *sample =
        sample_ppm > 0 ? arena_printf(context->arena, " (a sample: %g%% of groups)", (double)sample_ppm / 1e4)
                       : "";
    if (counts.comparisons == 0) {
        return side == SIDE_BASELINE ||
               check_conclude(context, VERDICT_NOT_OBSERVED, "the pipeline's results were not read");
    }
    size_t failures = findings_count(context->findings, check, SEVERITY_FAIL);
    if (failures > 0 && counts.wrong == 0) {
        return check_conclude(context, VERDICT_FAIL, "%zu %srow%s cannot be read", failures, whose,
                              text_plural((int64_t)failures));
    }
    if (failures > 0) {
        return check_conclude(context, VERDICT_FAIL, "%lld of %lld %s%ss differ from the %s%s: %s",
                              counts.wrong, counts.compared, whose, noun, reference, sample,
                              list_causes(context, check));
    }
    if (analysis->unfinished != NULL || counts.doubt != NULL) {
        return check_conclude(context, VERDICT_INCONCLUSIVE, "%s",
                              analysis->unfinished != NULL ? analysis->unfinished : counts.doubt);
    }
    if (counts.compared == 0) {
        return facts_integer(analysis->facts, META_CONTINUES, 0) != 0
                   ? check_conclude(context, VERDICT_PASS, "no window has closed since the last pass")
                   : check_conclude(context, VERDICT_INCONCLUSIVE, "no window has closed yet");
    }
    if (counts.wrong > 0) {
        return check_conclude(context, VERDICT_PASS, "%lld %ss meet the contract%s; %s", counts.compared,
                              noun, sample, loss_describe(analysis, context->arena));
    }
    return check_conclude(context, VERDICT_PASS, "%lld %s%s%s equal%s the %s%s", counts.compared, whose, noun,
                          text_plural(counts.compared), counts.compared == 1 ? "s" : "", reference, sample);
}

static bool judge_parity(struct check_context *context)
{
    return judge_side(context, SIDE_RESULTS, "parity");
}

static bool judge_baseline(struct check_context *context)
{
    struct side_counts stream = count_side(context, SIDE_RESULTS);
    (void)judge_side(context, SIDE_BASELINE, "baseline");
    struct check_outcome baseline = context->outcome;
    if (baseline.verdict == VERDICT_IRRELEVANT || baseline.verdict == VERDICT_INCONCLUSIVE ||
        stream.compared == 0) {
        return true;
    }
    static const char *const sides[2][2] = {{"the stream matches the events too",
                                             "the stream differs from the events; the baseline matches them"},
                                            {"the baseline differs from the events; the stream matches them",
                                             "the stream differs from the events too"}};
    return check_conclude(context, baseline.verdict, "%s; %s", baseline.summary,
                          sides[baseline.verdict == VERDICT_FAIL][stream.wrong > 0]);
}

const struct check check_parity = {"parity", judge_parity, SIDE_RESULTS, .compares_figures = true};
const struct check check_baseline = {"baseline", judge_baseline, SIDE_BASELINE, .compares_figures = true};
