#include "base/text.h"
#include "compare/cell_view.h"
#include "compare/rows/row_view.h"
#include "examine/examine.h"
#include "wire/json/scan.h"

enum {
    FINDINGS_SHOWN = 100,
    IDS_SHOWN = 5,
    MOMENTS_SHOWN = 500
};

struct timeline_entry {
    int64_t at_ms;
    size_t number;    /* keeps the order of those at one instant */
    int64_t position; /* how many sends came before it; -1 if unknown */
    const char *what;
};

struct overview_timeline {
    LIST(struct timeline_entry) moments;
    struct arena arena;
};

static void add_moment(struct overview_timeline *timeline, int64_t at_ms, int64_t position, const char *what)
{
    if (at_ms > 0 && at_ms <= TIME_LAST_MS) {
        LIST_PUSH(timeline->moments, (struct timeline_entry){at_ms, timeline->moments.count, position, what});
    }
}

static int by_time(const void *left, const void *right)
{
    const struct timeline_entry *a = left;
    const struct timeline_entry *b = right;
    return a->at_ms != b->at_ms ? ORDER(a->at_ms, b->at_ms) : ORDER(a->number, b->number);
}

static int64_t position_of(const struct facts *facts, const char *kind, size_t fault)
{
    for (size_t i = 0; i < facts->steps.count; i++) {
        if (strcmp(facts->steps.items[i].kind, kind) == 0 &&
            facts->steps.items[i].argument == (int64_t)fault) {
            return facts->steps.items[i].position;
        }
    }
    return -1;
}

static void add_faults(struct overview_timeline *timeline, const struct analysis *analysis)
{
    const struct facts *facts = analysis->facts;
    struct arena *arena = &timeline->arena;
    for (size_t i = 0; i < facts->faults.count; i++) {
        const struct fault_fact *fault = &facts->faults.items[i];
        const char *where =
            fault->partition >= 0 && (uint64_t)fault->input < analysis->contract->input_count
                ? arena_printf(arena, " on partition %s%lld", analysis->contract->inputs[fault->input].prefix,
                               (long long)fault->partition)
                : "";
        add_moment(timeline, fault->began_ms, position_of(facts, "fault_begin", i),
                   arena_printf(arena, "%s begins%s", fault->kind, where));
        add_moment(timeline, fault->ended_ms, position_of(facts, "fault_end", i),
                   arena_printf(arena, "%s ends, with %lld hit%s%s%s", fault->kind, (long long)fault->hits,
                                text_plural(fault->hits), fault->note != NULL ? ": " : "",
                                fault->note != NULL ? fault->note : ""));
    }
    for (size_t i = 0; i < facts->steps.count; i++) {
        const struct step_fact *step = &facts->steps.items[i];
        if (strcmp(step->kind, "wait") == 0) {
            add_moment(timeline, step->at_ms, step->position,
                       arena_printf(arena, "wait of %lld ms", (long long)step->argument));
        } else if (strcmp(step->kind, "sync") != 0 && !span_starts(span_of(step->kind), "fault_")) {
            add_moment(timeline, step->at_ms, step->position, step->kind);
        }
    }
}

static void add_results(struct overview_timeline *timeline, const struct comparison *comparison)
{
    struct window seen = {INT64_MAX, 0};
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        for (const struct published_row *row = cell_at(comparison, i).newest; row != NULL;
             row = row->earlier) {
            seen = (struct window){LESSER(seen.start_ms, row->seen_ms), GREATER(seen.end_ms, row->seen_ms)};
        }
    }
    add_moment(timeline, seen.start_ms, -1,
               arena_printf(&timeline->arena, "first result of %s", comparison->metric->name));
    add_moment(timeline, seen.end_ms, -1,
               arena_printf(&timeline->arena, "last result of %s, of %lld", comparison->metric->name,
                            (long long)comparison->row_count));
}

static void write_timeline(struct listing *listing, const struct analysis *analysis)
{
    const struct facts *facts = analysis->facts;
    struct overview_timeline timeline = {0};
    add_moment(&timeline, facts_integer(facts, META_STARTED, 0), -1, "started");
    add_faults(&timeline, analysis);
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        add_results(&timeline, analysis->comparisons.items[i]);
    }
    for (size_t i = 0; i < facts->logs.count; i++) {
        if (strcmp(facts->logs.items[i].source, "harness") == 0) {
            add_moment(&timeline, facts->logs.items[i].at_ms, -1, facts->logs.items[i].line);
        }
    }
    LIST_SORT(timeline.moments, by_time);
    size_t shown = LESSER(timeline.moments.count, listing->form == LISTING_TEXT ? MOMENTS_SHOWN : SIZE_MAX);
    listing_open(listing, "timeline", "Timeline");
    for (size_t i = 0; i < shown; i++) {
        const struct timeline_entry *moment = &timeline.moments.items[i];
        listing_time(listing, "at", moment->at_ms);
        listing_json(listing, "sent",
                     span_of(moment->position < 0
                                 ? NULL
                                 : arena_printf(&timeline.arena, "%lld", (long long)moment->position)));
        listing_text(listing, "what", moment->what);
        listing_end_row(listing);
    }
    listing_close(listing);
    if (shown < timeline.moments.count) {
        listing_say(listing, "  and %zu more; --json has them all", timeline.moments.count - shown);
    }
    free(timeline.moments.items);
    arena_free(&timeline.arena);
}

static void write_identity(struct listing *listing, const struct judgement *judgement)
{
    const struct analysis *analysis = judgement->analysis;
    const struct facts *facts = analysis->facts;
    listing_open_record(listing, NULL, NULL);
    listing_text(listing, "name", judgement->name);
    listing_text(listing, "verdict", verdict_names[judgement->overall.verdict]);
    listing_text(listing, "summary", judgement->overall.summary);
    listing_text(listing, "packet", packet_path(analysis->packet));
    listing_boolean(listing, "sealed", packet_is_finished(analysis->packet));
    listing_text(listing, "kind", facts_text(facts, META_KIND));
    listing_text(listing, "pipeline", analysis->pipeline->name);
    listing_text(listing, "cluster", facts_text(facts, META_CLUSTER));
    listing_text(listing, "seed", facts_text(facts, META_SEED));
    listing_time(listing, "since", facts_integer(facts, META_SINCE, TIME_NONE));
    listing_time(listing, "until", facts_integer(facts, META_UNTIL, TIME_NONE));
    listing_integer(listing, "events", analysis->ledger->input_count);
    listing_text(listing, "snapshot", analysis->snapshot_sha256);
    listing_close(listing);

    listing_open_record(listing, "versions", "Versions");
    for (size_t i = 0; i < facts->meta.count; i++) {
        if (span_starts(span_of(facts->meta.items[i].name), META_VERSION)) {
            listing_text(listing, facts->meta.items[i].name + strlen(META_VERSION),
                         facts->meta.items[i].value);
        }
    }
    listing_close(listing);
}

void examine_input(struct listing *listing, const struct contract *contract, int64_t index)
{
    if (contract->input_count > 1) {
        listing_text(listing, "input",
                     (uint64_t)index < contract->input_count ? contract->inputs[index].name : NULL);
    }
}

static void write_sources(struct listing *listing, const struct analysis *analysis)
{
    const struct facts *facts = analysis->facts;
    listing_open(listing, "streams", "Streams");
    for (size_t i = 0; i < facts->streams.count; i++) {
        listing_text(listing, "stream", facts->streams.items[i].name);
        listing_text(listing, "source", facts->streams.items[i].source);
        listing_end_row(listing);
    }
    listing_close(listing);

    listing_open(listing, "partitions", "Snapshot");
    for (size_t i = 0; i < facts->partitions.count; i++) {
        const struct partition_fact *partition = &facts->partitions.items[i];
        examine_input(listing, analysis->contract, partition->input);
        listing_integer(listing, "partition", partition->partition);
        listing_integer(listing, "start_offset", partition->start_offset);
        listing_integer(listing, "end_offset", partition->end_offset);
        if (partition->committed >= 0) {
            listing_integer(listing, "committed", partition->committed);
        } else {
            listing_text(listing, "committed", NULL);
        }
        listing_end_row(listing);
    }
    listing_close(listing);
}

static void write_checkpoints(struct listing *listing, const struct facts *facts)
{
    listing_open(listing, "checkpoints", "Checkpoints");
    for (size_t i = 0; i < facts->checkpoints.count; i++) {
        const struct checkpoint_fact *checkpoint = &facts->checkpoints.items[i];
        struct value offsets;
        bool valid = json_parse(span_of(checkpoint->offsets), 0, &offsets, &listing->arena) == NULL;
        listing_time(listing, "at", checkpoint->at_ms);
        listing_text(listing, "reason", checkpoint->reason);
        listing_json(listing, "offsets", span_of(valid ? checkpoint->offsets : NULL));
        listing_text(listing, "id", checkpoint->id);
        listing_end_row(listing);
    }
    listing_close(listing);
}

void examine_row_count(struct listing *listing, const char *column, const struct comparison *comparison,
                       uint32_t cell, bool published)
{
    if (comparison != NULL && comparison->rows != NULL) {
        listing_integer(listing, column, row_view_count(comparison, cell, published));
    } else {
        listing_text(listing, column, NULL);
    }
}

void examine_finding(struct listing *listing, const struct finding *finding)
{
    bool is_text = listing->form == LISTING_TEXT;
    listing_text(listing, "check", is_text ? NULL : finding->check);
    listing_text(listing, "metric", finding->metric != NULL ? finding->metric->name : NULL);
    listing_window_time(listing, "window_start", finding->metric, finding->cell.window.start_ms);
    listing_group(listing, finding->metric, finding->cell.group);
    listing_text(listing, "severity", severity_names[finding->severity]);
    listing_text(listing, "cause", finding->cause);
    listing_text(listing, "evidence", evidence_names[finding->evidence]);
    listing_figures(listing, "expected", finding->metric, is_text ? NULL : finding->expected);
    listing_figures(listing, "observed", finding->metric, is_text ? NULL : finding->observed);
    listing_texts(listing, "event_ids", finding->event_ids, IDS_SHOWN);
    listing_text(listing, "detail", is_text && finding->event_ids.count > 0 ? NULL : finding->detail);
    listing_end_row(listing);
}

static void write_verdicts(struct listing *listing, const struct judgement *judgement)
{
    const struct findings *findings = &judgement->findings;
    listing_open(listing, "checks", "Checks");
    for (size_t i = 0; i < judgement->results.count; i++) {
        listing_text(listing, "name", judgement->results.items[i].name);
        listing_text(listing, "verdict", verdict_names[judgement->results.items[i].outcome.verdict]);
        listing_text(listing, "summary", judgement->results.items[i].outcome.summary);
        listing_end_row(listing);
    }
    listing_close(listing);

    size_t shown = LESSER(findings->count, listing->form == LISTING_TEXT ? FINDINGS_SHOWN : SIZE_MAX);
    listing_open(listing, "findings", "Findings");
    for (size_t i = 0; i < shown; i++) {
        examine_finding(listing, &findings->items[i]);
    }
    listing_close(listing);
    if (shown < findings->count) {
        listing_say(listing, "  and %zu more; `export PACKET findings` has them all",
                    findings->count - shown);
    }
    if (shown > 0) {
        listing_say(listing, "\nLook closer with --event ID or %s.",
                    contract_has_query(judgement->analysis->contract) ? "--key VALUE" : "--window T");
    }
}

void examine_overview(struct listing *listing, const struct judgement *judgement)
{
    write_identity(listing, judgement);
    write_sources(listing, judgement->analysis);
    write_timeline(listing, judgement->analysis);
    write_checkpoints(listing, judgement->analysis->facts);
    write_verdicts(listing, judgement);
}
