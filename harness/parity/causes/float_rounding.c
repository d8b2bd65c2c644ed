#include "parity/cause.h"

extern const struct cause cause_float_rounding;

static bool explain_metric(struct inquest *inquest, struct error *error)
{
    (void)error;
    struct comparison *comparison = inquest->comparison;
    const struct metric *metric = comparison->metric;
    struct finding finding = comparison_finding(comparison);
    struct buffer example = {0};
    for (uint32_t cell = 0; cell < comparison->standings.count; cell++) {
        struct standing *standing = &comparison->standings.items[cell];
        const struct total *totals = sheet_totals(&comparison->sheet, cell);
        if (standing->state != CELL_WRONG || standing->explained || standing->repeated ||
            standing->current == NULL ||
            totals_compare(totals, metric, standing->current->values) != DIFFERS_BY_ROUNDING) {
            continue;
        }
        standing->explained = true;
        finding.cell_count++;
        for (size_t i = 0; example.length == 0 && i < metric->measure_count; i++) {
            if (total_compare(&totals[i], &metric->measures[i], standing->current->values[i]) ==
                DIFFERS_BY_ROUNDING) {
                buffer_printf(&example, "the figures differ only as sums of binary floats do: %s is ",
                              metric->measures[i].name);
                decimal_write(&example, standing->current->values[i]);
                buffer_add_text(&example, " for ");
                decimal_write(&example, total_figure(&totals[i], metric->measures[i].kind));
            }
        }
    }
    if (finding.cell_count > 0) {
        finding.evidence = EVIDENCE_EXACT;
        finding.detail = arena_text(&comparison->analysis->arena, buffer_span(&example));
        (void)cause_report(&cause_float_rounding, comparison->analysis, finding);
    }
    buffer_free(&example);
    return true;
}

const struct cause cause_float_rounding = {
    .name = "float_rounding",
    .summary = "decimals were added as binary floats",
    .remedy = "Sum money as a decimal type or in whole cents, or declare a tolerance for the measure.",
    .explain_metric = explain_metric,
};
