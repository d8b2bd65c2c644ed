/* While a partition is paused, a window may be provisional or stale, but never a confirmed zero. This judges
 * what readers saw at the time, even if it was corrected later. */
#include "base/text.h"
#include "compare/cell_view.h"
#include "explain/cause.h"
#include "judge/check.h"

extern const struct cause cause_false_zero;

static const struct fault_fact *pause_at(const struct comparison *comparison, int64_t seen_ms)
{
    const struct facts *facts = comparison->analysis->facts;
    const struct contract *contract = comparison->analysis->contract;
    for (size_t i = 0; i < facts->faults.count; i++) {
        const struct fault_fact *fault = &facts->faults.items[i];
        bool is_read = (uint64_t)fault->input < contract->input_count &&
                       metric_reads(comparison->metric, &contract->inputs[fault->input]);
        if (is_read && fault->pauses != 0 && fault->began_ms != 0 && seen_ms >= fault->began_ms &&
            (fault->ended_ms == 0 || seen_ms <= fault->ended_ms)) {
            return fault;
        }
    }
    return NULL;
}

/* A running update may rightly be zero so far, if its first events add nothing to any measure. */
static bool is_confirmed(const struct comparison *comparison, const struct published_row *row)
{
    bool counts_every_event = false;
    for (size_t i = 0; i < comparison->metric->measure_count; i++) {
        const struct measure *measure = &comparison->metric->measures[i];
        counts_every_event |=
            measure->kind == MEASURE_COUNT && measure->field == FIELD_NONE && measure->where.count == 0;
    }
    return row->status == STATUS_FINAL || (row->status == STATUS_UNSTATED &&
                                           (counts_every_event || comparison->layout->mode == MODE_APPEND));
}

/* Returns how many of the cell's rows were seen during a pause. */
static int64_t judge_cell(struct check_context *context, const struct comparison *comparison, uint32_t cell)
{
    const struct analysis *analysis = context->analysis;
    const struct published_row *zero = NULL;
    int64_t seen = 0;
    for (const struct published_row *row = cell_at(comparison, cell).newest; row != NULL;
         row = row->earlier) {
        if (row->values != NULL && pause_at(comparison, row->seen_ms) != NULL) {
            seen++;
            zero = comparison_is_zero(comparison->metric, row->values) && is_confirmed(comparison, row)
                       ? row
                       : zero;
        }
    }
    if (zero == NULL || cell_at(comparison, cell).state == CELL_LEFT_OUT) {
        return seen;
    }
    struct finding finding = comparison_cell_finding(comparison, cell);
    if (finding.expected != NULL && !comparison_is_zero(comparison->metric, finding.expected)) {
        const struct fault_fact *pause = pause_at(comparison, zero->seen_ms);
        finding.check = "false_zero";
        finding.observed = zero->values;
        finding.evidence = EVIDENCE_EXACT;
        finding.detail =
            arena_printf(context->arena, "a confirmed zero was published while partition %s%lld was paused%s",
                         analysis->contract->inputs[pause->input].prefix, (long long)pause->partition,
                         cell_at(comparison, cell).state == CELL_RIGHT ? ", and corrected later" : "");
        finding.cause = cause_false_zero.name;
        finding.remedy = cause_false_zero.remedy;
        findings_add(context->findings, finding);
    }
    return seen;
}

static bool judge(struct check_context *context)
{
    const struct analysis *analysis = context->analysis;
    long long seen = 0;
    if (!analysis->is_drill) {
        return true;
    }
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        for (uint32_t cell = 0; comparison->side == SIDE_RESULTS && cell < cell_count(comparison); cell++) {
            seen += judge_cell(context, comparison, cell);
        }
    }
    long long zeros = (long long)findings_count(context->findings, "false_zero", SEVERITY_FAIL);
    if (zeros > 0) {
        return check_conclude(context, VERDICT_FAIL,
                              "%lld cell%s with events read as a confirmed zero during a pause: false_zero",
                              zeros, text_plural(zeros));
    }
    return seen == 0 ? check_conclude(context, VERDICT_NOT_OBSERVED, "no result was seen during a pause")
                     : check_conclude(context, VERDICT_PASS,
                                      "none of %lld row%s seen during a pause was a false zero", seen,
                                      text_plural(seen));
}

/* To publish nothing during a pause is one way to publish no false zero. */
const struct check check_false_zero = {"false_zero", judge, .passes_on_silence = true};
