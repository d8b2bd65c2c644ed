#include "compare/coverage/coverage.h"
#include "report/health_section.h"
#include "report/replay_section.h"
#include "report/report.h"
#include "report/run_summary.h"
#include "report/text/cell.h"
#include "wire/json/scan.h"
#include "wire/json/write.h"

enum {
    REPORT_FORMAT = 1,
    BAD_RECORDS_MAX = 1000
};

const char *const report_class_names[] = {"accepted", "filtered", "duplicates", "malformed",
                                          "rejected_schema"};

static void write_summary(struct buffer *out, struct run_summary summary)
{
    json_open(out, "brief", '{');
    json_put_text(out, "headline", summary.headline);
    json_put_text(out, "cause", summary.cause);
    json_put_text(out, "owner", summary.owner);
    json_put_text(out, "next_step", summary.next_step);
    buffer_add_char(out, '}');
}

static void write_totals(struct buffer *out, const struct judgement *judgement)
{
    json_open(out, "totals", '[');
    for (size_t i = 0; i < judgement->totals.count; i++) {
        const struct measure_total *item = &judgement->totals.items[i];
        json_open(out, NULL, '{');
        json_put_text(out, "check", item->comparison->check);
        json_put_text(out, "metric", item->comparison->metric->name);
        json_put_text(out, "measure", item->measure->name);
        json_put_decimal(out, "expected", item->total.expected);
        json_put_decimal(out, "observed", item->total.published);
        json_put_decimal(out, "over", item->total.over);
        json_put_decimal(out, "under", item->total.under);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_causes(struct buffer *out, const struct bugs *bugs)
{
    json_open(out, "causes", '[');
    for (size_t i = 0; i < bugs->count; i++) {
        const struct finding *finding = bugs->items[i].findings;
        json_open(out, NULL, '{');
        json_put_text(out, "check", finding->check);
        json_put_text(out, "metric", finding->metric != NULL ? finding->metric->name : NULL);
        json_put_text(out, "cause", finding->cause);
        json_put_text(out, "severity", severity_names[finding->severity]);
        json_put_integer(out, "findings", (int64_t)bugs->items[i].count);
        json_put_integer(out, "cells", bugs->items[i].cells);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_checks(struct buffer *out, const struct judgement *judgement)
{
    json_open(out, "checks", '[');
    for (size_t i = 0; i < judgement->results.count; i++) {
        const struct check_result *result = &judgement->results.items[i];
        json_open(out, NULL, '{');
        json_put_text(out, "name", result->name);
        json_put_text(out, "verdict", verdict_names[result->outcome.verdict]);
        json_put_text(out, "summary", result->outcome.summary);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void close_event_counts(struct buffer *out, int64_t records, const int64_t *classes)
{
    json_put_integer(out, "read", records);
    for (size_t i = 0; i < EVENT_CLASS_COUNT; i++) {
        json_put_integer(out, report_class_names[i], classes[i]);
    }
    buffer_add_char(out, '}');
}

static void write_counts(struct buffer *out, const struct judgement *judgement)
{
    const struct ledger *ledger = judgement->analysis->ledger;
    json_open(out, "events", '{');
    close_event_counts(out, ledger->input_count, ledger->classes);
    json_open(out, "inputs", '{');
    for (size_t i = 0; i < ledger->contract->input_count; i++) {
        json_open(out, ledger->contract->inputs[i].name, '{');
        close_event_counts(out, ledger->inputs[i].records, ledger->inputs[i].classes);
    }
    buffer_add_char(out, '}');
    json_put_text(out, "truth", judgement->analysis->lacks_events ? "baseline" : "events");
    json_put_integer(out, "closing_events", ledger->closing_count);
    json_open(out, "cells", '{');
    json_put_integer(out, "compared", judgement->cells[CELL_RIGHT] + judgement->cells[CELL_WRONG]);
    json_put_integer(out, "mismatched", judgement->cells[CELL_WRONG]);
    json_put_integer(out, "open", judgement->cells[CELL_OPEN]);
    json_put_integer(out, "partial", judgement->cells[CELL_PARTIAL]);
    buffer_add_char(out, '}');
    int64_t sample_ppm = facts_integer(judgement->analysis->facts, META_SAMPLE, 0);
    json_put_decimal(out, "sample",
                     sample_ppm > 0 ? decimal_trim((struct decimal){sample_ppm, 6}) : DECIMAL_NULL);
}

static void write_coverage(struct buffer *out, const struct comparison *comparison)
{
    const struct coverage *coverage = comparison->coverage;
    json_open(out, NULL, '{');
    json_put_text(out, "check", comparison->check);
    json_put_text(out, "metric", comparison->metric->name);
    json_put_time(out, "from", coverage->period.start_ms);
    json_put_time(out, "to", coverage->period.end_ms);
    json_open(out, "holes", '[');
    for (size_t i = 0; i < coverage->holes.count; i++) {
        const struct hole *hole = &coverage->holes.items[i];
        json_open(out, NULL, '{');
        json_put_text(out, "reason", hole_kinds[hole->reason->kind].name);
        json_put_time(out, "from", hole->times.start_ms);
        json_put_time(out, "to", hole->times.end_ms);
        json_put_integer(out, "cells", hole->cells);
        json_put_boolean(out, "stops_pass", hole->stops_pass);
        json_put_text(out, "detail", hole->reason->detail);
        json_put_text(out, "remedy", hole->reason->remedy);
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, "]}");
}

static void write_faults(struct buffer *out, const struct facts *facts)
{
    json_open(out, "faults", '[');
    for (size_t i = 0; i < facts->faults.count; i++) {
        json_open(out, NULL, '{');
        json_put_text(out, "kind", facts->faults.items[i].kind);
        json_put_integer(out, "hits", facts->faults.items[i].hits);
        if (facts->faults.items[i].note != NULL) {
            json_put_text(out, "note", facts->faults.items[i].note);
        }
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_finding(struct buffer *out, const struct finding *finding)
{
    json_open(out, NULL, '{');
    json_put_text(out, "check", finding->check);
    json_put_text(out, "metric", finding->metric != NULL ? finding->metric->name : NULL);
    json_put_time(out, "window_start", finding->cell.window.start_ms);
    json_put(out, "group");
    cell_group_json(out, finding->metric, finding->cell.group);
    json_put(out, "expected");
    cell_values_json(out, finding->metric, finding->expected);
    json_put(out, "observed");
    cell_values_json(out, finding->metric, finding->observed);
    json_put_text(out, "severity", severity_names[finding->severity]);
    json_put_text(out, "cause", finding->cause);
    json_put_text(out, "evidence", evidence_names[finding->evidence]);
    json_open(out, "event_ids", '[');
    for (size_t j = 0; j < finding->event_ids.count; j++) {
        json_put_text(out, NULL, finding->event_ids.items[j]);
    }
    buffer_add_char(out, ']');
    json_put_integer(out, "cells", finding->cell_count);
    json_put_text(out, "detail", finding->detail);
    json_put_text(out, "remedy", finding->remedy);
    buffer_add_char(out, '}');
}

static void write_findings(struct buffer *out, const struct judgement *judgement)
{
    size_t most = report_findings_per_bug(judgement);
    json_open(out, "findings", '[');
    for (struct bug bug = {0}; bug_next(&judgement->findings, &bug);) {
        for (size_t i = 0; i < bug.count && i < most; i++) {
            write_finding(out, &bug.findings[i]);
        }
    }
    buffer_add_char(out, ']');
    json_put_integer(out, "findings_omitted", (int64_t)report_findings_omitted(judgement));
}

static void write_bad_records(struct buffer *out, const struct bad_records *bad_records)
{
    json_open(out, "bad_records", '[');
    for (size_t i = 0; i < bad_records->count && i < BAD_RECORDS_MAX; i++) {
        const struct bad_record *bad = &bad_records->items[i];
        json_open(out, NULL, '{');
        json_put_text(out, "class", bad->class == EVENT_MALFORMED ? "malformed" : "rejected_schema");
        json_put_text(out, "place", bad->place);
        json_put_text(out, "event_id", bad->name);
        json_put_text(out, "problem", bad->problem);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_delays(struct buffer *out, const char *name, const struct delay_histogram *delays)
{
    json_open(out, name, '{');
    json_put_integer(out, "events", delays->count);
    if (delays->count > 0) {
        json_put_integer(out, "p50", delay_percentile(delays, 50));
        json_put_integer(out, "p99", delay_percentile(delays, 99));
        json_put_integer(out, "max", delay_percentile(delays, 100));
    }
    buffer_add_char(out, '}');
}

static void write_advice(struct buffer *out, const struct comparison *comparison, struct arena *scratch)
{
    const struct advisor *advisor = &comparison->advisor;
    json_open(out, NULL, '{');
    json_put_text(out, "metric", comparison->metric->name);
    json_put_integer(out, "allowed_ms", comparison->metric->lateness.allowed_ms);
    write_delays(out, "delay_ms", &advisor->all);
    json_open(out, "delay_ms_by_partition", '{');
    for (size_t i = 0; i < advisor->partitions.count; i++) {
        if (advisor->partitions.items[i].count > 0) {
            write_delays(out, arena_printf(scratch, "%zu", i), &advisor->partitions.items[i]);
        }
    }
    buffer_add_char(out, '}');
    json_open(out, "would_drop", '[');
    for (size_t i = 0; i < ADVISOR_CHOICES; i++) {
        json_open(out, NULL, '{');
        json_put_integer(out, "allowed_ms", advisor->choices[i].allowed_ms);
        json_put_integer(out, "events", advisor->choices[i].dropped);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    json_put_integer(out, "enough_ms", advisor->enough_ms);
    json_put_integer(out, "shortfall", comparison->shortfall);
    json_put_integer(out, "shortfall_late", comparison->shortfall_late);
    json_put_boolean(out, "reconciles", comparison->shortfall == comparison->shortfall_late);
    buffer_add_char(out, '}');
}

static void write_versions(struct buffer *out, const struct facts *facts, struct arena *scratch)
{
    static const char *const names[] = {"harness",    "pipeline", "contract", "contract_sha256",
                                        "librdkafka", "broker",   "tzdata"};

    json_open(out, "versions", '{');
    for (size_t i = 0; i < COUNT_OF(names); i++) {

        json_put_text(out, names[i], facts_text(facts, arena_printf(scratch, META_VERSION "%s", names[i])));
    }
    buffer_add_char(out, '}');
}

static void write_checkpoints(struct buffer *out, const struct facts *facts, struct arena *scratch)
{
    json_open(out, "checkpoints", '[');
    for (size_t i = 0; i < facts->checkpoints.count; i++) {
        const struct checkpoint_fact *checkpoint = &facts->checkpoints.items[i];
        struct value offsets;
        (void)json_parse(span_of(checkpoint->offsets), 0, &offsets, scratch);
        json_open(out, NULL, '{');
        json_put_time(out, "at",
                      checkpoint->at_ms >= 0 && checkpoint->at_ms <= TIME_LAST_MS ? checkpoint->at_ms
                                                                                  : TIME_NONE);
        json_put_text(out, "reason", checkpoint->reason);
        json_put(out, "offsets");
        json_write_value(out, &offsets);
        json_put_text(out, "id", checkpoint->id);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_provenance(struct buffer *out, const struct analysis *analysis, struct arena *scratch)
{
    const struct facts *facts = analysis->facts;
    json_put_text(out, "cluster", facts_text(facts, META_CLUSTER));
    if (facts_text(facts, META_SEED) != NULL) {
        json_put_integer(out, "seed", facts_integer(facts, META_SEED, 0));
    }
    json_open(out, "snapshot", '{');
    json_put_text(out, "sha256", analysis->snapshot_sha256);
    buffer_add_char(out, '}');
    write_versions(out, facts, scratch);
    write_checkpoints(out, facts, scratch);
}

static void write_report(struct buffer *out, const struct judgement *judgement, bool whole)
{
    const struct analysis *analysis = judgement->analysis;
    struct arena scratch = {0};
    buffer_add_char(out, '{');
    json_put_integer(out, "format", REPORT_FORMAT);
    json_put_text(out, "name", judgement->name);
    json_put_text(out, "verdict", verdict_names[judgement->overall.verdict]);
    json_put_text(out, "summary", judgement->overall.summary);
    json_put_text(out, "packet", packet_path(analysis->packet));
    write_summary(out, run_summary_of(&scratch, judgement));
    write_totals(out, judgement);
    write_causes(out, &judgement->bugs);
    write_checks(out, judgement);
    write_counts(out, judgement);
    json_open(out, "coverage", '[');
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        write_coverage(out, analysis->comparisons.items[i]);
    }
    buffer_add_char(out, ']');
    write_faults(out, analysis->facts);
    if (whole) {
        replay_outcome_json(out, judgement);
        write_findings(out, judgement);
        write_bad_records(out, &analysis->ledger->bad_records);
    }
    json_open(out, "lateness", '[');
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        if (analysis->comparisons.items[i]->side == SIDE_RESULTS) {
            write_advice(out, analysis->comparisons.items[i], &scratch);
        }
    }
    buffer_add_char(out, ']');
    json_open(out, "notes", '[');
    for (struct span rest = buffer_span(&analysis->notes); rest.length > 0;) {
        json_put_span(out, NULL, span_split(&rest, '\n'));
    }
    buffer_add_char(out, ']');
    write_provenance(out, analysis, &scratch);
    health_json(out, &judgement->health);
    buffer_add_text(out, "}\n");
    arena_free(&scratch);
}

void report_json(struct buffer *out, const struct judgement *judgement)
{
    write_report(out, judgement, true);
}

void report_json_outline(struct buffer *out, const struct judgement *judgement)
{
    write_report(out, judgement, false);
}
