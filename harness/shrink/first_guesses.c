#include "shrink/first_guesses.h"

#include "compare/late_on_purpose.h"
#include "events/filter.h"
#include "spec/scenario.h"

enum {
    SAMPLE_SPREAD = 200, /* records, evenly through the input */
    WAITS_KEPT = 10,     /* the slices of one hold */
    SAMPLE_UNUSUAL = 16  /* of each fault's records, and of the bad ones */
};

const char *const guess_names[GUESS_COUNT] = {"one event of the finding",
                                              "that event and those that set the watermark",
                                              "the finding's cell",
                                              "a sample",
                                              "the finding's window and its neighbours",
                                              "all the input"};

/* Lower is better: a cell, sure evidence, and few events. */
static int compare_targets(const struct finding *a, const struct finding *b)
{
    if ((a->cell.group.data == NULL) != (b->cell.group.data == NULL)) {
        return a->cell.group.data == NULL ? 1 : -1;
    }
    return a->evidence != b->evidence ? ORDER(a->evidence, b->evidence)
                                      : ORDER(a->event_ids.count, b->event_ids.count);
}

const struct finding *first_guesses_choose(const struct findings *findings, const char *cause)
{
    const struct finding *best = NULL;
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        /* A baseline is the user's own batch job, which no drill runs. */
        if (finding->severity != SEVERITY_FAIL || strcmp(finding->check, "baseline") == 0) {
            continue;
        }
        cause = cause != NULL ? cause : finding->cause;
        if (strcmp(finding->cause, cause) == 0 && (best == NULL || compare_targets(finding, best) < 0)) {
            best = finding;
        }
    }
    return best;
}

/* A partition's latest record of its greatest time. */
struct latest_record {
    size_t position;
    int64_t time_ms;
};

struct guesser {
    struct first_guesses *guesses;
    const struct recorded_steps *recorded_steps;
    size_t next_step;
    size_t after_waits[WAITS_KEPT]; /* the positions of the records after the latest waits */
    size_t wait_count;
    const struct contract *contract;
    const struct finding *finding;
    struct event_decoders decoders;
    struct interner names; /* the finding's events */
    /* Of a query's finding: the values that may join an event to its row, and when its first event was. */
    struct interner join_values;
    int64_t named_ms;
    struct buffer scratch;
    size_t position;
    LIST(struct latest_record) latest; /* for each partition */
    int64_t greatest_ms;
    struct late_on_purpose on_purpose;
    bool has_companion;
    size_t unusual_counts[FAULTS_MAX + 1];
};

static void pick(struct guesser *guesser, size_t position, enum guess guess)
{
    guesser->guesses->by_record[position] |= (uint8_t)(1U << guess);
}

/* With the record go those that set the pipeline's watermark, and those that kept it busy in a hold. */
static void pick_with_watermark(struct guesser *guesser, enum guess guess)
{
    pick(guesser, guesser->position, guess);
    for (size_t i = 0; i < LESSER(guesser->wait_count, WAITS_KEPT); i++) {
        pick(guesser, guesser->after_waits[i], guess);
    }
    for (size_t i = 0; i < guesser->latest.count; i++) {
        if (guesser->latest.items[i].time_ms != TIME_NONE) {
            pick(guesser, guesser->latest.items[i].position, guess);
        }
    }
}

static void sample(struct guesser *guesser, const struct record *record, const struct event *event)
{
    bool wanted = guesser->position % (guesser->guesses->count / SAMPLE_SPREAD + 1) == 0;
    if (record->faults != 0 || event->class != EVENT_ACCEPTED) {
        size_t kind = record->faults != 0 ? (size_t)__builtin_ctzll(record->faults) : FAULTS_MAX;
        wanted |= guesser->unusual_counts[kind]++ < SAMPLE_UNUSUAL;
    }
    if (wanted) {
        pick(guesser, guesser->position, GUESS_SAMPLE);
    }
}

static bool is_in_group(struct guesser *guesser, const struct event *event)
{
    const struct finding *finding = guesser->finding;
    guesser->scratch.length = 0;
    event_pack_fields(&guesser->scratch, event->input, event, &finding->metric->group_by);
    return finding->cell.group.data != NULL &&
           span_equal(buffer_span(&guesser->scratch), finding->cell.group);
}

static void pick_for_window(struct guesser *guesser, const struct record *record, const struct event *event)
{
    const struct finding *finding = guesser->finding;
    const struct grid *grid = &finding->metric->grid;
    int64_t time_ms = finding->metric->clock == CLOCK_PROCESSING ? record->timestamp_ms : event->time_ms;
    int64_t end_ms = grid_end(grid, finding->cell.window.start_ms);
    if (time_ms < finding->cell.window.start_ms - grid->size_ms || time_ms >= end_ms + grid->size_ms) {
        return;
    }
    pick(guesser, guesser->position, GUESS_WINDOW);
    if (time_ms < finding->cell.window.start_ms || time_ms >= end_ms || event->class != EVENT_ACCEPTED ||
        !is_in_group(guesser, event)) {
        return;
    }
    pick(guesser, guesser->position, GUESS_CELL);
    if (guesser->greatest_ms >= end_ms) {
        pick_with_watermark(guesser, GUESS_CELL);
        pick_with_watermark(guesser, GUESS_WINDOW);
    }
}

static bool is_read(const struct guesser *guesser, const struct event *event)
{
    return guesser->finding->metric == NULL || metric_reads(guesser->finding->metric, event->input);
}

/* Its place among the finding's events, or INTERNER_ABSENT. */
static uint32_t find_name(struct guesser *guesser, const struct record *record, const struct event *event)
{
    guesser->scratch.length = 0;
    event_write_name(&guesser->scratch, event->input, event, record);
    return is_read(guesser, event) ? interner_find(&guesser->names, buffer_span(&guesser->scratch))
                                   : INTERNER_ABSENT;
}

static bool note_join_values(void *context, const struct record *record, struct error *error)
{
    struct guesser *guesser = context;
    struct event event;
    if (!event_decoders_decode(&guesser->decoders, record, &event, error)) {
        return false;
    }
    const struct input *input = event.input;
    if (find_name(guesser, record, &event) != 0) {
        return true;
    }
    guesser->named_ms = guesser->named_ms == TIME_NONE ? event.time_ms : guesser->named_ms;
    for (int i = 0; i < (int)input->field_count; i++) {
        if ((i == input->id || i == input->key || input->fields[i].refers.node != NULL) &&
            value_is_scalar(&event.values[i])) {
            (void)interner_add(&guesser->join_values, event.values[i].text);
        }
    }
    return true;
}

static bool find_join_values(struct guesser *guesser, struct error *error)
{
    for (struct unpacker in = unpacker_of(guesser->finding->cell.group); unpacker_more(&in);) {
        struct span value = unpack_span(&in);
        if (value.data != NULL) {
            (void)interner_add(&guesser->join_values, value);
        }
    }
    return interner_count(&guesser->names) == 0 ||
           packet_read(guesser->recorded_steps->packet, STREAM_INPUT,
                       (struct record_sink){note_join_values, guesser}, error);
}

/* Nothing says which events a query's row is made of. The likely ones share a value with it or with its first
 * event, and the next are near that event in time. */
static void pick_for_row(struct guesser *guesser, const struct event *event)
{
    bool shares_value = false;
    for (size_t i = 0; i < event->input->field_count; i++) {
        shares_value |= value_is_scalar(&event->values[i]) &&
                        interner_find(&guesser->join_values, event->values[i].text) != INTERNER_ABSENT;
    }
    if (shares_value) {
        pick(guesser, guesser->position, GUESS_CELL);
    }
    if (shares_value ||
        (guesser->named_ms != TIME_NONE && event->time_ms != TIME_NONE &&
         llabs(event->time_ms - guesser->named_ms) <= guesser->finding->metric->drill_grid.size_ms)) {
        pick(guesser, guesser->position, GUESS_WINDOW);
    }
}

/* An event that counts beside the named one: a cell with no row at all might be given another cause. */
static void pick_companion(struct guesser *guesser, const struct event *event)
{
    bool fits = guesser->finding->cell.group.data == NULL ||
                (guesser->guesses->by_record[guesser->position] >> GUESS_CELL & 1) != 0;
    if (!guesser->has_companion && fits && is_read(guesser, event) &&
        filter_counts(guesser->contract, event)) {
        guesser->has_companion = true;
        pick(guesser, guesser->position, GUESS_ALONE);
        pick(guesser, guesser->position, GUESS_EVENT);
    }
}

static void note_waits(struct guesser *guesser)
{
    const struct recorded_steps *recorded_steps = guesser->recorded_steps;
    for (; guesser->next_step < recorded_steps->steps.count &&
           recorded_steps->steps.items[guesser->next_step].position <= (int64_t)guesser->position;
         guesser->next_step++) {
        if (strcmp(recorded_steps->steps.items[guesser->next_step].kind, step_kind_names[STEP_WAIT]) == 0) {
            guesser->after_waits[guesser->wait_count++ % WAITS_KEPT] = guesser->position;
        }
    }
}

static void note_latest(struct guesser *guesser, size_t partition, const struct event *event)
{
    while (guesser->latest.count <= partition) {
        LIST_PUSH(guesser->latest, (struct latest_record){0, TIME_NONE});
    }
    if (event->class == EVENT_ACCEPTED && event->time_ms >= guesser->latest.items[partition].time_ms) {
        guesser->latest.items[partition] = (struct latest_record){guesser->position, event->time_ms};
        guesser->greatest_ms = GREATER(guesser->greatest_ms, event->time_ms);
    }
}

/* The judge believes a script's `late: true`, so a mark that it did not believe would excuse the very loss
 * that is being shrunk. Call this after note_latest. */
static void note_lateness(struct guesser *guesser, const struct record *record, const struct event *event)
{
    bool is_late = (record->marks & MARK_LATE_ON_PURPOSE) != 0;
    if (guesser->finding->metric != NULL && event->class == EVENT_ACCEPTED && is_read(guesser, event)) {
        int64_t partition_ms =
            guesser->latest.items[recorded_steps_partition(guesser->recorded_steps, record)].time_ms;
        late_on_purpose_note(&guesser->on_purpose, record->faults, event->time_ms);
        is_late = late_on_purpose_holds(&guesser->on_purpose,
                                        &(struct arrival){record->marks, record->faults, event->time_ms,
                                                          partition_ms, guesser->greatest_ms});
    }
    if (is_late) {
        guesser->guesses->by_record[guesser->position] |= 1U << LATE_ON_PURPOSE_BIT;
    }
}

static bool take_record(void *context, const struct record *record, struct error *error)
{
    struct guesser *guesser = context;
    const struct finding *finding = guesser->finding;
    struct event event;
    if (guesser->position == guesser->guesses->count) {
        return error_set(error, "the packet changed while it was read");
    }
    if (!event_decoders_decode(&guesser->decoders, record, &event, error)) {
        return false;
    }
    note_waits(guesser);
    pick(guesser, guesser->position, GUESS_ALL);
    sample(guesser, record, &event);
    if (finding->metric != NULL && finding->metric->query != NULL) {
        pick_for_row(guesser, &event);
    } else if (finding->metric != NULL && finding->cell.window.start_ms != TIME_NONE &&
               is_read(guesser, &event)) {
        pick_for_window(guesser, record, &event);
    }
    pick_companion(guesser, &event);
    uint32_t name = find_name(guesser, record, &event);
    if (name == 0) {
        pick(guesser, guesser->position, GUESS_ALONE);
    }
    if (name != INTERNER_ABSENT && name < SAMPLE_UNUSUAL) {
        pick_with_watermark(guesser, name == 0 ? GUESS_EVENT : GUESS_SAMPLE);
    }
    if (name != INTERNER_ABSENT && finding->cell.group.data != NULL) {
        pick_with_watermark(guesser, GUESS_CELL);
        pick_with_watermark(guesser, GUESS_WINDOW);
    }
    if (is_read(guesser, &event)) {
        note_latest(guesser, recorded_steps_partition(guesser->recorded_steps, record), &event);
    }
    note_lateness(guesser, record, &event);
    guesser->position++;
    return true;
}

bool first_guesses_take(struct first_guesses *guesses, const struct recorded_steps *recorded_steps,
                        const struct contract *contract, const struct finding *finding, struct error *error)
{
    *guesses =
        (struct first_guesses){memory_new((size_t)recorded_steps->sends, 1), (size_t)recorded_steps->sends};
    struct guesser guesser = {
        guesses,
        recorded_steps,
        .contract = contract,
        .finding = finding,
        .decoders.contract = contract,
        .named_ms = TIME_NONE,
        .greatest_ms = TIME_NONE,
        .on_purpose = late_on_purpose_begin(packet_facts(recorded_steps->packet), finding->metric)};
    for (size_t i = 0; i < finding->event_ids.count; i++) {
        (void)interner_add(&guesser.names, span_of(finding->event_ids.items[i]));
    }
    bool ok =
        (finding->metric == NULL || finding->metric->query == NULL || find_join_values(&guesser, error)) &&
        packet_read(recorded_steps->packet, STREAM_INPUT, (struct record_sink){take_record, &guesser}, error);
    event_decoders_release(&guesser.decoders);
    interner_free(&guesser.join_values);
    interner_free(&guesser.names);
    buffer_free(&guesser.scratch);
    free(guesser.latest.items);
    return ok;
}
