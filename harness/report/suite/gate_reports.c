/* The gate's JUnit file and Markdown summary, with one entry for each scenario. */
#include "base/calendar.h"
#include "report/suite/run_list.h"
#include "report/text/escape.h"

static void count_verdicts(const struct run_list *list, size_t counts[RUN_VERDICT_COUNT])
{
    for (size_t i = 0; i < list->runs.count; i++) {
        counts[list->runs.items[i].verdict]++;
    }
}

static void open_case(struct buffer *out, const char *name, int64_t elapsed_ms)
{
    escape_markup_between(out, "    <testcase classname=\"paritydrill.gate\" name=\"", name, "\"");
    buffer_printf(out, " time=\"%.3f\">\n      ", (double)elapsed_ms / SECOND_MS);
}

static void write_run_case(struct buffer *out, const struct run_outline *run)
{
    const char *element = run->verdict == RUN_VERDICT_PASS   ? "system-out"
                          : run->verdict == RUN_VERDICT_FAIL ? "failure"
                                                             : "error";
    open_case(out, run->name, run->elapsed_ms);
    buffer_printf(out, "<%s", element);
    if (run->verdict != RUN_VERDICT_PASS) {
        buffer_printf(out, " type=\"%s\"", run_verdict_names[run->verdict]);
        escape_markup_between(out, " message=\"", run->summary, "\"");
    }
    buffer_add_char(out, '>');
    for (struct span rest = span_of(run->details != NULL ? run->details : run->summary); rest.length > 0;) {
        escape_markup(out, span_split(&rest, '\n'), SENTENCE_BYTES_SHOWN);
        buffer_add_char(out, '\n');
    }
    escape_markup_between(out, "  report  ", run->folder, "/report.html\n");
    buffer_printf(out, "</%s>\n    </testcase>\n", element);
}

void report_gate_junit(struct buffer *out, const struct run_list *list, const char *shortfall)
{
    size_t counts[RUN_VERDICT_COUNT] = {[RUN_VERDICT_ERROR] = shortfall != NULL};
    int64_t elapsed_ms = 0;
    struct buffer cases = {0};
    count_verdicts(list, counts);
    for (size_t i = 0; i < list->runs.count; i++) {
        write_run_case(&cases, &list->runs.items[i]);
        elapsed_ms += list->runs.items[i].elapsed_ms;
    }
    if (shortfall != NULL) {
        write_run_case(
            &cases, &(struct run_outline){"gate", .verdict = RUN_VERDICT_INCONCLUSIVE, .summary = shortfall});
    }
    for (size_t i = 0; i < list->skipped.count; i++) {
        open_case(&cases, list->skipped.items[i].name, 0);
        escape_markup_between(&cases, "<skipped message=\"", list->skipped.items[i].reason,
                              "\"/>\n    </testcase>\n");
    }
    struct arena arena = {0};
    const char *totals = arena_printf(
        &arena,
        "name=\"paritydrill\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\"",
        list->runs.count + list->skipped.count + (shortfall != NULL), counts[RUN_VERDICT_FAIL],
        counts[RUN_VERDICT_ERROR] + counts[RUN_VERDICT_INCONCLUSIVE], list->skipped.count,
        (double)elapsed_ms / SECOND_MS);
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n  <testsuite %s>\n%s  "
                  "</testsuite>\n</testsuites>\n",
                  totals, totals, buffer_text(&cases));
    buffer_free(&cases);
    arena_free(&arena);
}

static void write_table_row(struct buffer *out, const char *result, const char *name, const char *summary)
{
    buffer_printf(out, "| %s | ", result);
    escape_markdown(out, span_of(name), NAME_BYTES_SHOWN, true);
    buffer_add_text(out, " | ");
    escape_markdown(out, span_of(summary), SENTENCE_BYTES_SHOWN, true);
    buffer_add_text(out, " |\n");
}

void report_gate_markdown(struct buffer *out, const struct run_list *list, const char *shortfall)
{
    size_t counts[RUN_VERDICT_COUNT] = {0};
    count_verdicts(list, counts);
    size_t passed = counts[RUN_VERDICT_PASS];
    buffer_printf(out, "### The gate %s: %zu of %zu runs passed\n\n",
                  passed == list->runs.count && shortfall == NULL ? "passed"
                  : counts[RUN_VERDICT_FAIL] > 0                  ? "failed"
                                                                  : "did not pass",
                  passed, list->runs.count);
    buffer_add_text(out, "| Result | Scenario | Summary |\n|---|---|---|\n");
    if (shortfall != NULL) {
        write_table_row(out, run_verdict_names[RUN_VERDICT_INCONCLUSIVE], "", shortfall);
    }
    for (enum run_verdict verdict = 0; verdict < RUN_VERDICT_COUNT; verdict++) {
        for (size_t i = 0; i < list->runs.count; i++) {
            const struct run_outline *run = &list->runs.items[i];
            if (run->verdict == verdict) {
                write_table_row(out, run_verdict_names[verdict], run->name, run->summary);
            }
        }
    }
    for (size_t i = 0; i < list->skipped.count; i++) {
        write_table_row(out, "skipped", list->skipped.items[i].name, list->skipped.items[i].reason);
    }
}
