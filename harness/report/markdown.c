/* A summary for a pull request or a CI job's page. */
#include "base/text.h"
#include "compare/cell_noun.h"
#include "report/command_lines.h"
#include "report/report.h"
#include "report/row_counts.h"
#include "report/run_summary.h"
#include "report/text/cell.h"
#include "report/text/escape.h"
#include "report/worst_first.h"

enum {
    /* No list grows past this, so that the whole stays within the 65,536 characters of a GitHub comment. */
    LISTS_BYTES_MAX = 24000,
    TEXT_BYTES_SHOWN = 500,
    TOTALS_SHOWN = 12,
    BUGS_SHOWN = 8,
    CELLS_SHOWN = 3,
    IDS_SHOWN = 5
};

static void add_text(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_add_text(out, before);
    escape_markdown(out, span_of(text), TEXT_BYTES_SHOWN, false);
    buffer_add_text(out, after);
}

static void add_column(struct buffer *out, const char *text)
{
    buffer_add_char(out, ' ');
    escape_markdown(out, span_of(text), TEXT_BYTES_SHOWN, true);
    buffer_add_text(out, " |");
}

static void add_metric(struct buffer *out, const struct comparison *comparison, struct arena *arena)
{
    add_column(out, arena_printf(arena, "%s%s", comparison->metric->name,
                                 comparison->side == SIDE_BASELINE ? " (baseline)" : ""));
}

static void write_totals(struct buffer *out, const struct judgement *judgement, struct arena *arena)
{
    size_t rows = judgement->totals.count;
    if (rows > 0) {
        buffer_add_text(
            out, "\n| Metric | Measure | Should be | Published | Difference |\n|---|---|--:|--:|--:|\n");
    }
    for (size_t i = 0; i < rows && i < TOTALS_SHOWN; i++) {
        const struct measure_total *item = &judgement->totals.items[i];
        struct decimal difference = grand_total_difference(&item->total);
        const char *share = run_summary_share(arena, &item->total);
        buffer_add_char(out, '|');
        add_metric(out, item->comparison, arena);
        add_column(out, item->measure->name);
        buffer_printf(out, " %s | %s | %s%s%s |\n", run_summary_figure(arena, item->total.expected),
                      run_summary_figure(arena, item->total.published), difference.units > 0 ? "+" : "",
                      run_summary_figure(arena, difference),
                      share[0] != '\0' ? arena_printf(arena, " (%s)", share) : "");
    }
    if (rows > TOTALS_SHOWN) {
        buffer_printf(out, "\nThe report has %zu more totals.\n", rows - TOTALS_SHOWN);
    }
}

static void write_row_counts(struct buffer *out, const struct analysis *analysis, struct arena *arena)
{
    for (size_t i = 0, shown = 0; i < analysis->comparisons.count && shown < TOTALS_SHOWN; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        if (comparison->rows == NULL) {
            continue;
        }
        struct row_counts counts = row_counts_of(comparison);
        buffer_add_text(
            out, shown++ == 0
                     ? "\n| Metric | Expected rows | Published rows | Difference |\n|---|--:|--:|---|\n|"
                     : "|");
        add_metric(out, comparison, arena);
        buffer_printf(out, " %s | %s | %s |\n", run_summary_count(arena, counts.expected),
                      run_summary_count(arena, counts.published), row_counts_difference(arena, counts));
    }
}

static void write_bug(struct buffer *out, const struct bug *bug, struct arena *arena)
{
    const struct finding *first = bug->findings;
    buffer_printf(out, "- **`%s`** (%s)", first->cause, severity_names[first->severity]);
    if (bug->cells > 0) {
        buffer_printf(out, " in %lld %s%s", (long long)bug->cells, cell_noun(first->metric),
                      text_plural(bug->cells));
    }
    if (first->metric != NULL) {
        add_text(out, check_named(first->check)->side == SIDE_BASELINE ? " of the baseline for " : " of ",
                 first->metric->name, "");
    }
    add_text(out, ": ", run_summary_bug_title(arena, bug), "\n");
    struct buffer line = {0};
    const struct finding *worst[CELLS_SHOWN];
    size_t shown = bug_list_worst(bug, worst, CELLS_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        const struct finding *finding = worst[i];
        line.length = 0;
        if (finding->cell.group.data != NULL) {
            cell_finding_text(&line, finding);
        } else {
            struct span detail = span_of(finding->detail);
            buffer_add_text(&line, "detail: ");
            text_add_printable(&line, span_split(&detail, '\n'));
        }
        add_text(out, "  - ", buffer_text(&line), "\n");
        line.length = 0;
        cell_ids_text(&line, finding, IDS_SHOWN);
        if (line.length > 0) {
            add_text(out, "    - ", buffer_text(&line), "\n");
        }
    }
    if (bug->count > CELLS_SHOWN) {
        buffer_printf(out, "  - and %zu more\n", bug->count - CELLS_SHOWN);
    }
    buffer_free(&line);
}

void report_markdown(struct buffer *out, const struct judgement *judgement)
{
    static const char *const headlines[] = {"Failed", "Inconclusive", "Passed"};
    size_t start = out->length;
    struct arena arena = {0};
    struct run_summary summary = run_summary_of(&arena, judgement);
    buffer_printf(out, "### %s", headlines[judgement->overall.verdict]);
    add_text(out, ": ", judgement->name, "\n\n");
    add_text(out, "**", summary.headline, ".** ");
    add_text(out, "", summary.cause, "\n\n");
    add_text(out, "- **Owner:** ", summary.owner != NULL ? summary.owner : "the contract names none", "\n");
    add_text(out, "- **Next step:** ", summary.next_step, "\n");
    /* Totals that agree would look like a pass. */
    if (judgement->overall.verdict != VERDICT_INCONCLUSIVE) {
        write_totals(out, judgement, &arena);
        write_row_counts(out, judgement->analysis, &arena);
    }
    buffer_add_text(out, judgement->bugs.count > 0 ? "\n#### Findings\n\n" : "");
    const struct bug *bugs = bugs_by_worst_cell(judgement, &arena);
    size_t shown = 0;
    for (; shown < judgement->bugs.count && shown < BUGS_SHOWN && out->length - start < LISTS_BYTES_MAX;
         shown++) {
        write_bug(out, &bugs[shown], &arena);
    }
    if (shown < judgement->bugs.count) {
        buffer_printf(out, "- and %zu more in the report\n", judgement->bugs.count - shown);
    }
    buffer_add_text(out, "\n| Check | Verdict | Summary |\n|---|---|---|\n");
    for (size_t i = 0; i < judgement->results.count; i++) {
        const struct check_result *result = &judgement->results.items[i];
        const char *stress = result->outcome.verdict < VERDICT_PASS ? "**" : "";
        buffer_printf(out, "| `%s` | %s%s%s |", result->name, stress, verdict_names[result->outcome.verdict],
                      stress);
        add_column(out, result->outcome.summary);
        buffer_add_char(out, '\n');
    }
    buffer_printf(out, "\n%lld events read. %s: %lld compared, %lld mismatched, %lld open, %lld partial.\n",
                  (long long)judgement->analysis->ledger->input_count,
                  cells_are_rows(judgement->analysis) ? "Rows" : "Cells",
                  (long long)judgement->cells[CELL_RIGHT] + judgement->cells[CELL_WRONG],
                  (long long)judgement->cells[CELL_WRONG], (long long)judgement->cells[CELL_OPEN],
                  (long long)judgement->cells[CELL_PARTIAL]);
    struct replay_line replay = command_line_for_replay(&arena, judgement);
    if (replay.command != NULL) {
        /* One line cannot close the fence, since it begins with our own word. */
        buffer_add_text(out, "\n```sh\n");
        escape_plain(out, span_of(replay.command), SENTENCE_BYTES_SHOWN);
        buffer_printf(out, "%s%s\n```\n", replay.note != NULL ? "\n# " : "",
                      replay.note != NULL ? replay.note : "");
    }
    arena_free(&arena);
}
