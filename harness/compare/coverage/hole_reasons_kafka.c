/* The reasons that Kafka shows: the gaps that a capture recorded, a group that is behind, and results that
 * begin after their first row. */
#include "compare/coverage/coverage.h"
#include "packet/gaps.h"

#define TEXT(...) arena_printf(&comparison->arena, __VA_ARGS__)
#define TIME(time_ms) calendar_text(&comparison->arena, time_ms)

/* The widest gap of one kind in one stream. */
struct widest_gap {
    bool found;
    int32_t partition;
    int64_t stamp_ms; /* TIME_NONE if every partition's own events place it */
    int64_t time_ms;  /* event time */
};

/* A partition's own events say where its start or end lies, whatever the timestamps are. */
static int64_t place_by_events(const struct timeline *timeline, const struct gap_fact *gap)
{
    if ((size_t)gap->partition >= timeline->partitions.count) {
        return TIME_NONE;
    }
    const struct extent *extent = &timeline->partitions.items[gap->partition].extent;
    return gap->kind == GAP_DELETED            ? extent->settled_ms
           : gap->kind == GAP_OPEN_TRANSACTION ? extent->reached_ms
                                               : TIME_NONE;
}

static bool is_wider(enum gap_kind kind, int64_t candidate_ms, int64_t widest_ms)
{
    return candidate_ms != TIME_NONE &&
           (widest_ms == TIME_NONE ||
            (kind <= GAP_COMPACTED ? candidate_ms > widest_ms : candidate_ms < widest_ms));
}

/* A row may bear its window's time while the input, if it was backfilled, bears a later one. */
static bool place_stamp(const struct comparison *comparison, bool of_input, int64_t stamp_ms,
                        int64_t *time_ms, struct error *error)
{
    if (!of_input && stamp_ms < comparison->coverage->timeline.first_stamp_ms) {
        *time_ms = LESSER(stamp_ms, comparison->coverage->published.start_ms);
        return true;
    }
    return timeline_at_stamp(comparison, stamp_ms, time_ms, error);
}

static bool find_widest(struct widest_gap *widest, const struct comparison *comparison, const char *stream,
                        enum gap_kind kind, struct error *error)
{
    const struct facts *facts = comparison->analysis->facts;
    bool of_input = span_starts(span_of(stream), STREAM_INPUT);
    int32_t stamp_partition = 0;
    *widest = (struct widest_gap){.stamp_ms = TIME_NONE, .time_ms = TIME_NONE};
    for (size_t i = 0; i < facts->meta.count; i++) {
        struct gap_fact gap;
        if (!gap_parse(&facts->meta.items[i], stream, &gap) || gap.kind != kind) {
            continue;
        }
        int64_t time_ms = of_input ? place_by_events(&comparison->coverage->timeline, &gap) : TIME_NONE;
        widest->found = true;
        if (is_wider(kind, time_ms, widest->time_ms)) {
            widest->time_ms = time_ms;
            widest->partition = gap.partition;
        } else if (time_ms == TIME_NONE && is_wider(kind, gap.timestamp_ms, widest->stamp_ms)) {
            widest->stamp_ms = gap.timestamp_ms;
            stamp_partition = gap.partition;
        }
    }
    int64_t time_ms = TIME_NONE;
    if (widest->stamp_ms != TIME_NONE &&
        !place_stamp(comparison, of_input, widest->stamp_ms, &time_ms, error)) {
        return false;
    }
    if (is_wider(kind, time_ms, widest->time_ms)) {
        widest->time_ms = time_ms;
        widest->partition = stamp_partition;
    }
    return true;
}

static struct hole_reason describe_gap(struct comparison *comparison, const char *topic, enum gap_kind kind,
                                       const struct widest_gap *gap)
{
    int64_t allowed_ms = comparison->metric->lateness.allowed_ms;
    const char *place = TEXT("partition %d of %s", gap->partition, topic);
    if (kind <= GAP_COMPACTED) {
        const char *setting = kind == GAP_DELETED ? "retention.ms" : "min.compaction.lag.ms";
        return (struct hole_reason){
            kind == GAP_DELETED ? HOLE_RETENTION : HOLE_COMPACTION,
            {TIME_NONE, gap->time_ms + allowed_ms},
            .detail = TEXT("%s has removed records of %s up to about %s",
                           kind == GAP_DELETED ? "retention" : "compaction", place, TIME(gap->time_ms)),
            .remedy = grid_has_windows(&comparison->metric->grid)
                          ? TEXT("Give %s, or keep the topic's records for longer (%s).",
                                 since_flag_text(comparison, gap->time_ms + allowed_ms), setting)
                          : TEXT("A running total needs every record. Keep them for longer (%s), or give a "
                                 "whole export with --events.",
                                 setting)};
    }
    struct window times = {gap->time_ms - allowed_ms, INT64_MAX};
    if (kind == GAP_OPEN_TRANSACTION) {
        return (struct hole_reason){
            HOLE_OPEN_TRANSACTION, times,
            .detail = TEXT("a transaction is still open on %s, and hides the records behind it", place),
            .remedy = "Run it again once the transaction has ended."};
    }
    return (struct hole_reason){HOLE_INPUT_END, times, .detail = TEXT("%s was not read to its end", place),
                                .remedy = "Give a later --until, or none."};
}

/* A partition that has lost more than its first windows may have held events that the pipeline never read,
 * and then every cell agrees. That is no doubt where the partition is idle, and its records have merely
 * expired. */
static bool may_hide_whole_cells(const struct comparison *comparison)
{
    const struct facts *facts = comparison->analysis->facts;
    int64_t expired_ms =
        facts_metric_integer(facts, META_READ_EXPIRED, comparison->metric->input->name, INT64_MAX);
    return !comparison->coverage->complete && expired_ms >= facts_integer(facts, META_READ_FROM, INT64_MAX);
}

static bool add_gaps(struct comparison *comparison, const char *stream, const enum hole_excuse *excuses,
                     struct error *error)
{
    struct coverage *coverage = comparison->coverage;
    const struct stream_fact *watched = facts_stream(comparison->analysis->facts, stream);
    for (enum gap_kind kind = 0; watched != NULL && kind < GAP_KIND_COUNT; kind++) {
        struct widest_gap gap;
        if (!find_widest(&gap, comparison, stream, kind, error)) {
            return false;
        }
        if (!gap.found) {
            continue;
        }
        struct hole_reason reason = describe_gap(comparison, watched->source, kind, &gap);
        reason.excuses = excuses[kind];
        reason.lacks_events = span_starts(span_of(stream), STREAM_INPUT);
        if (reason.lacks_events && kind == GAP_DELETED && !grid_has_windows(&comparison->metric->grid)) {
            /* A total that agrees with what is left has lost the rest. */
            reason.excuses = EXCUSES_ALL_BUT_SHORTFALL;
        } else if (reason.lacks_events && kind == GAP_DELETED) {
            int64_t busy_until_ms =
                coverage->timeline.extent.settled_ms + comparison->metric->grid.every_ms / 2;
            coverage->first_windows_ms =
                (gap.time_ms <= busy_until_ms ? gap.time_ms : coverage->timeline.extent.first_ms) +
                comparison->metric->lateness.allowed_ms;
            if (gap.time_ms > busy_until_ms && may_hide_whole_cells(comparison)) {
                reason.weight = STOPS_ALWAYS;
            }
        }
        LIST_PUSH(coverage->reasons, reason);
        /* A pipeline that is catching up may hold rows for any window in one transaction. */
        if (reason.excuses == EXCUSES_UNFINISHED_ROW) {
            reason.times.start_ms = TIME_NONE;
            reason.excuses = EXCUSES_LATEST_ROW;
            LIST_PUSH(coverage->reasons, reason);
        }
    }
    return true;
}

static void add_group_behind(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    int64_t from_ms = INT64_MAX;
    int64_t records = 0;
    for (size_t i = 0; i < coverage->timeline.partitions.count; i++) {
        from_ms = LESSER(from_ms, coverage->timeline.partitions.items[i].uncommitted_ms);
        records += comparison_offsets(comparison)->partitions.items[i].uncommitted;
    }
    if (from_ms != INT64_MAX) {
        LIST_PUSH(
            coverage->reasons,
            (struct hole_reason){
                HOLE_GROUP_BEHIND,
                {from_ms - comparison->metric->lateness.allowed_ms, INT64_MAX},
                EXCUSES_UNFINISHED_ROW,
                .detail = TEXT("the pipeline's group is %lld records behind the input, at about %s",
                               (long long)records, TIME(from_ms)),
                .remedy = "Check that the pipeline is running, and run this again once it has caught up."});
    }
}

/* What the first record of each partition of the results shows. */
struct results_start {
    struct interner partitions;
    bool lacks_offsets, is_cut;
    int64_t stamp_ms; /* the latest among those past offset 0 */
    int32_t last_partition;
};

static bool note_result(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct results_start *start = context;
    size_t known = interner_count(&start->partitions);
    start->last_partition = GREATER(start->last_partition, record->partition);
    if (record->partition == PARTITION_NONE || (record->marks & MARK_NO_OFFSET) != 0) {
        start->lacks_offsets = true;
    } else if (interner_add(&start->partitions, INTERNER_KEY(record->partition)) == known &&
               record->offset > 0) {
        start->is_cut = true;
        start->stamp_ms = GREATER(start->stamp_ms, LESSER(record->timestamp_ms, TIME_LAST_MS));
    }
    return true;
}

/* An export of the results may begin later than that of the events, or lack a partition. */
static bool add_results_start(struct comparison *comparison, struct error *error)
{
    struct coverage *coverage = comparison->coverage;
    const struct analysis *analysis = comparison->analysis;
    struct results_start start = {.stamp_ms = TIME_NONE};
    bool lacks_rows = false;
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        lacks_rows |=
            comparison->cells.items[i].state == CELL_RIGHT && comparison->cells.items[i].newest == NULL;
    }
    if (!lacks_rows || comparison->row_count == 0) {
        return true;
    }
    bool ok =
        packet_read(analysis->packet, comparison->stream, (struct record_sink){note_result, &start}, error);
    bool lacks_partition = interner_count(&start.partitions) <= (size_t)start.last_partition;
    interner_free(&start.partitions);
    bool captured = facts_text(analysis->facts, META_READ_AT) != NULL &&
                    span_is(span_of(comparison->layout->topic),
                            facts_stream(analysis->facts, comparison->stream)->source);
    if (lacks_partition && !start.lacks_offsets && !captured) {
        LIST_PUSH(
            coverage->reasons,
            (struct hole_reason){
                HOLE_RESULTS_GAP,
                {TIME_NONE, INT64_MAX},
                EXCUSES_MISSING_GROUP,
                STOPS_ANY_CELL,
                .waived = coverage->complete,
                .detail = "the dump of the results skips a partition, and some groups have no row at all",
                .remedy = "Dump every partition. If that one is empty, add --complete."});
    }
    if (!ok || !(start.lacks_offsets || (start.is_cut && !captured))) {
        return ok;
    }
    if (!grid_has_windows(&comparison->metric->grid)) {
        LIST_PUSH(
            coverage->reasons,
            (struct hole_reason){
                HOLE_RESULTS_START,
                {TIME_NONE, INT64_MAX},
                start.is_cut ? EXCUSES_MISSING_ROW : EXCUSES_NOTHING,
                .waived = coverage->complete,
                .detail = "the dump of the results begins past offset 0, and some groups have no row",
                .remedy = "Dump the results from their beginning. If no row is missing, add --complete."});
        return true;
    }
    int64_t stamped_ms = TIME_NONE;
    if (start.stamp_ms >= TIME_FIRST_MS &&
        !place_stamp(comparison, false, start.stamp_ms, &stamped_ms, error)) {
        return false;
    }
    const struct grid *grid = &comparison->metric->grid;
    int64_t first_ms = coverage->timeline.extent.first_ms;
    int64_t first_row_ms = coverage->published.start_ms;
    /* A topic may be cut between two rows of a window. So may a table that lacks several windows, by a LIMIT.
     */
    int64_t until_ms = start.is_cut                               ? GREATER(first_row_ms, stamped_ms)
                       : first_row_ms > grid_next(grid, first_ms) ? first_row_ms
                                                                  : grid_floor(grid, first_row_ms) - 1;
    struct hole_reason reason = {
        HOLE_RESULTS_START,
        {first_ms, until_ms},
        EXCUSES_MISSING_ROW,
        .waived = coverage->complete,
        .detail = TEXT("the results begin with the window at %s%s, later than the events", TIME(first_row_ms),
                       start.is_cut ? " and past offset 0" : ""),
        .remedy = "Export the earlier results too. If there are none, the pipeline has lost them."};
    /* A present-day time that is read in too small a unit falls in the first weeks of 1970. */
    if (first_ms >= 0 && first_ms < 60 * DAY_MS && first_row_ms > 365 * DAY_MS) {
        reason.detail = TEXT("some events are dated %s, as times in another unit would be, and have no rows",
                             TIME(first_ms));
        reason.remedy =
            TEXT("Check whether the producers have changed the unit of time from that of %s.time.format.",
                 comparison->metric->input->yaml_path);
    }
    if (until_ms >= grid_first(grid, first_ms)) {
        LIST_PUSH(coverage->reasons, reason);
    }
    return true;
}

bool hole_reasons_find_in_kafka(struct comparison *comparison, struct error *error)
{
    static const enum hole_excuse of_input[GAP_KIND_COUNT] = {EXCUSES_DIFFERENCE, EXCUSES_DIFFERENCE,
                                                              EXCUSES_DIFFERENCE, EXCUSES_SURPLUS};
    static const enum hole_excuse of_results[GAP_KIND_COUNT] = {
        EXCUSES_MISSING_ROW, EXCUSES_MISSING_ROW, EXCUSES_UNFINISHED_ROW, EXCUSES_UNFINISHED_ROW};
    static const enum hole_excuse of_late[GAP_KIND_COUNT] = {EXCUSES_SHORTFALL, EXCUSES_SHORTFALL,
                                                             EXCUSES_SHORTFALL, EXCUSES_SHORTFALL};
    const struct coverage *coverage = comparison->coverage;
    if (coverage->is_drilled ||
        (coverage->timeline.progress.count == 0 && !comparison->analysis->lacks_events)) {
        return true;
    }
    if (!add_gaps(comparison, coverage->input_stream, of_input, error)) {
        return false;
    }
    if (comparison->side != SIDE_RESULTS) {
        return true;
    }
    add_group_behind(comparison);
    return add_gaps(comparison, comparison->stream, of_results, error) &&
           (comparison->metric->lateness.policy != LATENESS_SIDE_OUTPUT ||
            add_gaps(comparison, STREAM_LATE, of_late, error)) &&
           (comparison->analysis->lacks_events || add_results_start(comparison, error));
}
