#include "drill/recorder.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "drill/pipeline/environment.h"
#include "kafka/consumer.h"
#include "poll/poller.h"

enum {
    RECORDS_AT_ONCE = 8192,
    POLL_MS = 2,
    COUNT_PARTITIONS_EVERY_MS = 1000
};

struct recorder {
    const struct topics *topics;
    struct admin *admin;
    struct consumer *consumer;
    const struct settings *settings;
    struct packet_writer *writer;
    struct poller *poller; /* NULL unless tables are watched */
    const char *scratch;
    struct send_order *send_order;
    struct record_sink *sinks; /* by topic; the inputs share the first */
    /* Three alike, with the inputs' partitions first. The last is for questions to the broker. */
    struct position *starts, *nexts, *ends;
    size_t position_count;
    size_t *firsts; /* by topic: where its partition 0 is among those */
    struct partition_index partitions;
    size_t input_count; /* of those */
    int64_t counted_ms; /* when the partitions last were, on the steady clock */
    struct inferred_lags *tracker;
    struct foreign_records *others; /* by input partition */
    int64_t others_seen_ms;
    bool is_cut, results_are_closed;
    int64_t records, outputs, dead_letters;
    const char *gap;
    struct arena arena;
};

/* The first topic of that name. */
static size_t find_topic(const struct topics *topics, const char *name)
{
    size_t i = 0;
    while (i + 1 < topics->count &&
           (topics->items[i].name == NULL || strcmp(topics->items[i].name, name) != 0)) {
        i++;
    }
    return i;
}

/* Only a partition that was added needs a search. */
static void move_to(struct recorder *recorder, size_t topic, int32_t partition, int64_t offset)
{
    const char *name = recorder->topics->items[topic].name;
    for (size_t i = recorder->firsts[topic] + (size_t)partition; i < recorder->position_count; i++) {
        struct position *next = &recorder->nexts[i];
        if (next->partition == partition && strcmp(next->topic, name) == 0) {
            next->offset = GREATER(next->offset, offset);
            return;
        }
    }
}

static bool on_record(void *context, const char *topic, const struct record *record, struct error *error)
{
    struct recorder *recorder = context;
    const struct topics *topics = recorder->topics;
    struct record seen = *record;
    seen.seen_ms = clock_wall_ms();
    recorder->records++;
    size_t first = find_topic(topics, topic);
    move_to(recorder, first, record->partition, record->offset + 1);
    if (first < topics->input_count) {
        seen.input = (uint32_t)first;
        if (partition_index_has(&recorder->partitions, seen.input, record->partition)) {
            send_order_add_read(recorder->send_order, &seen);
        } else if (recorder->gap == NULL) {
            recorder->gap = arena_printf(
                &recorder->arena,
                "partition %" PRId32 " was added to %s during the drill, and another producer wrote to it",
                record->partition, topic);
        }
        return true;
    }
    if (recorder->results_are_closed) {
        return true;
    }
    recorder->outputs++;
    for (size_t i = topics->input_count; i < topics->count; i++) {
        if (!span_is(span_of(topics->items[i].name), topic)) {
            continue;
        }
        recorder->dead_letters += i == topics_dead_letter(recorder->topics);
        if (i >= topics_first_results(recorder->topics)) {
            inferred_lags_take_result(recorder->tracker, i - topics_first_results(recorder->topics), &seen);
        }
        if (!recorder->sinks[i].take(recorder->sinks[i].context, &seen, error)) {
            return false;
        }
    }
    return true;
}

static bool take_placed(void *context, const struct record *record, struct error *error)
{
    struct recorder *recorder = context;
    struct record placed = *record;
    if ((record->marks & MARK_FOREIGN) != 0) {
        struct foreign_records *others =
            &recorder->others[partition_index_find(&recorder->partitions, record->input, record->partition)];
        recorder->others_seen_ms = record->seen_ms;
        others->count++;
        others->end_offset = recorder->is_cut ? others->end_offset : record->offset + 1;
        placed.marks |= recorder->is_cut ? MARK_UNSETTLED : 0;
    }
    inferred_lags_take_input(recorder->tracker, &placed);
    return recorder->sinks[0].take(recorder->sinks[0].context, &placed, error);
}

/* Transaction markers take offsets too, so the last record need not be just before the end. */
static void on_end(void *context, const struct position *end)
{
    struct recorder *recorder = context;
    move_to(recorder, find_topic(recorder->topics, end->topic), end->partition, end->offset);
}

static void on_gap(void *context, const struct position *gap)
{
    struct recorder *recorder = context;
    if (recorder->gap == NULL) {
        recorder->gap = arena_printf(&recorder->arena,
                                     "the cluster deleted records of %s, partition %" PRId32
                                     ", before they could be read",
                                     gap->topic, gap->partition);
    }
}

bool recorder_new(struct recorder **out, const struct topics *topics, struct partition_index partitions,
                  const struct settings *settings, struct admin *admin, struct packet_writer *writer,
                  struct inferred_lags *tracker, struct error *error)
{
    struct recorder *recorder = memory_new(1, sizeof *recorder);
    struct arena *arena = &recorder->arena;
    recorder->topics = topics;
    recorder->admin = admin;
    recorder->settings = settings;
    recorder->writer = writer;
    recorder->tracker = tracker;
    recorder->counted_ms = clock_steady_ms();
    recorder->sinks = arena_new(arena, topics->count, sizeof *recorder->sinks);
    const char *sources[INPUTS_MAX] = {0};
    for (size_t i = 0; i < topics->input_count; i++) {
        sources[i] = topics->items[i].name;
    }
    recorder->sinks[0] = packet_add_inputs(writer, sources);
    for (size_t i = topics->input_count; i < topics->count; i++) {
        if (topics->items[i].name != NULL) {
            recorder->sinks[i] = packet_add_stream(writer, topics->items[i].stream, topics->items[i].name);
        }
    }
    recorder->partitions = partitions;
    recorder->input_count = partition_index_count(&partitions);
    recorder->others = arena_new(arena, recorder->input_count, sizeof *recorder->others);
    recorder->send_order = send_order_new(partitions, (struct record_sink){take_placed, recorder});
    recorder->starts = topics_positions(topics, 0, topics->count, arena, &recorder->position_count);
    recorder->firsts = arena_new(arena, topics->count, sizeof *recorder->firsts);
    for (size_t i = recorder->position_count; i-- > 0;) {
        recorder->firsts[find_topic(topics, recorder->starts[i].topic)] = i;
    }
    const struct consumer_options options = {
        .context = recorder, .on_record = on_record, .on_end = on_end, .on_gap = on_gap};
    if (!consumer_new(&recorder->consumer, settings, &options, error) ||
        !admin_offsets(admin, OFFSETS_STABLE, recorder->starts, recorder->position_count, error) ||
        !consumer_assign(recorder->consumer, recorder->starts, recorder->position_count, error)) {
        recorder_free(recorder);
        return false;
    }
    recorder->nexts = arena_copy(arena, recorder->starts, recorder->position_count, sizeof *recorder->starts);
    recorder->ends = arena_copy(arena, recorder->starts, recorder->position_count, sizeof *recorder->starts);
    *out = recorder;
    return true;
}

void recorder_free(struct recorder *recorder)
{
    if (recorder != NULL) {
        poller_free(recorder->poller);
        if (recorder->scratch != NULL) {
            file_remove_tree(recorder->scratch);
        }
        consumer_free(recorder->consumer);
        send_order_free(recorder->send_order);
        arena_free(&recorder->arena);
        free(recorder);
    }
}

bool recorder_watch_tables(struct recorder *recorder, const struct setup *setup,
                           const struct cluster *cluster, struct error *error)
{
    const char *const *environment = NULL;
    if (poller_count_tables(setup) == 0) {
        return true;
    }
    if (!file_make_scratch(&recorder->scratch, &recorder->arena, error) ||
        !environment_make(&environment, setup, recorder->topics, cluster, recorder->scratch, &recorder->arena,
                          error)) {
        return false;
    }
    recorder->poller = poller_new(setup, environment, recorder->writer);
    return poller_skip_present(recorder->poller, error) || settings_redact_error(recorder->settings, error);
}

struct send_order *recorder_send_order(struct recorder *recorder)
{
    return recorder->send_order;
}

static bool add_partition(struct recorder *recorder, struct position start, struct error *error)
{
    struct position **lists[] = {&recorder->starts, &recorder->nexts, &recorder->ends};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct position *longer = arena_new(&recorder->arena, recorder->position_count + 1, sizeof *longer);
        memcpy(longer, *lists[i], recorder->position_count * sizeof *longer);
        longer[recorder->position_count] = start;
        *lists[i] = longer;
    }
    recorder->position_count++;
    return consumer_add_partition(recorder->consumer, &start, error);
}

/* Begins to read the partitions that were added to a topic, which now has `count`. */
static bool follow_topic(struct recorder *recorder, const char *topic, int32_t count, struct error *error)
{
    int32_t known = 0;
    for (size_t i = 0; i < recorder->position_count; i++) {
        known += strcmp(recorder->starts[i].topic, topic) == 0;
    }
    for (; known < count; known++) {
        if (!add_partition(recorder, (struct position){topic, known, 0}, error)) {
            return false;
        }
    }
    return true;
}

/* Unless it must be `sure`, it does not wait for a cluster that is slow to answer. */
static bool follow_new_partitions(struct recorder *recorder, bool sure, struct error *error)
{
    recorder->counted_ms = clock_steady_ms();
    for (size_t i = 0; i < recorder->topics->count; i++) {
        const char *topic = recorder->topics->items[i].name;
        int32_t count = 0;
        if (topic == NULL) {
            continue;
        }
        if (!sure && !admin_peek_partitions(recorder->admin, topic, &count)) {
            return true;
        }
        if ((sure && !admin_count_partitions(recorder->admin, topic, &count, error)) ||
            !follow_topic(recorder, topic, count, error)) {
            return false;
        }
    }
    return true;
}

bool recorder_poll(struct recorder *recorder, int64_t timeout_ms, struct error *error)
{
    if (recorder->poller != NULL && !recorder->results_are_closed) {
        poller_serve(recorder->poller);
    }
    if (clock_steady_ms() - recorder->counted_ms >= COUNT_PARTITIONS_EVERY_MS &&
        !follow_new_partitions(recorder, false, error)) {
        return false;
    }
    return consumer_poll(recorder->consumer, timeout_ms, RECORDS_AT_ONCE, NULL, error) &&
           send_order_advance(recorder->send_order, error);
}

bool recorder_catch_up(struct recorder *recorder, int64_t timeout_ms, struct error *error)
{
    if (!follow_new_partitions(recorder, true, error) ||
        !admin_offsets(recorder->admin, OFFSETS_STABLE, recorder->ends, recorder->position_count, error)) {
        return false;
    }
    int64_t heard_ms = clock_steady_ms();
    for (size_t i = 0; i < recorder->position_count; i++) {
        const struct position end = recorder->ends[i];
        while (recorder->nexts[i].offset < end.offset) {
            int64_t before = recorder->records;
            if (clock_steady_ms() - heard_ms > timeout_ms) {
                return error_environment(error,
                                         "cannot read %s, partition %" PRId32
                                         ", up to its end at offset %" PRId64 ": the broker sends nothing",
                                         end.topic, end.partition, end.offset);
            }
            if (!clock_check(error) || !recorder_poll(recorder, POLL_MS, error)) {
                return false;
            }
            heard_ms = recorder->records > before ? clock_steady_ms() : heard_ms;
        }
    }
    return recorder->poller == NULL || recorder->results_are_closed ||
           poller_catch_up(recorder->poller, error) || settings_redact_error(recorder->settings, error);
}

static bool sum_output_ends(struct recorder *recorder, enum offset_kind kind, int64_t *sum,
                            struct error *error)
{
    struct position *outputs = recorder->ends + recorder->input_count;
    size_t count = recorder->position_count - recorder->input_count;
    bool ok = admin_offsets(recorder->admin, kind, outputs, count, error);
    for (size_t i = 0; i < count; i++) {
        *sum += outputs[i].offset;
    }
    return ok;
}

bool recorder_finds_transaction(struct recorder *recorder, bool *open, struct error *error)
{
    /* Asked in this order, no stable offset is past its end, so the sums are equal only if all are. */
    int64_t stable = 0;
    int64_t end = 0;
    bool ok = sum_output_ends(recorder, OFFSETS_STABLE, &stable, error) &&
              sum_output_ends(recorder, OFFSETS_END, &end, error);
    *open = stable != end;
    return ok;
}

int64_t recorder_input_start(const struct recorder *recorder, size_t partition)
{
    return recorder->starts[partition].offset;
}

int64_t recorder_input_next(const struct recorder *recorder, size_t partition)
{
    return recorder->nexts[partition].offset;
}

int64_t recorder_count_outputs(const struct recorder *recorder)
{
    return recorder->outputs + (recorder->poller != NULL ? poller_count(recorder->poller) : 0);
}

int64_t recorder_count_dead_letters(const struct recorder *recorder)
{
    return recorder->topics->items[topics_dead_letter(recorder->topics)].name != NULL ? recorder->dead_letters
                                                                                      : NOT_OBSERVED;
}

struct foreign_records recorder_others(const struct recorder *recorder, size_t partition)
{
    return recorder->others[partition];
}

int64_t recorder_others_seen_ms(const struct recorder *recorder)
{
    return recorder->others_seen_ms;
}

void recorder_cut_input(struct recorder *recorder)
{
    recorder->is_cut = true;
}

void recorder_close_results(struct recorder *recorder)
{
    recorder->results_are_closed = true;
}

const char *recorder_gap(const struct recorder *recorder)
{
    return recorder->gap;
}
