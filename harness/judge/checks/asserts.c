/* A metric's `asserts`, on the current row of each judged cell. As in SQL's CHECK, a null breaks none. */
#include "base/text.h"
#include "compare/cell_view.h"
#include "explain/cause.h"
#include "judge/check.h"

static bool holds(const struct assertion *assertion, const struct decimal *values)
{
    struct decimal left;
    struct decimal right;
    if (!expression_evaluate(&assertion->left, values, &left) ||
        !expression_evaluate(&assertion->right, values, &right)) {
        return false;
    }
    if (decimal_is_null(left) || decimal_is_null(right)) {
        return true;
    }
    int order = decimal_compare(left, right);
    return order < 0 ? assertion->when_less : order > 0 ? assertion->when_greater : assertion->when_equal;
}

/* Edge cases are valid by the fields' hints, yet may break a rule that real events keep. */
static bool has_edge_cases(const struct facts *facts)
{
    bool found = false;
    for (size_t i = 0; i < facts->faults.count; i++) {
        found |= fault_fact_has(&facts->faults.items[i], FAULT_SENDS_EDGE_CASES);
    }
    return found;
}

/* Returns how many rows were tested. */
static long long test_rows(struct check_context *context, const struct comparison *comparison)
{
    const struct metric *metric = comparison->metric;
    bool excuses_events = has_edge_cases(context->analysis->facts);
    long long rows = 0;
    for (uint32_t cell = 0; metric->assert_count > 0 && cell < cell_count(comparison); cell++) {
        struct cell_view view = cell_at(comparison, cell);
        if (view.published == NULL || !view.is_judged) {
            continue;
        }
        struct decimal figures[MEASURES_MAX];
        const struct decimal *expected = excuses_events ? cell_expected(&view, figures) : NULL;
        rows++;
        for (size_t i = 0; i < metric->assert_count; i++) {
            if (!holds(&metric->asserts[i], view.published) &&
                (expected == NULL || holds(&metric->asserts[i], expected))) {
                struct finding finding = comparison_cell_finding(comparison, cell);
                finding.check = "asserts";
                finding.cause = cause_assert_failed.name;
                finding.remedy = "If parity passes, the events themselves are wrong: look upstream. "
                                 "Otherwise fix the parity finding first.";
                finding.detail =
                    arena_printf(context->arena, "the row breaks the rule %s", metric->asserts[i].text);
                findings_add(context->findings, finding);
            }
        }
    }
    return rows;
}

static bool judge(struct check_context *context)
{
    const struct analysis *analysis = context->analysis;
    long long rows = 0;
    bool asked = false;
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        asked |= analysis->contract->metrics[i].assert_count > 0;
    }
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        rows += analysis->comparisons.items[i]->side == SIDE_RESULTS
                    ? test_rows(context, analysis->comparisons.items[i])
                    : 0;
    }
    long long broken = (long long)findings_count(context->findings, "asserts", SEVERITY_FAIL);
    if (broken > 0) {
        return check_conclude(context, VERDICT_FAIL,
                              "the contract's asserts were broken %lld time%s in %lld row%s", broken,
                              text_plural(broken), rows, text_plural(rows));
    }
    return !asked || (rows == 0 ? check_conclude(context, VERDICT_NOT_OBSERVED, "no row was judged")
                                : check_conclude(context, VERDICT_PASS, "the asserts hold in %lld row%s",
                                                 rows, text_plural(rows)));
}

const struct check check_asserts = {"asserts", judge};
