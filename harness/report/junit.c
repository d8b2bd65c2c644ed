/* A test case for each check. A failure is a <failure>, an inconclusive check an <error>, and one that was
 * not observed or checked is <skipped>. The suite is red exactly when the exit code is not 0. */
#include "report/command_lines.h"
#include "report/report.h"
#include "report/run_summary.h"
#include "report/text/cell.h"
#include "report/text/escape.h"
#include "report/worst_first.h"

enum {
    BUGS_SHOWN = 20,
    CELLS_SHOWN = 10,
    IDS_SHOWN = 10
};

enum junit_element {
    JUNIT_FAILURE,
    JUNIT_ERROR,
    JUNIT_SUCCESS,
    JUNIT_SKIPPED,
    JUNIT_COUNT
};

struct junit_suite {
    const struct judgement *judgement;
    struct run_summary summary;
    struct arena arena;
    struct buffer cases;
    size_t counts[JUNIT_COUNT];
};

static void write_finding(struct buffer *out, const struct finding *finding)
{
    struct buffer line = {0};
    if (finding->cell.group.data != NULL) {
        cell_finding_text(&line, finding);
        escape_markup_between(out, "  ", buffer_text(&line), "\n");
    }
    for (struct span rest = span_of(finding->detail); rest.length > 0;) {
        buffer_add_text(out, "    ");
        escape_markup(out, span_split(&rest, '\n'), SENTENCE_BYTES_SHOWN);
        buffer_add_char(out, '\n');
    }
    line.length = 0;
    cell_ids_text(&line, finding, IDS_SHOWN);
    if (line.length > 0) {
        escape_markup_between(out, "    ", buffer_text(&line), "\n");
    }
    buffer_free(&line);
}

static void write_body(struct junit_suite *suite, const char *check)
{
    struct buffer *out = &suite->cases;
    struct run_summary *summary = &suite->summary;
    escape_markup_between(out, "", summary->headline, ".\n");
    escape_markup_between(out, "", summary->cause, "\n");
    escape_markup_between(out, "Owner: ", summary->owner, "\n");
    escape_markup_between(out, "Next step: ", summary->next_step, "\n");
    const struct bug *bugs = bugs_by_worst_cell(suite->judgement, &suite->arena);
    for (size_t i = 0, shown = 0; i < suite->judgement->bugs.count && shown < BUGS_SHOWN; i++) {
        const struct bug *bug = &bugs[i];
        const struct finding *first = bug->findings;
        if (strcmp(first->check, check) != 0) {
            continue;
        }
        shown++;
        buffer_printf(out, "\n%s (%s)", first->cause, severity_names[first->severity]);
        escape_markup_between(out, first->metric != NULL ? " in " : "",
                              first->metric != NULL ? first->metric->name : "", "\n");
        const struct finding *worst[CELLS_SHOWN];
        size_t count = bug_list_worst(bug, worst, CELLS_SHOWN);
        for (size_t j = 0; j < count; j++) {
            write_finding(out, worst[j]);
        }
        if (bug->count > CELLS_SHOWN) {
            buffer_printf(out, "  and %zu more\n", bug->count - CELLS_SHOWN);
        }
    }
    struct replay_line replay = command_line_for_replay(&suite->arena, suite->judgement);
    escape_markup_between(out, "\nReplay: ", replay.command, "\n");
    escape_markup_between(out, "", replay.note, "\n");
}

static void write_case(struct junit_suite *suite, const char *name, struct check_outcome outcome)
{
    static const char *const elements[] = {"failure", "error", "system-out", "skipped"};
    struct buffer *out = &suite->cases;
    /* A check can be worse than the run only if the scenario expects it to be. */
    bool expected = outcome.verdict < suite->judgement->overall.verdict;
    enum junit_element element = expected || outcome.verdict > VERDICT_PASS ? JUNIT_SKIPPED
                                 : outcome.verdict == VERDICT_FAIL          ? JUNIT_FAILURE
                                 : outcome.verdict == VERDICT_INCONCLUSIVE  ? JUNIT_ERROR
                                                                            : JUNIT_SUCCESS;
    suite->counts[element]++;
    escape_markup_between(out, "    <testcase classname=\"paritydrill.", suite->judgement->name, "\"");
    buffer_printf(out, " name=\"%s\" time=\"0\">\n      <%s", name, elements[element]);
    if (element == JUNIT_SUCCESS) {
        escape_markup_between(out, ">", outcome.summary, "");
    } else if (element == JUNIT_SKIPPED) {
        buffer_printf(out, " message=\"%s%s", verdict_names[outcome.verdict],
                      expected ? ", as expected" : "");
        escape_markup_between(out, ": ", outcome.summary, "\">");
    } else {
        buffer_printf(out, " type=\"%s\"", verdict_names[outcome.verdict]);
        escape_markup_between(out, " message=\"", outcome.summary, "\">");
        write_body(suite, name);
    }
    buffer_printf(out, "</%s>\n    </testcase>\n", elements[element]);
}

void report_junit(struct buffer *out, const struct judgement *judgement)
{
    struct junit_suite suite = {judgement};
    suite.summary = run_summary_of(&suite.arena, judgement);
    size_t count = judgement->results.count;
    bool verdict_shown = false;
    for (size_t i = 0; i < judgement->results.count; i++) {
        write_case(&suite, judgement->results.items[i].name, judgement->results.items[i].outcome);
        verdict_shown |= judgement->results.items[i].outcome.verdict == judgement->overall.verdict;
    }
    if (!verdict_shown) {
        write_case(&suite, "verdict", judgement->overall);
        count++;
    }
    const char *counts = arena_printf(
        &suite.arena, "tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"0\"", count,
        suite.counts[JUNIT_FAILURE], suite.counts[JUNIT_ERROR], suite.counts[JUNIT_SKIPPED]);
    buffer_printf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"paritydrill\" %s>\n",
                  counts);
    escape_markup_between(out, "  <testsuite name=\"", judgement->name, "\" ");
    buffer_printf(out, "%s>\n", counts);
    buffer_add(out, buffer_span(&suite.cases));
    buffer_add_text(out, "  </testsuite>\n</testsuites>\n");
    buffer_free(&suite.cases);
    arena_free(&suite.arena);
}
