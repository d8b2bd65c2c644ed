/* report.html. Its first screen is markup; the scripts of reports/ draw the rest from the page's data. */
#include "base/local_time.h"
#include "report/command_lines.h"
#include "report/health_section.h"
#include "report/html/first_screen.h"
#include "report/html/template.h"
#include "report/replay_section.h"
#include "report/report.h"
#include "report/text/escape.h"
#include "report/worst_first.h"

enum {
    BUGS_SHOWN = 40,
    FINDINGS_SHOWN = 50, /* of each bug */
    FINDINGS_WITH_ALL_IDS = 3,
    BAD_RECORDS_SHOWN = 50,
    LEFT_OUT_BYTES = 40000
};

static void write_checks(struct buffer *out, const struct judgement *judgement)
{
    static const char *const classes[] = {"fail", "inconclusive", "pass", "unseen", "unseen", "unseen"};
    for (size_t i = 0; i < judgement->results.count; i++) {
        const struct check_result *result = &judgement->results.items[i];
        buffer_printf(out, "<li><span class=\"badge %s\">%s</span><code>%s</code>",
                      classes[result->outcome.verdict], verdict_names[result->outcome.verdict], result->name);
        escape_markup_between(out, "<span>", result->outcome.summary, "</span></li>\n");
    }
}

static void write_replay_outcome(struct buffer *out, const struct judgement *judgement)
{
    enum {
        BYTES_SHOWN = 8000
    };
    struct buffer text = {0};
    replay_outcome_text(&text, judgement);
    for (struct span rest = span_trim(buffer_span(&text)); rest.length > 0 && out->length < BYTES_SHOWN;) {
        escape_markup(out, span_split(&rest, '\n'), SENTENCE_BYTES_SHOWN);
        buffer_add_char(out, '\n');
    }
    buffer_free(&text);
}

static size_t write_bug(struct page *page, const struct bug *bug, size_t end)
{
    struct buffer *out = &page->data;
    const struct finding *first = bug->findings;
    json_open(out, NULL, '{');
    page_put_sentence(out, "title", run_summary_bug_title(&page->arena, bug));
    page_put_name(out, "metric", first->metric != NULL ? first->metric->name : NULL);
    json_put_text(out, "check", first->check);
    page_put_sentence(out, "remedy", first->remedy);
    json_put_integer(out, "cells", bug->cells);
    json_put_integer(out, "count", (int64_t)bug->count);
    const struct comparison *comparison = page_find_comparison(page, first);
    if (first->metric != NULL) {
        page_put_name(out, "zone", zone_name(first->metric->grid.zone));
        page_put_sentence(out, "select", command_line_select_metric(&page->arena, first->metric));
    }
    if (comparison != NULL && comparison->rows != NULL) {
        page_put_columns(out, comparison);
    }
    json_open(out, "measures", '[');
    for (size_t i = 0; first->metric != NULL && i < first->metric->measure_count; i++) {
        page_put_name(out, NULL, first->metric->measures[i].name);
    }
    buffer_add_text(out, "],\"findings\":[");
    const struct finding *worst[FINDINGS_SHOWN];
    size_t count = bug_list_worst(bug, worst, FINDINGS_SHOWN);
    size_t shown = 0;
    for (; shown < count && (shown == 0 || out->length < end); shown++) {
        page_put_finding(page, worst[shown], shown < FINDINGS_WITH_ALL_IDS);
    }
    buffer_add_text(out, "]}");
    return shown;
}

static void write_bugs(struct page *page)
{
    size_t count = LESSER(page->judgement->bugs.count, BUGS_SHOWN);
    size_t end = page->data.length + PAGE_BUGS_BYTES;
    size_t shown = 0;
    const struct bug *bugs = bugs_by_worst_cell(page->judgement, &page->arena);
    json_open(&page->data, "bugs", '[');
    for (size_t i = 0; i < count && page->data.length < end; i++) {
        shown += write_bug(page, &bugs[i], page->data.length + PAGE_BUGS_BYTES / count);
    }
    buffer_add_char(&page->data, ']');
    if (shown < page->judgement->findings.count) {
        buffer_printf(&page->left_out, "The worst %zu of the %zu findings are listed.\n", shown,
                      page->judgement->findings.count);
    }
}

static void write_flow(struct page *page)
{
    struct buffer *out = &page->data;
    const struct analysis *analysis = page->judgement->analysis;
    const struct bad_records *bad_records = &analysis->ledger->bad_records;
    json_open(out, "flow", '{');
    json_open(out, "inputs", '[');
    for (size_t i = 0; i < analysis->contract->input_count; i++) {
        const struct input *input = &analysis->contract->inputs[i];
        const struct stream_fact *stream = facts_input(analysis->facts, input->name);
        json_open(out, NULL, '{');
        page_put_name(out, "name", input->name);
        page_put_name(out, "source", stream != NULL ? stream->source : NULL);
        json_put_boolean(out, "isChanges", input->changes != CHANGES_NONE);
        json_put_integer(out, "read", analysis->ledger->inputs[i].records);
        for (size_t j = 0; j < EVENT_CLASS_COUNT; j++) {
            json_put_integer(out, report_class_names[j], analysis->ledger->inputs[i].classes[j]);
        }
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    report_put_observed(out, "acknowledged", facts_integer(analysis->facts, META_SENDS "acknowledged", -1));
    report_put_observed(out, "failed", facts_integer(analysis->facts, META_SENDS "failed", -1));
    report_put_observed(out, "unknown", facts_integer(analysis->facts, META_SENDS "unknown", -1));
    report_put_observed(out, "late", analysis->late.watched ? analysis->late.records : -1);
    report_put_observed(out, "deadLetters",
                        analysis->dead_letters.watched ? analysis->dead_letters.records : -1);
    json_open(out, "badRecords", '[');
    for (size_t i = 0; i < bad_records->count && i < BAD_RECORDS_SHOWN; i++) {
        json_open(out, NULL, '[');
        page_put_name(out, NULL, bad_records->items[i].place);
        page_put_name(out, NULL, bad_records->items[i].name);
        page_put_name(out, NULL, bad_records->items[i].problem);
        buffer_add_char(out, ']');
    }
    buffer_add_text(out, "]}");
    if (ledger_bad_count(analysis->ledger) > BAD_RECORDS_SHOWN) {
        buffer_printf(&page->left_out, "Only the first %d bad records are listed.\n", BAD_RECORDS_SHOWN);
    }
}

static void write_data(struct page *page)
{
    const struct judgement *judgement = page->judgement;
    struct buffer outline = {0};
    buffer_add_char(&page->data, '{');
    report_json_outline(&outline, judgement);
    page_put_fitted(page, "report", buffer_text(&outline), PAGE_OUTLINE_BYTES);
    buffer_free(&outline);
    page_put_sentence(&page->data, "inspect", command_line_for_packet(&page->arena, judgement, "inspect"));
    page_put_sentence(&page->data, "export", command_line_for_packet(&page->arena, judgement, "export"));
    /* As text, since a script would round a large number. */
    page_put_name(&page->data, "seed", facts_text(judgement->analysis->facts, META_SEED));
    write_bugs(page);
    write_flow(page);
    page_write_metrics(page);
    page_write_health(page);
    json_open(&page->data, "documents", '{');
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        struct buffer text = {0};
        commands_drop_hashes(&text, span_of(judgement->setup->texts[i]));
        if (!page_put_lines(&page->data, document_names[i], (struct span){text.data, text.length},
                            PAGE_DOCUMENT_BYTES)) {
            buffer_printf(&page->left_out, "The %s file is cut short.\n", document_names[i]);
        }
        buffer_free(&text);
    }
    buffer_add_char(&page->data, '}');
    (void)page_put_lines(&page->data, "leftOut", buffer_span(&page->left_out), LEFT_OUT_BYTES);
    buffer_add_char(&page->data, '}');
}

void report_html(struct buffer *out, const struct judgement *judgement)
{
    static const char *const labels[] = {"Failed", "Inconclusive", "Passed"};
    struct page page = {judgement};
    struct run_summary summary = run_summary_of(&page.arena, judgement);
    struct replay_line replay = command_line_for_replay(&page.arena, judgement);
    struct buffer totals = {0};
    struct buffer unjudged = {0};
    struct buffer holes = {0};
    struct buffer outcomes = {0};
    struct buffer replay_outcome = {0};

    page_write_totals(&totals, &page);
    page_write_unjudged(&unjudged, &page);
    page_write_holes(&holes, &page);
    write_checks(&outcomes, judgement);
    write_replay_outcome(&replay_outcome, judgement);
    write_data(&page);
    int64_t started_ms = facts_integer(judgement->analysis->facts, META_STARTED, TIME_NONE);
    const char *started = started_ms >= 0 && started_ms <= TIME_LAST_MS
                              ? local_time_in_words(&page.arena, NULL, calendar_floor(started_ms, MINUTE_MS))
                              : NULL;
    const struct template_slot slots[] = {
        {"name", judgement->name},
        {"when", started != NULL ? arena_printf(&page.arena, "%s UTC", started) : ""},
        {"verdict", verdict_names[judgement->overall.verdict]},
        {"label", labels[judgement->overall.verdict]},
        {"kind", judgement->replay_outcome != NULL ? "A replay of recorded events"
                 : judgement->analysis->is_drill   ? "A drill, with test traffic"
                                                   : "A reconciliation of recorded events"},
        {"headline", summary.headline},
        {"cause", summary.cause},
        {"owner", summary.owner != NULL ? summary.owner : "The contract names no owner."},
        {"next_step", summary.next_step},
        {"scope", page_describe_scope(&page)},
        {"totals_hidden", totals.length == 0 ? "hidden" : ""},
        {"totals", .markup = &totals},
        {"unjudged_hidden", unjudged.length == 0 ? "hidden" : ""},
        {"unjudged", .markup = &unjudged},
        {"holes_hidden", holes.length == 0 ? "hidden" : ""},
        {"holes", .markup = &holes},
        {"index_hidden", judgement->index_page == NULL ? "hidden" : ""},
        {"index", judgement->index_page != NULL ? judgement->index_page : ""},
        {"recurrence", .markup = &replay_outcome},
        {"checks", .markup = &outcomes},
        {"replay_hidden", replay.command == NULL ? "hidden" : ""},
        {"replay", replay.command != NULL ? replay.command : ""},
        {"replay_note", replay.note != NULL ? replay.note : ""},
        {"folder_hidden", packet_path(judgement->analysis->packet)[0] == '/' ? "hidden" : ""},
        {"data", .markup = &page.data},
        {0},
    };
    template_fill(out, "reports/report.html", slots);
    buffer_free(&totals);
    buffer_free(&unjudged);
    buffer_free(&holes);
    buffer_free(&outcomes);
    buffer_free(&replay_outcome);
    buffer_free(&page.data);
    buffer_free(&page.left_out);
    arena_free(&page.arena);
}
