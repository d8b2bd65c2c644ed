#include "explain/analyse.h"

#include "compare/coverage/coverage.h"
#include "explain/explain.h"
#include "explain/rows/explain_rows.h"

static bool compare_side(struct analysis *analysis, enum side side, struct error *error)
{
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        struct comparison *comparison = comparison_new(analysis, i, side);
        if (comparison == NULL) {
            continue;
        }
        LIST_PUSH(analysis->comparisons, comparison);
        if (comparison->metric->query != NULL) {
            if (!row_comparison_run(comparison, error) || !explain_rows(comparison->rows, error)) {
                return false;
            }
            continue;
        }
        if (!comparison_run(comparison, error)) {
            return false;
        }
        if (analysis->lacks_events) {
            not_examined_report(comparison);
        } else if (!explain_comparison(comparison, error) || !pager_check(analysis->pager, error)) {
            return false;
        }
        coverage_finish(comparison);
    }
    return true;
}

bool analyse_packet(struct analysis **out, struct packet *packet, const struct setup *setup,
                    struct ledger *ledger, struct error *error)
{
    struct analysis *analysis = NULL;
    if (!analysis_read_input(&analysis, packet, setup, ledger, error) ||
        !compare_side(analysis, SIDE_RESULTS, error) ||
        (!analysis->lacks_events && !compare_side(analysis, SIDE_BASELINE, error))) {
        analysis_free(analysis);
        return false;
    }
    *out = analysis;
    return true;
}
