#include "replay/recorded_steps.h"

#include <inttypes.h>

#include "replay/inferred_waits.h"
#include "traffic/generator.h"

enum {
    RECENT_SENDS = 8,
    MARKS_OF_THE_RECORDING = MARK_UNSETTLED | MARK_FOREIGN | MARK_NO_OFFSET | MARK_SPLIT
};

static const char SEND_ABORTED[] = "send_aborted";

/* STEP_SEND if the name is no step's. */
static enum step_kind kind_of(const char *name)
{
    for (enum step_kind kind = 0; step_kind_names[kind] != NULL; kind++) {
        if (strcmp(step_kind_names[kind], name) == 0) {
            return kind;
        }
    }
    return STEP_SEND;
}

static bool take_recorded_steps(struct recorded_steps *recorded, struct error *error)
{
    const struct facts *facts = packet_facts(recorded->packet);
    int64_t position = 0;
    if (facts->faults.count > FAULTS_MAX) {
        return error_set(error, "it has more than the limit of %d faults", FAULTS_MAX);
    }
    for (size_t i = 0; i < facts->steps.count; i++) {
        const struct step_fact *step = &facts->steps.items[i];
        enum step_kind kind = kind_of(step->kind);
        if (kind == STEP_SEND) {
            return error_set(error, "this release does not know its step '%.60s'; upgrade paritydrill",
                             step->kind);
        }
        /* Any other argument is a fault's index. */
        int64_t most = kind == STEP_WAIT ? TIME_LAST_MS : (int64_t)facts->faults.count - 1;
        bool needs_none = kind == STEP_SYNC || kind == STEP_KILL || kind == STEP_STOP || kind == STEP_RESTART;
        if (step->position < position || (!needs_none && (step->argument < 0 || step->argument > most))) {
            return error_set(error, "it is damaged: its step %zu (%s) is out of range", i + 1, step->kind);
        }
        position = step->position;
        recorded->restarts |= kind == STEP_RESTART || kind == STEP_KILL || kind == STEP_STOP;
        LIST_PUSH(recorded->steps, *step);
    }
    return true;
}

static bool make_send(struct recorded_steps *recorded, const struct record *record, struct step *send,
                      struct event *event, struct error *error)
{
    *send = (struct step){STEP_SEND, .record = *record};
    if (record->partition >= PARTITIONS_MAX || record->partition < PARTITION_NONE) {
        return error_set(error, "its partition %" PRId32 " is past the limit of %d partitions",
                         record->partition, PARTITIONS_MAX);
    }
    if (!event_decoders_decode(&recorded->decoders, record, event, error)) {
        return false;
    }
    send->event_time_ms = event->time_ms;
    send->record.marks &= ~(uint32_t)MARKS_OF_THE_RECORDING;
    if (record->partition == PARTITION_NONE) {
        /* Only one partition keeps the order of a file's lines. */
        int key_field = generator_key_field(recorded->setup, event->input);
        send->record.partition = 0;
        if (record->key.data == NULL && key_field != FIELD_NONE &&
            value_is_scalar(&event->values[key_field])) {
            send->record.key = event->values[key_field].text;
        }
        const char *problem = schema_encoder_convert(&recorded->encoder, event->input, &send->record);
        if (problem != NULL && event->class != EVENT_MALFORMED) {
            return error_set(error, "its record %" PRId64 " cannot be sent as %s: %s", record->offset,
                             wire_title(&event->input->wire), problem);
        }
    }
    return true;
}

/* When a record came: when we sent it, or else by its Kafka timestamp, or else by the events' own clock. */
static int64_t arrival_ms(const struct record *record, int64_t clock_ms)
{
    int64_t time_ms = record->seen_ms != 0                ? record->seen_ms
                      : record->timestamp_ms != TIME_NONE ? record->timestamp_ms
                                                          : clock_ms;
    return time_ms >= TIME_FIRST_MS && time_ms <= TIME_LAST_MS ? time_ms : TIME_NONE;
}

struct input_scan {
    struct recorded_steps *recorded;
    struct inferred_waits *waits;
};

static bool scan_record(void *context, const struct record *record, struct error *error)
{
    struct input_scan *scan = context;
    struct recorded_steps *recorded = scan->recorded;
    struct step send;
    struct event event;
    if ((record->marks & MARK_FURTHER_CHANGE) != 0) {
        return true;
    }
    if (!make_send(recorded, record, &send, &event, error)) {
        return false;
    }
    bool closing = (record->marks & MARK_CLOSING) != 0;
    recorded->sends++;
    recorded->has_closing |= closing;
    recorded->latest_ms = closing ? recorded->latest_ms : GREATER(recorded->latest_ms, event.time_ms);
    int32_t *partitions = &recorded->partition_counts[record->input];
    *partitions = GREATER(*partitions, send.record.partition + 1);
    if (scan->waits != NULL) {
        inferred_waits_add(scan->waits, record->input, send.record.partition,
                           event.class == EVENT_ACCEPTED ? event.time_ms : TIME_NONE,
                           arrival_ms(record, recorded->latest_ms));
    }
    return true;
}

static bool scan_input(struct recorded_steps *recorded, struct error *error)
{
    struct input_scan scan = {recorded, recorded->is_capture ? inferred_waits_new(recorded->setup) : NULL};
    bool ok = packet_read(recorded->packet, STREAM_INPUT, (struct record_sink){scan_record, &scan}, error);
    if (scan.waits != NULL) {
        size_t count = 0;
        const struct step_fact *steps = inferred_waits_steps(scan.waits, &count, &recorded->holds);
        for (size_t i = 0; i < count; i++) {
            LIST_PUSH(recorded->steps, steps[i]);
        }
        inferred_waits_free(scan.waits);
    }
    return ok && (recorded->sends > 0 || error_set(error, "it holds no input record to send"));
}

static bool scan_aborted(struct recorded_steps *recorded, struct error *error)
{
    int64_t placed = 0;
    for (size_t i = 0; i < recorded->steps.count; i++) {
        placed += strcmp(recorded->steps.items[i].kind, SEND_ABORTED) == 0;
    }
    struct packet_cursor *cursor = packet_cursor_new(recorded->packet, STREAM_ABORTED);
    struct record record;
    enum read_result result = packet_cursor_seek(cursor, placed, &record, error);
    packet_cursor_free(cursor);
    recorded->omits_aborted = result == READ_OK;
    return result != READ_FAILED;
}

bool recorded_steps_open(struct recorded_steps *recorded, struct packet *packet, const struct setup *setup,
                         struct error *error)
{
    const struct facts *facts = packet_facts(packet);
    *recorded =
        (struct recorded_steps){packet,
                                setup,
                                {setup->contract},
                                .latest_ms = TIME_NONE,
                                .is_capture = span_is(span_of(facts_text(facts, META_KIND)), "reconcile")};
    size_t input_count = setup->contract->input_count;
    for (size_t i = 0; i < input_count; i++) {
        recorded->partition_counts[i] = 1;
    }
    for (size_t i = 0; i < facts->partitions.count; i++) {
        const struct partition_fact *fact = &facts->partitions.items[i];
        if ((uint64_t)fact->input < input_count &&
            fact->partition >= recorded->partition_counts[fact->input] && fact->partition < PARTITIONS_MAX) {
            recorded->partition_counts[fact->input] = (int32_t)fact->partition + 1;
        }
    }
    if (!packet_check_inputs(packet, setup->contract, error)) {
        return false;
    }
    bool ok = event_decoders_open(&recorded->decoders, error) &&
              (recorded->is_capture || take_recorded_steps(recorded, error)) && scan_input(recorded, error) &&
              scan_aborted(recorded, error);
    recorded->partitions = partition_index_of(recorded->partition_counts);
    return ok || error_prefix(error, "%s cannot be replayed", packet_path(packet));
}

void recorded_steps_close(struct recorded_steps *recorded)
{
    event_decoders_release(&recorded->decoders);
    schema_encoder_free(&recorded->encoder);
    free(recorded->steps.items);
    free(recorded->added_restarts.items);
    *recorded = (struct recorded_steps){0};
}

struct player {
    struct recorded_steps *recorded;
    struct step_sink sink;
    size_t next_step;
    int64_t position;
    struct packet_cursor *aborted;
    int64_t aborted_count;
    int64_t window_ms;
    int64_t clock_ms; /* where the bulk of the traffic stands */
    int64_t recent_ms[RECENT_SENDS];
    size_t recent_count;
};

static bool play_aborted(struct player *player, struct step step, struct error *error)
{
    struct record record;
    struct event event;
    struct step send;
    enum read_result result = packet_cursor_seek(player->aborted, player->aborted_count++, &record, error);
    if (result != READ_OK) {
        return result == READ_END && error_set(error, "the packet lacks an aborted record that it names");
    }
    if (!make_send(player->recorded, &record, &send, &event, error)) {
        return false;
    }
    step.record = send.record;
    step.event_time_ms = send.event_time_ms;
    return (step.record.partition < player->recorded->partition_counts[record.input] ||
            error_set(error, "the packet has an aborted record on a partition that its input lacks")) &&
           player->sink.take(player->sink.context, &step, error);
}

static bool play_steps(struct player *player, int64_t position, struct error *error)
{
    const struct recorded_steps *recorded = player->recorded;
    bool ok = true;
    while (ok && player->next_step < recorded->steps.count &&
           recorded->steps.items[player->next_step].position <= position) {
        const struct step_fact *fact = &recorded->steps.items[player->next_step++];
        struct step step = {kind_of(fact->kind), fact->argument, .event_time_ms = TIME_NONE,
                            .due_ms = player->clock_ms};
        ok = strcmp(fact->kind, SEND_ABORTED) == 0 ? play_aborted(player, step, error)
                                                   : player->sink.take(player->sink.context, &step, error);
    }
    return ok;
}

/* A wrong clock must not move it. A drill marks what its faults touched; in a capture, a time far ahead of
 * its neighbours is believed only once they follow. */
static void advance_clock(struct player *player, const struct step *send)
{
    int64_t time_ms = send->event_time_ms;
    if (time_ms == TIME_NONE || send->record.faults != 0) {
        return;
    }
    player->recent_ms[player->recent_count++ % RECENT_SENDS] = time_ms;
    int64_t least_ms = time_ms;
    for (size_t i = 0; player->recorded->is_capture && i < LESSER(player->recent_count, RECENT_SENDS); i++) {
        least_ms = LESSER(least_ms, player->recent_ms[i]);
    }
    player->clock_ms = GREATER(player->clock_ms, time_ms - least_ms > player->window_ms ? least_ms : time_ms);
}

static bool play_record(void *context, const struct record *record, struct error *error)
{
    struct player *player = context;
    struct step send;
    struct event event;
    if ((record->marks & MARK_FURTHER_CHANGE) != 0) {
        return true;
    }
    if (!play_steps(player, player->position, error) ||
        !make_send(player->recorded, record, &send, &event, error)) {
        return false;
    }
    /* The driver placed its steps among its own sends. */
    player->position += player->recorded->is_capture || (record->marks & MARK_FOREIGN) == 0;
    advance_clock(player, &send);
    send.due_ms = player->clock_ms;
    send.record.seen_ms = arrival_ms(record, player->clock_ms);
    return player->sink.take(player->sink.context, &send, error);
}

static bool play(struct player *player, struct recorded_steps *recorded, struct step_sink sink,
                 struct error *error)
{
    *player = (struct player){recorded, sink, .aborted = packet_cursor_new(recorded->packet, STREAM_ABORTED),
                              .window_ms = contract_scale(recorded->setup->contract).window_ms,
                              .clock_ms = TIME_NONE};
    bool ok = packet_read(recorded->packet, STREAM_INPUT, (struct record_sink){play_record, player}, error) &&
              play_steps(player, INT64_MAX, error);
    packet_cursor_free(player->aborted);
    return ok;
}

bool recorded_steps_play(struct recorded_steps *recorded, struct step_sink sink, struct error *error)
{
    struct player player;
    return play(&player, recorded, sink, error);
}

static void insert_step(struct recorded_steps *recorded, int64_t position, enum step_kind kind)
{
    size_t i = recorded->steps.count;
    LIST_PUSH(recorded->steps, (struct step_fact){0});
    for (; i > 0 && recorded->steps.items[i - 1].position > position; i--) {
        recorded->steps.items[i] = recorded->steps.items[i - 1];
    }
    recorded->steps.items[i] = (struct step_fact){position, step_kind_names[kind]};
}

static int by_position(const void *left, const void *right)
{
    return ORDER(((const struct added_restart *)left)->position,
                 ((const struct added_restart *)right)->position);
}

void recorded_steps_add_restart(struct recorded_steps *recorded, struct added_restart restart)
{
    for (size_t i = 0; i < recorded->added_restarts.count; i++) {
        if (recorded->added_restarts.items[i].position == restart.position) {
            return;
        }
    }
    LIST_PUSH(recorded->added_restarts, restart);
    LIST_SORT(recorded->added_restarts, by_position);
    insert_step(recorded, restart.position, STEP_SYNC);
    insert_step(recorded, restart.position, restart.how);
    insert_step(recorded, restart.position, STEP_RESTART);
    recorded->restarts = true;
}

/* How one kind of time, arrival or event, moves through the traffic. */
struct time_scan {
    int64_t first_ms, last_ms;
    int64_t position; /* past the last record that moved it to before the time sought; 0 if none did */
};

struct time_search {
    struct player player;
    int64_t time_ms;
    struct time_scan arrival, event;
};

static void extend(struct time_scan *times, int64_t time_ms, const struct time_search *search)
{
    times->first_ms = times->first_ms == TIME_NONE ? time_ms : times->first_ms;
    times->last_ms = time_ms;
    times->position = time_ms < search->time_ms ? search->player.position : times->position;
}

/* Duplicates and late events do not move event time, so those that lie at the crash come after it. */
static bool seek_time(void *context, const struct step *step, struct error *error)
{
    (void)error;
    struct time_search *search = context;
    if (step->kind != STEP_SEND || (step->record.marks & MARK_CLOSING) != 0) {
        return true;
    }
    if (step->record.seen_ms != TIME_NONE && step->record.seen_ms >= search->arrival.last_ms) {
        extend(&search->arrival, step->record.seen_ms, search);
    }
    if (step->due_ms > search->event.last_ms) {
        extend(&search->event, step->due_ms, search);
    }
    return true;
}

static const char *describe_span(struct arena *arena, const struct time_scan *times)
{
    return times->first_ms == TIME_NONE
               ? "not known"
               : arena_printf(arena, "from %s to %s", calendar_text(arena, times->first_ms),
                              calendar_text(arena, times->last_ms));
}

bool recorded_steps_add_crash(struct recorded_steps *recorded, int64_t time_ms, struct error *error)
{
    struct time_search search = {
        .time_ms = time_ms, .arrival = {TIME_NONE, TIME_NONE}, .event = {TIME_NONE, TIME_NONE}};
    if (!play(&search.player, recorded, (struct step_sink){seek_time, &search}, error)) {
        return false;
    }
    const struct time_scan *scans[] = {&search.arrival, &search.event};
    for (size_t i = 0; i < COUNT_OF(scans); i++) {
        if (scans[i]->position > 0 && time_ms <= scans[i]->last_ms) {
            recorded_steps_add_restart(recorded,
                                       (struct added_restart){scans[i]->position, STEP_KILL, NULL, time_ms});
            return true;
        }
    }
    struct arena arena = {0};
    error_write(error, ERROR_INPUT,
                "%s is not between two of the packet's records: their Kafka timestamps are %s, and their "
                "event times %s",
                calendar_text(&arena, time_ms), describe_span(&arena, &search.arrival),
                describe_span(&arena, &search.event));
    arena_free(&arena);
    return false;
}

static bool date_restart(void *context, const struct step *step, struct error *error)
{
    (void)error;
    const struct player *player = context;
    for (size_t i = 0; step->kind == STEP_RESTART && i < player->recorded->added_restarts.count; i++) {
        struct added_restart *restart = &player->recorded->added_restarts.items[i];
        restart->time_ms = restart->position == player->position ? step->due_ms : restart->time_ms;
    }
    return true;
}

bool recorded_steps_date_restarts(struct recorded_steps *recorded, struct error *error)
{
    struct player player;
    return recorded->added_restarts.count == 0 ||
           play(&player, recorded, (struct step_sink){date_restart, &player}, error);
}
