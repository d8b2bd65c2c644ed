/* report.html. Its first screen is written here as markup, so that it reads where scripts are blocked; the
 * scripts of reports/ draw the rest from the page's data. */
#include <math.h>

#include "recompute/figures.h"
#include "report/health_section.h"
#include "report/html/data.h"
#include "report/html/template.h"
#include "report/replay_section.h"
#include "report/report.h"
#include "report/text/escape.h"

enum {
    TOTALS_SHOWN = 12,
    BUGS_SHOWN = 40,
    FINDINGS_SHOWN = 50, /* of each bug */
    IDS_SHOWN = 12,
    BAD_RECORDS_SHOWN = 50,
    LEFT_OUT_BYTES = 40000
};

static void write_total(struct buffer *out, struct arena *arena, const struct measure_total *item)
{
    const struct comparison *comparison = item->comparison;
    const struct grand_total *total = &item->total;
    struct decimal difference = grand_total_difference(total);
    bool both_ways = total->over.units != 0 && total->under.units != 0;
    escape_markup_between(out, "<tr><th scope=\"row\">", item->measure->name, " <small>");
    escape_markup_between(out, "", comparison->metric->name,
                          comparison->side == SIDE_BASELINE ? ", baseline" : "");
    buffer_printf(out,
                  "</small></th><td data-label=\"Should be\">%s</td><td data-label=\"Published\">%s</td>",
                  run_summary_figure(arena, total->expected), run_summary_figure(arena, total->published));
    buffer_printf(out, "<td data-label=\"Difference\" class=\"%s\">",
                  (difference.units != 0 || both_ways) && comparison->states[CELL_WRONG] > 0 ? "off"
                                                                                             : "quiet");
    if (difference.units == 0 && !both_ways) {
        buffer_add_text(out, "none</td></tr>\n");
        return;
    }
    buffer_printf(out, "%s%s <small>%s", difference.units > 0 ? "+" : "",
                  run_summary_figure(arena, difference), run_summary_share(arena, total));
    if (both_ways) {
        buffer_printf(out, "<br>%s over, %s under", run_summary_figure(arena, total->over),
                      run_summary_figure(arena, total->under));
    }
    buffer_add_text(out, comparison->states[CELL_WRONG] == 0 ? "<br>within tolerance" : "");
    buffer_add_text(out, "</small></td></tr>\n");
}

/* Metrics with a wrong cell before those without, and in each, sums (the money) before counts. */
static int by_interest(const void *left, const void *right)
{
    const struct measure_total *a = *(const struct measure_total *const *)left;
    const struct measure_total *b = *(const struct measure_total *const *)right;
    int order = a->comparison == b->comparison
                    ? ORDER(a->measure->kind != MEASURE_SUM, b->measure->kind != MEASURE_SUM)
                    : ORDER(a->comparison->states[CELL_WRONG] == 0, b->comparison->states[CELL_WRONG] == 0);
    return order != 0 ? order : ORDER(a, b);
}

static void write_totals(struct buffer *out, struct page *page)
{
    size_t rows = page->judgement->totals.count;
    LIST(const struct measure_total *) sorted = {0};
    for (size_t i = 0; i < rows; i++) {
        LIST_PUSH(sorted, &page->judgement->totals.items[i]);
    }
    LIST_SORT(sorted, by_interest);
    for (size_t i = 0; i < sorted.count && i < TOTALS_SHOWN; i++) {
        write_total(out, &page->arena, sorted.items[i]);
    }
    free(sorted.items);
    if (rows > TOTALS_SHOWN) {
        buffer_printf(&page->left_out, "The first screen shows %d of %zu totals.\n", TOTALS_SHOWN, rows);
    }
}

static const char *describe_scope(struct page *page)
{
    const struct judgement *judgement = page->judgement;
    const int64_t *cells = judgement->cells;
    const int64_t counts[] = {judgement->analysis->ledger->input_count, cells[CELL_RIGHT] + cells[CELL_WRONG],
                              cells[CELL_OPEN], cells[CELL_PARTIAL]};
    const char *figures[COUNT_OF(counts)];
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        figures[i] = run_summary_figure(&page->arena, decimal_of(counts[i]));
    }
    const char *text =
        arena_printf(&page->arena, "Events read: %s. Results compared: %s.", figures[0], figures[1]);
    if (cells[CELL_OPEN] > 0) {
        text = arena_printf(&page->arena, "%s Still open, and in no total: %s.", text, figures[2]);
    }
    if (cells[CELL_PARTIAL] > 0) {
        text = arena_printf(&page->arena, "%s Only partly recorded, and in no total: %s.", text, figures[3]);
    }
    return text;
}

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

struct ranked_finding {
    const struct finding *finding;
    long double weight;
};

/* How far off the first sum is, or failing one the first measure. */
static long double size_of_error(const struct finding *finding)
{
    size_t measure = 0;
    if (finding->metric != NULL && finding->metric->query != NULL) {
        return 0;
    }
    for (size_t i = finding->metric != NULL ? finding->metric->measure_count : 0; i-- > 0;) {
        measure = finding->metric->measures[i].kind == MEASURE_SUM ? i : measure;
    }
    const struct decimal *sides[] = {finding->expected, finding->observed};
    long double figures[2];
    for (size_t i = 0; i < 2; i++) {
        figures[i] = sides[i] == NULL || decimal_is_null(sides[i][measure])
                         ? 0
                         : decimal_approximate(sides[i][measure]);
    }
    return fabsl(figures[1] - figures[0]);
}

/* `largest` has room for one more than FINDINGS_SHOWN. */
static size_t find_largest(const struct bug *bug, struct ranked_finding *largest)
{
    size_t count = 0;
    for (size_t i = 0; i < bug->count; i++) {
        struct ranked_finding next = {&bug->findings[i], size_of_error(&bug->findings[i])};
        size_t place = count;
        for (; place > 0 && next.weight > largest[place - 1].weight; place--) {
            largest[place] = largest[place - 1];
        }
        largest[place] = next;
        count += count < FINDINGS_SHOWN;
    }
    return count;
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
    json_open(out, "measures", '[');
    for (size_t i = 0; first->metric != NULL && i < figures_count(first->metric); i++) {
        page_put_name(out, NULL, figures_name(first->metric, i));
    }
    buffer_add_text(out, "],\"findings\":[");
    struct ranked_finding largest[FINDINGS_SHOWN + 1];
    size_t count = find_largest(bug, largest);
    size_t shown = 0;
    for (; shown < count && (shown == 0 || out->length < end); shown++) {
        page_put_finding(out, largest[shown].finding, IDS_SHOWN);
    }
    buffer_add_text(out, "]}");
    return shown;
}

static void write_bugs(struct page *page)
{
    size_t count = LESSER(page->judgement->bugs.count, BUGS_SHOWN);
    size_t end = page->data.length + PAGE_BUGS_BYTES;
    size_t shown = 0;
    json_open(&page->data, "bugs", '[');
    for (size_t i = 0; i < count && page->data.length < end; i++) {
        shown +=
            write_bug(page, &page->judgement->bugs.items[i], page->data.length + PAGE_BUGS_BYTES / count);
    }
    buffer_add_char(&page->data, ']');
    if (shown < page->judgement->findings.count) {
        buffer_printf(&page->left_out, "The largest %zu of the %zu findings are listed.\n", shown,
                      page->judgement->findings.count);
    }
}

static void write_flow(struct page *page)
{
    struct buffer *out = &page->data;
    const struct analysis *analysis = page->judgement->analysis;
    const struct bad_records *bad_records = &analysis->ledger->bad_records;
    const struct stream_fact *input = facts_stream(analysis->facts, STREAM_INPUT);
    json_open(out, "flow", '{');
    page_put_name(out, "source", input != NULL ? input->source : NULL);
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
    page_put_sentence(&page->data, "inspect", run_summary_command(&page->arena, judgement, "inspect"));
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
    struct buffer totals = {0};
    struct buffer outcomes = {0};
    struct buffer replay_outcome = {0};

    write_totals(&totals, &page);
    write_checks(&outcomes, judgement);
    write_replay_outcome(&replay_outcome, judgement);
    write_data(&page);
    int64_t started_ms = facts_integer(judgement->analysis->facts, META_STARTED, TIME_NONE);
    const char *started =
        started_ms >= 0 && started_ms <= TIME_LAST_MS ? calendar_text(&page.arena, started_ms) : NULL;
    const struct template_slot slots[] = {
        {"name", judgement->name},
        {"when", started != NULL ? arena_printf(&page.arena, "%.10s %.5s UTC", started, started + 11) : ""},
        {"verdict", verdict_names[judgement->overall.verdict]},
        {"label", labels[judgement->overall.verdict]},
        {"kind", judgement->replay_outcome != NULL ? "A replay of recorded events"
                 : judgement->analysis->is_drill   ? "A drill, with test traffic"
                                                   : "A reconciliation of recorded events"},
        {"headline", summary.headline},
        {"cause", summary.cause},
        {"owner", summary.owner != NULL ? summary.owner : "The contract names no owner."},
        {"next_step", summary.next_step},
        {"scope", describe_scope(&page)},
        {"totals_hidden", totals.length == 0 ? "hidden" : ""},
        {"totals", .markup = &totals},
        {"recurrence", .markup = &replay_outcome},
        {"checks", .markup = &outcomes},
        {"replay", run_summary_command(&page.arena, judgement, "replay")},
        {"data", .markup = &page.data},
        {0},
    };
    template_fill(out, "reports/report.html", slots);
    buffer_free(&totals);
    buffer_free(&outcomes);
    buffer_free(&replay_outcome);
    buffer_free(&page.data);
    buffer_free(&page.left_out);
    arena_free(&page.arena);
}
