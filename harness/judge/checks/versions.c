/* Rows that were rebuilt together must carry one correction version, or a reader sees half a restatement.
 * That fails in a range that the pipeline file says was rebuilt, and warns within any one window. */
#include "compare/cell_view.h"
#include "explain/cause.h"
#include "judge/check.h"

struct version_range {
    struct decimal least, greatest;
    int64_t rows;
};

static void add_version(struct version_range *versions, struct decimal version)
{
    versions->least =
        versions->rows == 0 || decimal_compare(version, versions->least) < 0 ? version : versions->least;
    versions->greatest = versions->rows == 0 || decimal_compare(version, versions->greatest) > 0
                             ? version
                             : versions->greatest;
    versions->rows++;
}

static void report_mixed(struct check_context *context, const struct comparison *comparison,
                         const struct version_range *versions, struct time_range range,
                         enum severity severity)
{
    struct arena *arena = context->arena;
    if (versions->rows == 0 || decimal_compare(versions->least, versions->greatest) == 0) {
        return;
    }
    struct buffer text = {0};
    buffer_printf(&text, "the rows from %s to %s have versions ", calendar_text(arena, range.since_ms),
                  calendar_text(arena, range.until_ms));
    decimal_write(&text, versions->least);
    buffer_add_text(&text, " to ");
    decimal_write(&text, versions->greatest);
    struct finding finding = comparison_finding(comparison);
    finding.check = "versions";
    finding.cause = cause_mixed_versions.name;
    finding.remedy = "Swap a rebuilt range in whole, in one transaction. If each cell numbers its own "
                     "corrections, say so: version: {field: NAME, per: cell}.";
    finding.severity = severity;
    finding.cell.window = (struct window){range.since_ms, range.until_ms};
    finding.cell_count = versions->rows;
    finding.detail = arena_text(arena, buffer_span(&text));
    findings_add(context->findings, finding);
    buffer_free(&text);
}

static const struct published_row *judged_row(const struct comparison *comparison, uint32_t cell)
{
    struct cell_view view = cell_at(comparison, cell);
    return view.is_judged ? view.current : NULL;
}

/* Returns how many rows were judged. */
static int64_t test_windows(struct check_context *context, const struct comparison *comparison)
{
    uint32_t *order = cell_order(comparison);
    int64_t rows = 0;
    struct version_range versions = {0};
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct window window = cell_at(comparison, order[i]).key.window;
        if (judged_row(comparison, order[i]) != NULL) {
            add_version(&versions, judged_row(comparison, order[i])->version);
        }
        if (i + 1 == cell_count(comparison) ||
            cell_at(comparison, order[i + 1]).key.window.start_ms != window.start_ms) {
            report_mixed(context, comparison, &versions, (struct time_range){window.start_ms, window.end_ms},
                         SEVERITY_WARN);
            rows += versions.rows;
            versions = (struct version_range){0};
        }
    }
    free(order);
    return rows;
}

/* Returns how many rows the range holds. */
static int64_t test_range(struct check_context *context, const struct comparison *comparison,
                          struct time_range range)
{
    struct version_range versions = {0};
    for (uint32_t cell = 0; cell < cell_count(comparison); cell++) {
        int64_t start_ms = cell_at(comparison, cell).key.window.start_ms;
        if (judged_row(comparison, cell) != NULL && start_ms >= range.since_ms && start_ms < range.until_ms) {
            add_version(&versions, judged_row(comparison, cell)->version);
        }
    }
    report_mixed(context, comparison, &versions, range, SEVERITY_FAIL);
    return versions.rows;
}

static bool judge(struct check_context *context)
{
    const struct analysis *analysis = context->analysis;
    bool asked = false;
    int64_t rows = 0;
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        const struct layout *layout = comparison->layout;
        bool by_window = layout->version_path != NULL && layout->version_scope == VERSION_PER_WINDOW &&
                         grid_has_windows(&comparison->metric->grid);
        asked |= by_window || layout->rebuilt_count > 0;
        for (size_t j = 0; j < layout->rebuilt_count; j++) {
            rows += test_range(context, comparison, layout->rebuilt[j]);
        }
        rows += by_window ? test_windows(context, comparison) : 0;
    }
    size_t mixed_windows = findings_count(context->findings, "versions", SEVERITY_WARN);
    if (findings_count(context->findings, "versions", SEVERITY_FAIL) > 0) {
        return check_conclude(context, VERDICT_FAIL,
                              "a rebuilt range holds rows of several versions: mixed_versions");
    }
    if (rows == 0) {
        return !asked || check_conclude(context, VERDICT_NOT_OBSERVED, "no row with a version was judged");
    }
    return mixed_windows > 0
               ? check_conclude(context, VERDICT_PASS,
                                "versions are mixed in %zu windows, none of them declared as rebuilt",
                                mixed_windows)
               : check_conclude(context, VERDICT_PASS, "no window or rebuilt range mixes versions");
}

const struct check check_versions = {"versions", judge};
