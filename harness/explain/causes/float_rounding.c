#include "explain/moved_events.h"

static bool explain_metric(struct explainer *explainer, struct error *error)
{
    (void)error;
    struct comparison *comparison = explainer->comparison;
    const struct metric *metric = comparison->metric;
    struct finding finding = comparison_finding(comparison);
    struct buffer example = {0};
    for (uint32_t cell = 0; cell < comparison->cells.count; cell++) {
        struct compared_cell *compared = &comparison->cells.items[cell];
        const struct total *totals = cell_table_totals(&comparison->expected, cell);
        if (!cell_awaits_cause(compared) || compared->repeated || compared->current == NULL ||
            totals_compare(totals, metric, compared->current->values) != DIFFERS_BY_ROUNDING) {
            continue;
        }
        compared->explained = true;
        finding.cell_count++;
        for (size_t i = 0; example.length == 0 && i < metric->measure_count; i++) {
            if (total_compare(&totals[i], &metric->measures[i], compared->current->values[i]) ==
                DIFFERS_BY_ROUNDING) {
                buffer_printf(&example, "the figures differ only as sums of binary floats do: %s is ",
                              metric->measures[i].name);
                decimal_write(&example, compared->current->values[i]);
                buffer_add_text(&example, " for ");
                decimal_write(&example, measure_figure(&metric->measures[i], &totals[i]));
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

/* From 2^23 up, every 32-bit float is a whole number. */
static bool could_be_float(struct decimal figure)
{
    return decimal_trim(figure).scale <= 0 || decimal_approximate(decimal_abs(figure)) < 0x1p23L;
}

/* Single precision is off by whole cents, so nearness proves nothing: the very same sum must come out. */
static bool is_single_precision(const struct comparison *comparison, uint32_t cell)
{
    const struct compared_cell *compared = &comparison->cells.items[cell];
    for (size_t i = 0; i < comparison->metric->measure_count; i++) {
        const struct measure *measure = &comparison->metric->measures[i];
        struct decimal published = compared->current->values[i];
        /* The amounts may be floats too, or only their sum. */
        float sum = 0;
        float sum_of_doubles = 0;
        for (uint32_t j = 0; j < compared->record_count; j++) {
            const struct cell_record *record = &compared->records[j];
            double amount =
                (record->roles & ROLE_COUNTED) != 0 ? (double)figure_or_zero(record->values[i]) : 0;
            sum += (float)amount;
            sum_of_doubles = (float)((double)sum_of_doubles + amount);
        }
        sum = (float)figure_or_zero(published) == sum_of_doubles ? sum_of_doubles : sum;
        const struct total *total = &cell_table_totals(&comparison->expected, cell)[i];
        /* A figure that is the exact one but for a digit or two may be the same float, and yet no rounding.
         */
        bool same_float =
            measure->kind == MEASURE_SUM && !decimal_is_null(published) && could_be_float(published) &&
            (float)decimal_approximate(published) == sum &&
            (published.scale > total->value.scale || sum != (float)decimal_approximate(total->value));
        if (!same_float && total_compare(total, measure, published) == DIFFERS) {
            return false;
        }
    }
    return true;
}

static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    struct comparison *comparison = explainer->comparison;
    struct finding finding = comparison_finding(comparison);
    int64_t misses = 0; /* Figures that are rounded in another way fit now and then. */
    for (uint32_t cell = 0; cell < comparison->cells.count; cell++) {
        struct compared_cell *compared = &comparison->cells.items[cell];
        if (cell_awaits_cause(compared) && !compared->repeated && compared->current != NULL &&
            compared->records != NULL) {
            compared->explained = is_single_precision(comparison, cell);
            finding.cell_count += compared->explained;
            misses += !compared->explained && cell_difference_of(comparison, cell).count == 0;
        }
    }
    if (finding.cell_count > 0) {
        finding.evidence = finding.cell_count >= GREATER(3, misses) ? EVIDENCE_EXACT : EVIDENCE_CANDIDATES;
        finding.detail = "the figures are what adding the events in 32-bit floats gives";
        (void)cause_report(&cause_float_rounding, comparison->analysis, finding);
    }
    return true;
}

const struct cause cause_float_rounding = {
    .name = "float_rounding",
    .title = "amounts were added with rounding errors",
    .summary = "decimals were added as binary floats",
    .remedy = "Sum money as a decimal type or in whole cents, or declare a tolerance for the measure.",
    .explain_metric = explain_metric,
    .explain_together = explain_together,
};
