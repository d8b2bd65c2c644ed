#include "compare/coverage/timeline.h"

#include "compare/coverage/coverage.h"

enum {
    /* Fewer are accidents, however quiet the topic. */
    UNREADABLE_MIN = 5,
    /* The last one takes in any more. */
    STRETCHES_MAX = 16,
    /* Where their places say nothing of their times, one record in this many is too much. */
    UNREADABLE_SHARE = 20,
    /* Among this many upserts, one is taken to be of a new row. */
    UPSERTS_OPENING = 20
};

void timeline_init(struct timeline *timeline, const struct analysis *analysis, size_t input,
                   int64_t window_ms, int64_t allowed_ms)
{
    const struct offsets *offsets = &analysis->offsets[input];
    const struct input_summary *summary = &analysis->ledger->inputs[input];
    *timeline = (struct timeline){offsets,
                                  window_ms,
                                  window_ms + allowed_ms,
                                  .first_stamp_ms = TIME_NONE,
                                  .summary = summary,
                                  .problems = &summary->problems,
                                  .unreadable_times = {INT64_MAX, TIME_NONE},
                                  .unreadable_partitions = {{INT64_MAX, TIME_NONE}, .is_of_partition = true}};
    timeline->order_is_stated =
        summary->problems.input->changes != CHANGES_NONE ||
        (!offsets->any_absent && (offsets->partitions.count < 2 || summary->last_kafka_ms != TIME_NONE));
    for (size_t i = 0; i < offsets->partitions.count; i++) {
        LIST_PUSH(timeline->partitions,
                  (struct partition_timeline){.skips = {INT64_MAX, TIME_NONE}, .uncommitted_ms = INT64_MAX});
    }
}

void timeline_release(struct timeline *timeline)
{
    free(timeline->partitions.items);
    free(timeline->unreadable.items);
}

/* A run lasts while its unreadable records outnumber the readable ones, and its stretch ends where they led
 * by most. */
static void add_unreadable(struct timeline *timeline, int64_t count)
{
    if (timeline->run.lead == 0) {
        memset(&timeline->run, 0, sizeof timeline->run);
        timeline->run.stretch.times.start_ms =
            timeline->progress.count > 0 ? timeline->progress.reached_ms : TIME_NONE;
    }
    timeline->run.lead += count;
    timeline->run.stretch.records += count;
    if (timeline->run.lead > timeline->run.greatest_lead) {
        timeline->run.greatest_lead = timeline->run.lead;
        timeline->run.stretch.times.end_ms = INT64_MAX;
    }
}

static void end_run(struct timeline *timeline)
{
    /* The length of one at either end of the snapshot is estimated later, from the rate of the others. */
    const struct window *times = &timeline->run.stretch.times;
    if (timeline->run.greatest_lead < UNREADABLE_MIN ||
        !(timeline->run.is_long || times->start_ms == TIME_NONE || times->end_ms == INT64_MAX)) {
        return;
    }
    if (timeline->unreadable.count < STRETCHES_MAX) {
        LIST_PUSH(timeline->unreadable, timeline->run.stretch);
        return;
    }
    struct unreadable_stretch *last = &timeline->unreadable.items[STRETCHES_MAX - 1];
    window_widen(&last->times, *times);
    last->records += timeline->run.stretch.records;
}

static void continue_run(struct timeline *timeline)
{
    struct window *times = &timeline->run.stretch.times;
    int64_t now_ms = timeline->progress.reached_ms;
    times->end_ms = LESSER(times->end_ms, now_ms);
    timeline->run.is_long |= times->start_ms != TIME_NONE && now_ms - times->start_ms >= timeline->window_ms;
    if (--timeline->run.lead == 0) {
        end_run(timeline);
    }
}

/* Gives the unreadable records before this position a time, and follows their runs in each partition. */
static void place_bad_records(struct timeline *timeline, int64_t position, int64_t now_ms)
{
    const struct record_problems *problems = timeline->problems;
    for (; timeline->next_bad_record < problems->bad_records->count; timeline->next_bad_record++) {
        const struct bad_record *bad = &problems->bad_records->items[timeline->next_bad_record];
        if (bad->input != problems->input->index) {
            continue;
        }
        if (bad->position >= position) {
            break;
        }
        size_t partition = (size_t)bad->partition;
        window_widen(&timeline->unreadable_times, (struct window){now_ms, now_ms});
        if (timeline->partitions.count < 2 || partition >= timeline->partitions.count) {
            continue;
        }
        struct unreadable_stretch *run = &timeline->partitions.items[partition].run;
        run->times = (struct window){run->records++ == 0 ? now_ms : run->times.start_ms, now_ms};
        if (run->records >= UNREADABLE_MIN && now_ms - run->times.start_ms >= timeline->window_ms) {
            window_widen(&timeline->unreadable_partitions.times, run->times);
            timeline->unreadable_partitions.records =
                GREATER(timeline->unreadable_partitions.records, run->records);
        }
    }
}

static void note_pause(struct timeline *timeline, int64_t time_ms)
{
    struct window *longest = &timeline->longest_pause;
    int64_t length_ms = timeline->progress.count > 0 ? time_ms - timeline->progress.reached_ms : 0;
    if (length_ms > longest->end_ms - longest->start_ms && length_ms <= DAY_MS) {
        *longest = (struct window){timeline->progress.reached_ms, time_ms};
    }
}

static void note_offsets(struct partition_timeline *own, const struct partition_offsets *offsets,
                         const struct ledger_entry *entry)
{
    int64_t reached_so_far_ms = own->progress.count > 0 ? own->progress.reached_ms : entry->time_ms;
    if (offsets->skipped > 0 && entry->position > offsets->before_skip) {
        own->skips.start_ms = LESSER(own->skips.start_ms, LESSER(reached_so_far_ms, entry->time_ms));
        own->skips.end_ms = entry->position <= offsets->after_skip || own->skips.end_ms == TIME_NONE
                                ? GREATER(reached_so_far_ms, entry->time_ms)
                                : own->skips.end_ms;
    }
    if (offsets->uncommitted > 0 && entry->position >= offsets->first_uncommitted) {
        own->uncommitted_ms = LESSER(own->uncommitted_ms, LESSER(reached_so_far_ms, entry->time_ms));
    }
}

/* The old time of an updated or copied row is no sign that a later one came from a wrong clock. */
static void add_change(const struct timeline *timeline, struct progress *progress,
                       struct change_opening *opening, const struct ledger_entry *entry)
{
    bool is_upsert = timeline->problems->input->changes == CHANGES_UPSERT;
    bool may_be_new =
        entry->operation == OPERATION_INSERT || (is_upsert && entry->dedup_role != DEDUP_CORRECTS);
    progress_add(progress,
                 may_be_new || progress->count == 0 ? entry->time_ms
                                                    : GREATER(entry->time_ms, progress->reached_ms),
                 timeline->step_ms);
    if (!opening->is_over) {
        opening->reached_ms = progress->reached_ms;
        opening->is_over =
            is_upsert ? ++opening->records == UPSERTS_OPENING : entry->operation == OPERATION_INSERT;
    }
}

static void apply_opening(struct extent *extent, const struct change_opening *opening,
                          const struct input *input)
{
    if (input->changes != CHANGES_NONE && extent->first_ms != TIME_NONE) {
        extent->settled_ms = GREATER(extent->settled_ms, LESSER(opening->reached_ms, extent->reached_ms));
    }
}

void timeline_add(struct timeline *timeline, const struct ledger_entry *entry)
{
    if (entry->aborted || entry->class == EVENT_MALFORMED || entry->class == EVENT_REJECTED_SCHEMA) {
        return;
    }
    /* Whatever lies between two readable entries is unreadable. */
    int64_t position = entry->position - entry->rowless_before;
    if (position > timeline->next_position) {
        add_unreadable(timeline, position - timeline->next_position);
        place_bad_records(timeline, entry->position,
                          timeline->progress.count > 0
                              ? LESSER(timeline->progress.reached_ms, entry->time_ms + timeline->step_ms)
                              : entry->time_ms);
    }
    timeline->next_position = position + 1;
    if ((entry->marks & MARK_UNSETTLED) == 0) {
        struct partition_timeline *own = &timeline->partitions.items[entry->partition];
        timeline->first_stamp_ms = timeline->progress.count == 0 ? entry->kafka_ms : timeline->first_stamp_ms;
        note_offsets(own, &timeline->offsets->partitions.items[entry->partition], entry);
        own->run.records -= own->run.records > 0;
        if (!timeline->order_is_stated) {
            note_pause(timeline, entry->time_ms);
        }
        if (entry->operation == OPERATION_NONE) {
            progress_add(&own->progress, entry->time_ms, timeline->step_ms);
            progress_add(&timeline->progress, entry->time_ms, timeline->step_ms);
        } else {
            add_change(timeline, &own->progress, &own->opening, entry);
            add_change(timeline, &timeline->progress, &timeline->opening, entry);
        }
    }
    if (!timeline->order_is_stated) {
        order_add(&timeline->sample, entry->time_ms);
        if (entry_counts(entry)) {
            order_add_group(&timeline->sample, entry->group);
        }
    }
    if (timeline->run.lead > 0) {
        continue_run(timeline);
    }
}

static void finish_unreadable(struct timeline *timeline, const struct input_summary *input)
{
    int64_t records = input->records - input->problems.change_summary.without_row_count;
    if (records > timeline->next_position) {
        add_unreadable(timeline, records - timeline->next_position);
    }
    if (timeline->progress.count > 0) {
        place_bad_records(timeline, INT64_MAX, timeline->extent.reached_ms);
    }
    if (timeline->run.lead > 0) {
        end_run(timeline);
    }
    double span_ms = (double)timeline->extent.reached_ms - (double)timeline->extent.first_ms;
    double half_window = (double)timeline->progress.count * (double)timeline->window_ms /
                         GREATER(span_ms, (double)timeline->window_ms) / 2;
    int64_t all = input->problems.bad_count;
    if (timeline->order == ORDER_OTHER) {
        timeline->unreadable.count = 0;
        if (all >= UNREADABLE_MIN && all * UNREADABLE_SHARE > input->records) {
            LIST_PUSH(timeline->unreadable, (struct unreadable_stretch){{TIME_NONE, INT64_MAX}, all});
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < timeline->unreadable.count; i++) {
        struct unreadable_stretch stretch = timeline->unreadable.items[i];
        timeline->unreadable.items[kept] = stretch;
        kept += (stretch.times.start_ms != TIME_NONE && stretch.times.end_ms != INT64_MAX) ||
                (double)stretch.records > half_window;
    }
    timeline->unreadable.count = kept;
    if (timeline->unreadable_partitions.records > 0) {
        LIST_PUSH(timeline->unreadable, timeline->unreadable_partitions);
    }
}

void timeline_finish(struct timeline *timeline, enum order order)
{
    timeline->order = order;
    bool unordered = timeline->order == ORDER_OTHER && timeline->offsets->any_absent;
    timeline->extent = timeline->order == ORDER_OTHER
                           ? order_extent(&timeline->sample, timeline->step_ms)
                           : progress_extent(&timeline->progress, timeline->step_ms);
    apply_opening(&timeline->extent, &timeline->opening, timeline->problems->input);
    timeline->slowest_ms = timeline->slowest_believed_ms = timeline->extent.believed_ms;
    for (size_t i = 0; i < timeline->partitions.count; i++) {
        struct partition_timeline *own = &timeline->partitions.items[i];
        own->extent = unordered && own->progress.count > 0
                          ? timeline->extent
                          : progress_extent(&own->progress, timeline->step_ms);
        apply_opening(&own->extent, &own->opening, timeline->problems->input);
        if (own->progress.count > 0) {
            timeline->slowest_ms = LESSER(timeline->slowest_ms, own->extent.reached_ms);
            timeline->slowest_believed_ms = LESSER(timeline->slowest_believed_ms, own->extent.believed_ms);
        }
    }
    timeline->extent.reached_ms = GREATER(timeline->extent.reached_ms, timeline->slowest_ms);
    finish_unreadable(timeline, timeline->summary);
}

struct stamp_search {
    int64_t stamp_ms, step_ms;
    struct progress progress;
};

static bool advance_to_stamp(void *context, const struct ledger_entry *entry, struct error *error)
{
    (void)error;
    struct stamp_search *search = context;
    if (!entry->aborted && entry->kafka_ms != TIME_NONE && entry->kafka_ms <= search->stamp_ms) {
        progress_add(&search->progress, entry->time_ms, search->step_ms);
    }
    return true;
}

bool timeline_at_stamp(const struct comparison *comparison, int64_t stamp_ms, int64_t *time_ms,
                       struct error *error)
{
    const struct timeline *timeline = &comparison->coverage->timeline;
    struct stamp_search search = {stamp_ms, timeline->step_ms};
    if (!ledger_walk(comparison->analysis->ledger, comparison->metric_index, advance_to_stamp, &search,
                     error)) {
        return false;
    }
    /* Before the first record, the two clocks are taken to have run at one pace. */
    *time_ms =
        search.progress.count > 0 ? search.progress.reached_ms
        : timeline->first_stamp_ms < TIME_FIRST_MS || timeline->first_stamp_ms > TIME_LAST_MS
            ? stamp_ms
            : GREATER(timeline->extent.first_ms - (timeline->first_stamp_ms - stamp_ms), TIME_FIRST_MS);
    return true;
}
