/* The rows that may differ only because the snapshot lacks records: of an input, or of the results. */
#include "compare/rows/row_coverage.h"
#include "compare/rows/row_probes.h"
#include "packet/gaps.h"

#define TEXT(...) arena_printf(&rows->comparison->arena, __VA_ARGS__)

static bool is_wrong(const struct row_comparison *rows, uint32_t key)
{
    return rows->comparison->cells.items[key].state == CELL_WRONG;
}

static bool is_published(const struct row_comparison *rows, uint32_t key)
{
    return row_table_first(&rows->published, key) != NULL;
}

static bool is_expected(const struct row_comparison *rows, uint32_t key)
{
    return row_table_first(&rows->truth->expected, key) != NULL;
}

/* A bit for each kind of gap that a capture recorded in the stream. */
static unsigned find_gap_kinds(const struct facts *facts, const struct stream_fact *stream)
{
    unsigned kinds = 0;
    for (size_t i = 0; stream != NULL && i < facts->meta.count; i++) {
        struct gap_fact gap;
        kinds |= gap_parse(&facts->meta.items[i], stream->name, &gap) ? 1U << gap.kind : 0;
    }
    return kinds;
}

struct input_gaps {
    unsigned kinds;
    const char *cut_start; /* why the snapshot does not begin where an input does; or NULL */
    int64_t first_ms;      /* the earliest event */
};

static struct input_gaps survey_inputs(const struct row_comparison *rows)
{
    const struct analysis *analysis = rows->comparison->analysis;
    const struct coverage *coverage = rows->comparison->coverage;
    struct input_gaps gaps = {.first_ms = INT64_MAX};
    bool lacks_offsets = false;
    for (size_t i = 0; i < analysis->contract->input_count; i++) {
        if ((rows->truth->inputs_read >> i & 1) != 0) {
            gaps.kinds |= find_gap_kinds(analysis->facts,
                                         facts_input(analysis->facts, analysis->contract->inputs[i].name));
            lacks_offsets |= analysis->offsets[i].any_absent;
        }
    }
    for (size_t i = 0; !coverage->complete && i < analysis->facts->partitions.count; i++) {
        const struct partition_fact *partition = &analysis->facts->partitions.items[i];
        bool is_read = (uint64_t)partition->input < analysis->contract->input_count &&
                       (rows->truth->inputs_read >> partition->input & 1) != 0;
        if (is_read && partition->start_offset > 0 && (partition->whole == 0 || !coverage->is_drilled) &&
            (partition->whole == 0 || coverage->is_live)) {
            gaps.cut_start = TEXT("partition %s%lld begins at offset %lld",
                                  analysis->contract->inputs[partition->input].prefix,
                                  (long long)partition->partition, (long long)partition->start_offset);
        }
    }
    for (int64_t i = 0; i < rows->arrivals->count; i++) {
        const struct arrived_event *arrival = &rows->arrivals->items[i];
        gaps.first_ms = arrival_is_of(arrival, rows->truth->inputs_read)
                            ? LESSER(gaps.first_ms, arrival->time_ms)
                            : gaps.first_ms;
    }
    for (uint32_t key = 0; lacks_offsets && !coverage->complete && gaps.cut_start == NULL &&
                           key < rows->comparison->cells.count;
         key++) {
        if (is_wrong(rows, key) && !is_expected(rows, key) && rows->times[key] != TIME_NONE &&
            rows->times[key] < gaps.first_ms) {
            gaps.cut_start = "the results begin before the events do";
        }
    }
    if (gaps.cut_start == NULL && (gaps.kinds & 1U << GAP_DELETED) != 0) {
        gaps.cut_start = "retention has removed the first records of an input";
    }
    return gaps;
}

static bool excuse_input_start(struct row_comparison *rows, const char *why, struct error *error)
{
    const struct coverage *coverage = rows->comparison->coverage;
    struct start_effect effect;
    if (!row_probe_later_start(rows, &effect, error)) {
        return false;
    }
    bool is_let_off =
        effect.until_ms != INT64_MAX && coverage->selected.start_ms == TIME_NONE && !coverage->is_drilled;
    uint32_t reason = row_coverage_add_reason(
        rows,
        (struct hole_reason){HOLE_INPUT_START, .weight = is_let_off ? STOPS_IF_MOST : STOPS_ANY_CELL,
                             .lacks_events = true,
                             .detail = TEXT("%s, and rows that differ may depend on earlier events", why),
                             .remedy = "Read every input from its start. If the pipeline began where the "
                                       "events do, add --complete."});
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        bool may_be_earlier = !effect.only_removes || !is_expected(rows, key) ||
                              (!rows->truth->columns.is_keyed && rows->comparison->cells.items[key].repeated);
        if (may_be_earlier && rows->times[key] <= effect.until_ms) {
            row_coverage_excuse(rows, key, reason, false);
        }
    }
    return true;
}

/* The wrong rows that are published, but for the repeats of a key. */
static int64_t count_surplus(const struct row_comparison *rows)
{
    int64_t surplus = 0;
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        surplus += is_wrong(rows, key) && is_published(rows, key) &&
                   !(rows->truth->columns.is_keyed && rows->comparison->cells.items[key].repeated);
    }
    return surplus;
}

/* Excuses, unless they are explained, the rows from this time on that more events could account for. */
static bool excuse_by_more_events(struct row_comparison *rows, int64_t from_ms, struct hole_reason reason,
                                  struct error *error)
{
    if (rows->truth->columns.is_keyed && !row_probe_growth(rows, error)) {
        return false;
    }
    bool only_adds = rows->truth->columns.is_keyed && rows->growth.kind == GROWTH_ONLY_ADDS;
    uint32_t index = row_coverage_add_reason(rows, reason);
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        if (rows->times[key] >= from_ms && (!only_adds || !is_expected(rows, key))) {
            row_coverage_excuse(rows, key, index, true);
        }
    }
    return true;
}

static bool excuse_missing_partition(struct row_comparison *rows, struct error *error)
{
    const struct analysis *analysis = rows->comparison->analysis;
    const struct coverage *coverage = rows->comparison->coverage;
    bool is_dump = !coverage->is_live && !coverage->is_drilled && !coverage->complete;
    for (size_t i = 0; is_dump && i < analysis->contract->input_count; i++) {
        const struct offsets *offsets = &analysis->offsets[i];
        for (size_t j = 0; (rows->truth->inputs_read >> i & 1) != 0 && !offsets->any_absent &&
                           j < offsets->partitions.count;
             j++) {
            if (offsets->partitions.items[j].next == 0) {
                return count_surplus(rows) == 0 ||
                       excuse_by_more_events(
                           rows, TIME_NONE,
                           (struct hole_reason){
                               HOLE_INPUT_GAP, .weight = STOPS_ANY_CELL, .lacks_events = true,
                               .detail = TEXT(
                                   "the dump has no record of partition %s%zu, and the rows may count some",
                                   analysis->contract->inputs[i].prefix, j),
                               .remedy = "Dump every partition. If that one is empty, add --complete."},
                           error);
            }
        }
    }
    return true;
}

/* A file that was cut short looks like a table that was loaded once. */
static bool excuse_quiet_input(struct row_comparison *rows, struct error *error)
{
    const struct coverage *coverage = rows->comparison->coverage;
    return rows->quiet_from_ms == INT64_MAX || coverage->is_live || coverage->is_drilled ||
           excuse_by_more_events(
               rows, rows->quiet_from_ms,
               (struct hole_reason){
                   HOLE_INPUT_END, .weight = STOPS_ANY_CELL, .lacks_events = true,
                   .detail = TEXT(
                       "an input ends at about %s, long before the others, and rows that differ may depend "
                       "on later events of it",
                       calendar_text(&rows->comparison->arena,
                                     rows->quiet_from_ms + rows->comparison->metric->lateness.allowed_ms)),
                   .remedy = "Export all of its events. If none is missing, add --complete."},
               error);
}

/* Any event of such an input may have come late, so a few may have been dropped by right. */
static void excuse_unknown_order(struct row_comparison *rows)
{
    const struct comparison *comparison = rows->comparison;
    const struct lateness *lateness = &comparison->metric->lateness;
    int64_t events = row_comparison_count_events(rows);
    int64_t budget = lateness_drop_budget(lateness, events);
    /* A dropped event may spoil two rows for each that it goes into. */
    long double allowed =
        2 * (long double)budget *
        (1 + (long double)rows->truth->expected.row_count / (long double)GREATER(events, 1));
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        allowed -= is_wrong(rows, key);
    }
    if (rows->unordered == 0 || comparison->side != SIDE_RESULTS ||
        (lateness->policy != LATENESS_SIDE_OUTPUT && (budget < 1 || allowed < 0))) {
        return;
    }
    uint32_t reason = row_coverage_add_reason(
        rows, (struct hole_reason){
                  HOLE_ORDER, .weight = STOPS_ANY_CELL,
                  .detail = "rows differ, and the events may have been sorted, so nothing shows whether some "
                            "came late",
                  .remedy = "Export the events in the order of their arrival, or dump the topic with its "
                            "offsets and timestamps (kcat -J)."});
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        if (!comparison->cells.items[key].repeated) {
            row_coverage_excuse(rows, key, reason, false);
        }
    }
}

/* Each record that is skipped or unreadable may account for as many rows as an event of its input does. */
static bool excuse_hidden_records(struct row_comparison *rows, bool of_unreadable, struct error *error)
{
    const struct analysis *analysis = rows->comparison->analysis;
    const struct coverage *coverage = rows->comparison->coverage;
    int64_t allowed = 0;
    for (size_t i = 0; !coverage->is_drilled && i < analysis->contract->input_count; i++) {
        const struct input_summary *input = &analysis->ledger->inputs[i];
        int64_t hidden =
            of_unreadable ? input->classes[EVENT_MALFORMED] + input->classes[EVENT_REJECTED_SCHEMA] : 0;
        for (size_t j = 0; !of_unreadable && !coverage->is_live && !coverage->complete &&
                           j < analysis->offsets[i].partitions.count;
             j++) {
            hidden += LESSER(analysis->offsets[i].partitions.items[j].skipped, INT32_MAX);
        }
        int64_t rows_each = 1 + rows->truth->expected.row_count / GREATER(input->classes[EVENT_ACCEPTED], 1);
        allowed += (rows->truth->inputs_read >> i & 1) != 0 ? LESSER(hidden, INT32_MAX) * rows_each : 0;
    }
    int64_t surplus = count_surplus(rows);
    return surplus == 0 || surplus > allowed ||
           excuse_by_more_events(
               rows, TIME_NONE,
               of_unreadable
                   ? (struct hole_reason){HOLE_UNREADABLE, .weight = STOPS_ANY_CELL,
                                          .detail = "rows differ, and may count records that the contract "
                                                    "cannot read",
                                          .remedy = "Check the notes on malformed records: fix the contract, "
                                                    "if the "
                                                    "pipeline is right to read them."}
                   : (struct hole_reason){HOLE_INPUT_GAP, .weight = STOPS_ANY_CELL, .lacks_events = true,
                                          .detail = "the dump skips offsets, and rows that differ may count "
                                                    "the records there",
                                          .remedy = "Dump every record. If those offsets are transaction "
                                                    "markers or were compacted, "
                                                    "add --complete."},
               error);
}

struct results_survey {
    struct interner partitions;
    bool lacks_offsets, is_cut;
    int32_t last_partition;
};

static bool note_result(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct results_survey *survey = context;
    size_t known = interner_count(&survey->partitions);
    survey->last_partition = GREATER(survey->last_partition, record->partition);
    if (record->partition == PARTITION_NONE || (record->marks & MARK_NO_OFFSET) != 0) {
        survey->lacks_offsets = true;
    } else if (interner_add(&survey->partitions, INTERNER_KEY(record->partition)) == known) {
        survey->is_cut |= record->offset > 0;
    }
    return true;
}

static bool excuse_results_start(struct row_comparison *rows, unsigned gap_kinds, struct error *error)
{
    const struct comparison *comparison = rows->comparison;
    const struct coverage *coverage = comparison->coverage;
    struct results_survey survey = {0};
    bool ok = packet_read(comparison->analysis->packet, comparison->stream,
                          (struct record_sink){note_result, &survey}, error);
    bool is_captured = facts_text(comparison->analysis->facts, META_READ_AT) != NULL && !survey.lacks_offsets;
    bool is_dump = !is_captured && !coverage->complete && comparison->row_count > 0;
    bool lacks_partition = is_dump && !survey.lacks_offsets &&
                           interner_count(&survey.partitions) <= (size_t)survey.last_partition;
    bool is_cut = (is_dump && survey.is_cut) || (gap_kinds & 1U << GAP_DELETED) != 0 ||
                  ((gap_kinds & 1U << GAP_COMPACTED) != 0 && comparison->layout->mode != MODE_UPSERT);
    interner_free(&survey.partitions);
    /* Where rows come in the order of their times, only those before the first that is there can be cut off.
     */
    int64_t first_ms = INT64_MAX;
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        first_ms = is_published(rows, key) && rows->times[key] != TIME_NONE
                       ? LESSER(first_ms, rows->times[key])
                       : first_ms;
    }
    int64_t until_ms = lacks_partition || first_ms == INT64_MAX
                           ? INT64_MAX
                           : first_ms + (is_cut ? comparison->metric->lateness.allowed_ms + MINUTE_MS : -1);
    if (!is_cut && !lacks_partition && !(is_dump && survey.lacks_offsets && first_ms != INT64_MAX)) {
        return ok;
    }
    uint32_t reason = row_coverage_add_reason(
        rows,
        (struct hole_reason){
            lacks_partition ? HOLE_RESULTS_GAP : HOLE_RESULTS_START, .weight = STOPS_ANY_CELL,
            .detail = lacks_partition ? "rows are missing, and the dump of the results skips a partition"
                      : is_cut        ? "rows are missing, and the results lack their first records"
                                      : "the results begin later than the events",
            .remedy = "Export all of the results. If none was left out, add --complete."});
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        if (row_table_count(&rows->published, key) < row_table_count(&rows->truth->expected, key) &&
            rows->times[key] <= until_ms) {
            row_coverage_excuse(rows, key, reason, false);
        }
    }
    return ok;
}

static void excuse_unread(struct row_comparison *rows, unsigned input_kinds, unsigned result_kinds)
{
    bool is_open = ((input_kinds | result_kinds) & 1U << GAP_OPEN_TRANSACTION) != 0;
    bool is_compacted = (input_kinds & 1U << GAP_COMPACTED) != 0;
    if (!is_open && !is_compacted && ((input_kinds | result_kinds) & 1U << GAP_NOT_READ) == 0) {
        return;
    }
    uint32_t reason = row_coverage_add_reason(
        rows,
        is_open ? (struct hole_reason){HOLE_OPEN_TRANSACTION, .weight = STOPS_ANY_CELL,
                                       .detail =
                                           "rows differ, and a transaction that is still open hides records",
                                       .remedy = "Run it again once the transaction has ended."}
        : is_compacted
            ? (struct hole_reason){HOLE_COMPACTION, .weight = STOPS_ANY_CELL, .lacks_events = true,
                                   .detail = "rows differ, and compaction has removed records of an input",
                                   .remedy = "Keep the topic's records for longer (min.compaction.lag.ms)."}
            : (struct hole_reason){HOLE_INPUT_END, .weight = STOPS_ANY_CELL, .lacks_events = true,
                                   .detail = "rows differ, and a topic was not read to its end",
                                   .remedy = "Give a later --until, or none."});
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        row_coverage_excuse(rows, key, reason, !is_open && !is_compacted);
    }
}

/* An empty file is more often a failed export than the truth. */
static void excuse_empty_inputs(struct row_comparison *rows)
{
    const struct analysis *analysis = rows->comparison->analysis;
    const struct coverage *coverage = rows->comparison->coverage;
    for (size_t i = 0; !coverage->is_drilled && !coverage->complete && i < analysis->contract->input_count;
         i++) {
        if ((rows->truth->inputs_read >> i & 1) == 0 || analysis->ledger->inputs[i].records > 0) {
            continue;
        }
        uint32_t reason = row_coverage_add_reason(
            rows, (struct hole_reason){
                      HOLE_NO_EVENTS, .weight = STOPS_ANY_CELL, .lacks_events = true,
                      .detail = TEXT("rows differ, and the input %s has no records",
                                     analysis->contract->inputs[i].name),
                      .remedy = "Check that its events were read. If it is truly empty, add --complete."});
        for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
            row_coverage_excuse(rows, key, reason, false);
        }
    }
}

bool row_coverage_find_gaps(struct row_comparison *rows, struct error *error)
{
    const struct comparison *comparison = rows->comparison;
    const struct facts *facts = comparison->analysis->facts;
    bool any_wrong = false;
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        any_wrong |= is_wrong(rows, key);
    }
    if (!any_wrong) {
        return true;
    }
    excuse_empty_inputs(rows);
    struct input_gaps input = survey_inputs(rows);
    unsigned result_kinds = find_gap_kinds(facts, facts_stream(facts, comparison->stream));
    if ((input.cut_start != NULL && !excuse_input_start(rows, input.cut_start, error)) ||
        (!comparison->coverage->is_drilled && !excuse_results_start(rows, result_kinds, error))) {
        return false;
    }
    excuse_unread(rows, input.kinds, result_kinds);
    excuse_unknown_order(rows);
    return excuse_missing_partition(rows, error) && excuse_hidden_records(rows, false, error) &&
           excuse_hidden_records(rows, true, error) && excuse_quiet_input(rows, error) &&
           row_coverage_excuse_untimed(rows, error);
}
