#include <ctype.h>

#include "report/html/template.h"
#include "report/suite/run_list.h"
#include "report/text/escape.h"

static const struct {
    const char *label;
    const char *outcome; /* after "2 of 9 runs" */
} verdicts[RUN_VERDICT_COUNT] = {
    [RUN_VERDICT_FAIL] = {"Failed", "failed"},
    [RUN_VERDICT_ERROR] = {"Error", "could not be carried out"},
    [RUN_VERDICT_INCONCLUSIVE] = {"Inconclusive", "proved nothing either way"},
    [RUN_VERDICT_PASS] = {"Passed", "passed"},
};

static void write_run(struct buffer *out, const struct run_outline *run)
{
    bool linked = run->folder != NULL;
    buffer_printf(out, "<li><span class=\"badge %s\">%s</span><div><h2>", run_verdict_names[run->verdict],
                  verdicts[run->verdict].label);
    if (linked) {
        buffer_add_text(out, "<a href=\"");
        for (const unsigned char *at = (const unsigned char *)run->folder; *at != '\0'; at++) {
            buffer_printf(out, isalnum(*at) || strchr("-_.", *at) != NULL ? "%c" : "%%%02X", *at);
        }
        buffer_add_text(out, "/report.html\">");
    }
    escape_markup_between(out, "", run->name, linked ? "</a>" : "");
    escape_markup_between(out, " <small>seed ", run->seed, "</small>");
    buffer_add_text(out, "</h2>");
    escape_markup_between(out, "<p><strong>", run->headline, ".</strong></p>");
    escape_markup_between(out, "<p>", run->cause, "</p>");
    if (run->verdict != RUN_VERDICT_PASS) {
        escape_markup_between(out, "<p class=\"quiet\">Owner: ", run->owner, "</p>");
    }
    buffer_add_text(out, "</div></li>\n");
}

static void write_skipped(struct buffer *out, const struct run_list *list)
{
    for (size_t i = 0; i < list->skipped.count; i++) {
        escape_markup_between(out, "<li><strong>", list->skipped.items[i].name, "</strong>");
        escape_markup_between(out, "<span>", list->skipped.items[i].reason, "</span>");
        buffer_add_text(out, "</li>\n");
    }
}

void report_index(struct buffer *out, const struct run_list *list, size_t planned)
{
    struct buffer runs = {0};
    struct buffer skipped = {0};
    struct buffer tally = {0};
    struct buffer headline = {0};
    enum run_verdict worst = RUN_VERDICT_PASS;
    for (enum run_verdict verdict = 0; verdict < RUN_VERDICT_COUNT; verdict++) {
        size_t count = 0;
        for (size_t i = 0; i < list->runs.count; i++) {
            if (list->runs.items[i].verdict == verdict) {
                write_run(&runs, &list->runs.items[i]);
                count++;
            }
        }
        if (count > 0 && headline.length == 0) {
            worst = verdict;
            buffer_printf(&headline, "%zu of %zu runs %s", count, planned, verdicts[verdict].outcome);
        } else if (count > 0) {
            buffer_separate(&tally, "; ");
            buffer_printf(&tally, "%zu %s", count, verdicts[verdict].outcome);
        }
    }
    if (planned > list->runs.count) {
        buffer_separate(&tally, "; ");
        buffer_printf(&tally, "%zu not started", planned - list->runs.count);
        worst = LESSER(worst, RUN_VERDICT_INCONCLUSIVE);
    }
    /* The gate lists those that were not started among the skipped too. */
    size_t unstarted = planned - LESSER(planned, list->runs.count);
    if (list->skipped.count > unstarted) {
        buffer_separate(&tally, "; ");
        buffer_printf(&tally, "%zu left out", list->skipped.count - unstarted);
    }
    if (headline.length == 0) {
        buffer_add_text(&headline, "The runs have not finished");
        tally.length = 0;
    }
    write_skipped(&skipped, list);
    buffer_add_text(&tally, tally.length > 0 ? "." : "");
    template_fill(out, "reports/index.html",
                  (const struct template_slot[]){{"verdict", run_verdict_names[worst]},
                                                 {"label", verdicts[worst].label},
                                                 {"headline", buffer_text(&headline)},
                                                 {"tally", buffer_text(&tally)},
                                                 {"runs", .markup = &runs},
                                                 {"runs_hidden", runs.length == 0 ? "hidden" : ""},
                                                 {"skipped", .markup = &skipped},
                                                 {"skipped_hidden", skipped.length == 0 ? "hidden" : ""},
                                                 {0}});
    buffer_free(&runs);
    buffer_free(&skipped);
    buffer_free(&tally);
    buffer_free(&headline);
}
