/* The summary for a person: the verdict and its cause first, then each bug as one line with its cells
 * beneath. */
#include <ctype.h>

#include "base/local_time.h"
#include "base/text.h"
#include "compare/cell_noun.h"
#include "compare/coverage/coverage.h"
#include "report/health_section.h"
#include "report/replay_section.h"
#include "report/report.h"
#include "report/run_summary.h"
#include "report/text/cell.h"
#include "report/worst_first.h"

enum {
    CELLS_SHOWN = 4,
    IDS_SHOWN = 5,
    BAD_RECORDS_SHOWN = 5,
    NOTES_SHOWN = 10,
    HOLES_SHOWN = 3,
    PARTITIONS_SHOWN = 8
};

struct terminal_page {
    struct buffer *out;
    bool colour;
    struct buffer line; /* may hold users' text, which end_line makes safe */
    struct arena scratch;
};

static void end_line(struct terminal_page *page, int indent)
{
    struct span rest = buffer_span(&page->line);
    do {
        struct span line = span_split(&rest, '\n');
        buffer_printf(page->out, "%*s", line.length > 0 ? indent : 0, "");
        text_add_printable(page->out, line);
        buffer_add_char(page->out, '\n');
    } while (rest.length > 0);
    page->line.length = 0;
}

/* Writes straight to the output, so only before anything is put in the line. */
static void add_label(struct terminal_page *page, const char *label, enum verdict tone)
{
    static const char *const colours[] = {"1;31", "1;33", "1;32", "2", "2", "2"};
    buffer_printf(page->out, page->colour ? "\033[%sm" : "%.0s", colours[tone]);
    buffer_add_text(page->out, label);
    buffer_add_text(page->out, page->colour ? "\033[0m" : "");
}

static void write_cell(struct terminal_page *page, const struct finding *finding, bool with_detail)
{
    if (finding->cell.group.data != NULL) {
        cell_finding_text(&page->line, finding);
        end_line(page, 4);
    }
    int indent = finding->cell.group.data != NULL ? 6 : 4;
    if (with_detail) {
        buffer_add_text(&page->line, finding->detail);
        end_line(page, indent);
    }
    if (finding->event_ids.count > 0) {
        cell_ids_text(&page->line, finding, IDS_SHOWN);
        end_line(page, indent);
    }
}

static void write_bug(struct terminal_page *page, const struct bug *bug)
{
    static const enum verdict tones[] = {VERDICT_FAIL, VERDICT_INCONCLUSIVE, VERDICT_PASS};
    const struct finding *findings = bug->findings;
    size_t count = bug->count;
    size_t by_evidence[EVIDENCE_NONE + 1] = {0};
    bool one_detail = count > 1;
    for (size_t i = 0; i < count; i++) {

        by_evidence[findings[i].evidence]++;
        one_detail &= strcmp(findings[i].detail, findings[0].detail) == 0;
    }
    buffer_add_text(page->out, "\n  ");
    add_label(page, findings->cause, tones[findings->severity]);
    buffer_printf(&page->line, " (%s", severity_names[findings->severity]);
    for (size_t i = 0; i < EVIDENCE_NONE; i++) {
        if (by_evidence[i] > 0) {
            buffer_printf(&page->line, by_evidence[i] == count ? ", %s" : ", %s in %zu", evidence_names[i],
                          by_evidence[i]);
        }
    }
    buffer_add_char(&page->line, ')');
    if (bug->cells > 0) {
        buffer_printf(&page->line, " in %lld %s%s", (long long)bug->cells, cell_noun(findings->metric),
                      text_plural(bug->cells));
    }
    if (findings->metric != NULL) {
        buffer_printf(&page->line, " of %s%s",
                      check_named(findings->check)->side == SIDE_BASELINE ? "the baseline for " : "",
                      findings->metric->name);
    }
    if (one_detail) {
        buffer_printf(&page->line, ": %s", findings->detail);
    }
    end_line(page, 0);
    const struct finding *worst[CELLS_SHOWN];
    size_t shown = bug_list_worst(bug, worst, findings->severity == SEVERITY_ACCEPTED ? 1 : CELLS_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        write_cell(page, worst[i], !one_detail);
    }
    if (shown < count) {
        buffer_printf(&page->line, "and %zu more", count - shown);
        end_line(page, 4);
    }
    if (findings->severity != SEVERITY_ACCEPTED) {
        buffer_printf(&page->line, "Remedy: %s", findings->remedy);
        end_line(page, 4);
    }
}

/* Open windows at the end, and a partial one at the start, need no more than their count. */
static void write_holes(struct terminal_page *page, const struct comparison *comparison)
{
    const struct coverage *coverage = comparison->coverage;
    const struct zone *zone = comparison->metric->grid.zone;
    for (size_t i = 0; i < coverage->holes.count && i < HOLES_SHOWN && coverage->holes.items[i].stops_pass;
         i++) {
        const struct hole *hole = &coverage->holes.items[i];
        buffer_printf(&page->line, "\n  not judged (%s): ", hole_kinds[hole->reason->kind].name);
        if (hole->cells > 0) {
            buffer_printf(&page->line, "%lld %s%s of ", (long long)hole->cells, cell_noun(comparison->metric),
                          text_plural(hole->cells));
        }
        buffer_printf(&page->line, "%s%s", comparison->side == SIDE_BASELINE ? "the baseline for " : "",
                      comparison->metric->name);
        if (hole->times.start_ms != TIME_NONE) {
            buffer_printf(&page->line, " from %s",
                          local_time_text(&page->scratch, zone, hole->times.start_ms));
        }
        if (calendar_is_time(hole->times.end_ms)) {
            buffer_printf(&page->line, " to %s", local_time_text(&page->scratch, zone, hole->times.end_ms));
        }
        end_line(page, 0);
        buffer_printf(&page->line, "%s\nRemedy: %s", hole->reason->detail, hole->reason->remedy);
        end_line(page, 4);
    }
}

static void add_delays(struct terminal_page *page, const struct delay_histogram *delays)
{
    struct arena *scratch = &page->scratch;
    buffer_printf(&page->line, "p50 %s, p99 %s, max %s",
                  calendar_duration_text(scratch, delay_percentile(delays, 50)),
                  calendar_duration_text(scratch, delay_percentile(delays, 99)),
                  calendar_duration_text(scratch, delay_percentile(delays, 100)));
}

static void write_advice(struct terminal_page *page, const struct comparison *comparison)
{
    const struct advisor *advisor = &comparison->advisor;
    buffer_printf(&page->line, "\nLateness of %s: events are behind the watermark by ",
                  comparison->metric->name);
    add_delays(page, &advisor->all);
    end_line(page, 2);
    for (size_t i = 0; advisor->partitions.count > 1 && i < advisor->partitions.count && i < PARTITIONS_SHOWN;
         i++) {
        if (advisor->partitions.items[i].count > 0) {
            buffer_printf(&page->line, "partition %zu: ", i);
            add_delays(page, &advisor->partitions.items[i]);
            end_line(page, 4);
        }
    }
    buffer_add_text(&page->line, "events that could be dropped, by allowed lateness:");
    for (size_t i = 0; i < ADVISOR_CHOICES; i++) {
        buffer_printf(&page->line, "%s %s: %lld", i > 0 ? "," : "",
                      calendar_duration_text(&page->scratch, advisor->choices[i].allowed_ms),
                      (long long)advisor->choices[i].dropped);
    }
    end_line(page, 4);
    buffer_printf(&page->line, "%s would drop none",
                  calendar_duration_text(&page->scratch, advisor->enough_ms));
    if (comparison->shortfall > 0) {
        buffer_printf(&page->line, "; lateness %s the shortfall: %lld of the %lld missing events came late",
                      comparison->shortfall_late == comparison->shortfall ? "explains" : "does not explain",
                      (long long)comparison->shortfall_late, (long long)comparison->shortfall);
    }
    end_line(page, 4);
}

static void write_checks(struct terminal_page *page, const struct judgement *judgement)
{
    buffer_add_char(page->out, '\n');
    for (size_t i = 0; i < judgement->results.count; i++) {
        const struct check_result *result = &judgement->results.items[i];
        buffer_printf(page->out, "  %-13s", result->name);
        add_label(page, arena_printf(&page->scratch, "%-14s", verdict_names[result->outcome.verdict]),
                  result->outcome.verdict);
        buffer_add_text(&page->line, result->outcome.summary);
        end_line(page, 0);
    }
}

static void add_event_counts(struct buffer *line, int64_t records, const int64_t *classes)
{
    static const char *const class_names[EVENT_CLASS_COUNT] = {"accepted", "filtered", "duplicates",
                                                               "malformed", "of a rejected schema"};
    buffer_printf(line, "%lld read:", (long long)records);
    for (size_t i = 0; i < EVENT_CLASS_COUNT; i++) {
        if (i == 0 || classes[i] > 0) {
            buffer_printf(line, "%s %lld %s", i > 0 ? "," : "", (long long)classes[i], class_names[i]);
        }
    }
}

static void write_events(struct terminal_page *page, const struct analysis *analysis)
{
    const struct ledger *ledger = analysis->ledger;
    if (analysis->lacks_events) {
        buffer_add_text(&page->line, "\nevents  not read: the baseline gives the expected figures");
        end_line(page, 2);
        return;
    }
    buffer_add_text(&page->line, "\nevents  ");
    add_event_counts(&page->line, ledger->input_count, ledger->classes);
    end_line(page, 2);
    for (size_t i = 0; analysis->contract->input_count > 1 && i < analysis->contract->input_count; i++) {
        buffer_printf(&page->line, "%s: ", analysis->contract->inputs[i].name);
        add_event_counts(&page->line, ledger->inputs[i].records, ledger->inputs[i].classes);
        end_line(page, 10);
    }
    /* A drill sends its bad records on purpose. */
    for (size_t i = 0;
         analysis->facts->faults.count == 0 && i < ledger->bad_records.count && i <= BAD_RECORDS_SHOWN; i++) {
        const struct bad_record *bad = &ledger->bad_records.items[i];
        if (i < BAD_RECORDS_SHOWN) {
            buffer_printf(&page->line, "%s  %s", bad->place, bad->problem);
        } else {
            buffer_printf(&page->line, "and %zu more; the report lists them", ledger->bad_records.count - i);
        }
        end_line(page, 10);
    }
}

static void write_counts(struct terminal_page *page, const struct judgement *judgement)
{
    const struct facts *facts = judgement->analysis->facts;
    write_events(page, judgement->analysis);
    buffer_printf(&page->line, "%-8s%lld compared, %lld mismatched, %lld open, %lld partial",
                  cells_are_rows(judgement->analysis) ? "rows" : "cells",
                  (long long)judgement->cells[CELL_RIGHT] + judgement->cells[CELL_WRONG],
                  (long long)judgement->cells[CELL_WRONG], (long long)judgement->cells[CELL_OPEN],
                  (long long)judgement->cells[CELL_PARTIAL]);
    for (size_t i = 0; i < facts->faults.count; i++) {
        buffer_printf(&page->line, "%s%s %lld", i == 0 ? "\nfaults  " : ", ", facts->faults.items[i].kind,
                      (long long)facts->faults.items[i].hits);
    }
    health_text(&page->line, &judgement->health);
    struct span notes = buffer_span(&judgement->analysis->notes);
    for (int shown = 0; notes.length > 0 && shown < NOTES_SHOWN; shown++) {
        struct span note = span_split(&notes, '\n');
        buffer_printf(&page->line, "\nnote    %.*s", SPAN_ARGS(note));
    }
    buffer_printf(&page->line, "\npacket  %s", packet_path(judgement->analysis->packet));
    end_line(page, 2);
}

void report_terminal(struct buffer *out, const struct judgement *judgement, bool colour)
{
    static const char *const headlines[] = {"FAIL", "INCONCLUSIVE", "PASS"};
    const struct analysis *analysis = judgement->analysis;
    struct terminal_page page = {out, colour};
    add_label(&page, headlines[judgement->overall.verdict], judgement->overall.verdict);
    buffer_printf(&page.line, " %s: %s", judgement->name, judgement->overall.summary);
    end_line(&page, 0);
    const struct bug *bugs = bugs_by_worst_cell(judgement, &page.scratch);
    for (size_t i = 0; i < judgement->bugs.count; i++) {
        write_bug(&page, &bugs[i]);
    }
    size_t omitted = report_findings_omitted(judgement);
    if (omitted > 0) {
        buffer_printf(
            &page.line,
            "\n%zu of the %zu findings are left out of report.json; `paritydrill export` prints them all",
            omitted, judgement->findings.count);
        end_line(&page, 2);
    }
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        const char *pairing = run_summary_pairing(&page.scratch, judgement, comparison);
        if (pairing != NULL) {
            buffer_printf(&page.line, "\n%s.\n%s",
                          run_summary_difference(&page.scratch, judgement, comparison), pairing);
            end_line(&page, 2);
        }
        write_holes(&page, comparison);
        bool worth_advice = comparison->shortfall > 0 || !analysis->is_drill;
        if (comparison->side == SIDE_RESULTS && comparison->advisor.enough_ms > 0 && worth_advice) {
            write_advice(&page, comparison);
        }
    }
    write_checks(&page, judgement);
    write_counts(&page, judgement);
    if (judgement->replay_outcome != NULL) {
        replay_outcome_text(&page.line, judgement);
        end_line(&page, 0);
    }
    buffer_free(&page.line);
    arena_free(&page.scratch);
}
