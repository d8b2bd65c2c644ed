#include "shrink/shrink_input.h"

#include "events/filter.h"

struct input_loader {
    struct shrink_input *input;
    struct recorded_steps *recorded_steps;
    const struct first_guesses *guesses;
    enum guess guess;
    bool places_pauses;
    size_t position;
    size_t bytes;
    bool past_traffic;
    enum step_kind previous;
    size_t hold; /* the action of the waits since the last other action; 0 if there are none */
    int64_t hold_ms;
    size_t begins[FAULTS_MAX]; /* one more than the index of each fault's first step; 0 before it begins */
    int releasing;             /* the placed pause whose records are coming out, or -1 */
};

static struct shrink_step *add(struct input_loader *loader, enum shrink_step_kind kind, int64_t argument,
                               size_t action)
{
    LIST_PUSH(loader->input->steps, (struct shrink_step){kind, argument, action});
    return &loader->input->steps.items[loader->input->steps.count - 1];
}

/* Our own time of sending is better taken anew, in a file that is kept for years. */
static bool timestamp_matters(const struct recorded_steps *recorded_steps, const struct record *record)
{
    if (record->timestamp_ms < 0 || record->timestamp_ms > TIME_LAST_MS) {
        return false;
    }
    return recorded_steps->is_capture ||
           recorded_steps->setup->scenario->traffic.timestamp == TIMESTAMP_EVENT || record->seen_ms < 0 ||
           llabs(record->timestamp_ms - record->seen_ms) > SECOND_MS;
}

static bool take_send(struct input_loader *loader, const struct step *step, struct error *error)
{
    struct shrink_input *input = loader->input;
    const struct record *record = &step->record;
    size_t position = loader->position++;
    bool closes = (record->marks & MARK_CLOSING) != 0;
    loader->past_traffic |= closes;
    if (closes || position >= loader->guesses->count ||
        (loader->guesses->by_record[position] >> loader->guess & 1) == 0) {
        return true;
    }
    loader->bytes += record->key.length + record->value.length + record->headers.length;
    input->overflows |= input->sends == SHRINK_INPUT_SENDS_MAX || loader->bytes > SHRINK_INPUT_BYTES_MAX;
    struct event event;
    if (input->overflows) {
        return true;
    }
    if (!event_decoders_decode(&loader->recorded_steps->decoders, record, &event, error)) {
        return false;
    }
    struct shrink_step *item = add(loader, SHRINK_SEND, 0, 0);
    item->faults = record->faults;
    item->counts = filter_counts(loader->recorded_steps->setup->contract, &event);
    item->input = event.input->is_one_of_several ? event.input->name : NULL;
    item->partition = (int32_t)recorded_steps_partition(loader->recorded_steps, record);
    item->event_time_ms = event.time_ms;
    item->record = (struct record){
        record->partition,
        (loader->guesses->by_record[position] >> LATE_ON_PURPOSE_BIT & 1) != 0 ? MARK_LATE_ON_PURPOSE : 0,
        .timestamp_ms = timestamp_matters(loader->recorded_steps, record) ? record->timestamp_ms : TIME_NONE,
        .key = arena_span(&input->arena, record->key),
        .value = arena_span(&input->arena, record->value),
        .headers = arena_span(&input->arena, record->headers),
        .input = record->input,
    };
    input->sends++;
    return true;
}

static void take_wait(struct input_loader *loader, int64_t wait_ms)
{
    struct shrink_input *input = loader->input;
    if (loader->hold == 0) {
        loader->hold = ++input->action_count;
        loader->hold_ms = 0;
    }
    loader->hold_ms = LESSER(loader->hold_ms + wait_ms, TIME_LAST_MS);
    input->longest_hold_ms = GREATER(input->longest_hold_ms, loader->hold_ms);
    (void)add(loader, SHRINK_WAIT, wait_ms, loader->hold);
}

/* The sync that stood for the fault's beginning becomes the beginning itself. */
static void place_fault(struct input_loader *loader, size_t fault, int32_t partition)
{
    struct shrink_input *input = loader->input;
    struct shrink_step *begin =
        loader->begins[fault] > 0 ? &input->steps.items[loader->begins[fault] - 1] : NULL;
    if (begin != NULL && begin->kind != SHRINK_BEGIN) {
        *begin =
            (struct shrink_step){SHRINK_BEGIN, (int64_t)fault, ++input->action_count, UINT64_C(1) << fault};
        input->needs_partition[fault] = partition;
    }
}

static void add_end(struct input_loader *loader, size_t fault)
{
    struct shrink_step end = loader->input->steps.items[loader->begins[fault] - 1];
    end.kind = end.kind == SHRINK_BEGIN ? SHRINK_END : SHRINK_SYNC;
    LIST_PUSH(loader->input->steps, end);
}

static void end_fault(struct input_loader *loader, size_t fault)
{
    struct shrink_input *input = loader->input;
    const struct fault_fact *fact = &packet_facts(loader->recorded_steps->packet)->faults.items[fault];
    bool places_pause = loader->places_pauses && fact->pauses != 0;
    if (loader->begins[fault] == 0) {
        return;
    }
    for (size_t i = loader->begins[fault]; i < input->steps.count; i++) {
        struct shrink_step *item = &input->steps.items[i];
        if (item->action != 0 && item->faults == 0) {
            item->faults = UINT64_C(1) << fault;
            /* A pause that is placed makes its own hold. */
            item->argument = places_pause && item->kind == SHRINK_WAIT ? 0 : item->argument;
        }
    }
    if (places_pause) {
        /* It will hold back what the script gives it, so its records belong before its end. */
        const struct partition_index *partitions = &loader->recorded_steps->partitions;
        bool is_known = (uint64_t)fact->input < INPUTS_MAX &&
                        partition_index_has(partitions, (uint32_t)fact->input, (int32_t)fact->partition);
        place_fault(loader, fault,
                    is_known ? (int32_t)partition_index_find(partitions, (uint32_t)fact->input,
                                                             (int32_t)fact->partition)
                             : PARTITION_NONE);
        loader->releasing = (int)fault;
    } else {
        add_end(loader, fault);
    }
}

static void take_action(struct input_loader *loader, const struct step *step)
{
    struct shrink_input *input = loader->input;
    size_t fault = (size_t)step->argument;
    bool after_wait = loader->previous == STEP_WAIT;
    if (step->kind == STEP_SYNC) {
        (void)add(loader, SHRINK_SYNC, 0, 0);
    } else if (step->kind == STEP_KILL || step->kind == STEP_STOP) {
        (void)add(loader, step->kind == STEP_KILL ? SHRINK_KILL : SHRINK_STOP, 0,
                  after_wait ? loader->hold : ++input->action_count);
    } else if (step->kind == STEP_FAULT_BEGIN) {
        (void)add(loader, SHRINK_SYNC, 0, 0);
        loader->begins[fault] = input->steps.count;
    } else if (step->kind == STEP_FAULT_END) {
        end_fault(loader, fault);
    } else if (step->kind == STEP_INJECT) {
        place_fault(loader, fault, PARTITION_NONE);
        input->needs_nothing |= (uint64_t)(loader->previous == STEP_SEND_ABORTED) << fault;
    } else if (step->kind == STEP_HEAL && after_wait) {
        input->steps.count--; /* the fault's own hold */
    }
    loader->hold = 0;
}

static bool take(void *context, const struct step *step, struct error *error)
{
    struct input_loader *loader = context;
    bool ok = true;
    if (loader->releasing >= 0 &&
        (step->kind != STEP_SEND || (step->record.faults >> loader->releasing & 1) == 0)) {
        add_end(loader, (size_t)loader->releasing);
        loader->releasing = -1;
    }
    if (step->kind == STEP_SEND) {
        ok = take_send(loader, step, error);
    } else if (loader->past_traffic) {
        return true;
    } else if (step->kind == STEP_WAIT) {
        take_wait(loader, step->argument);
    } else {
        take_action(loader, step);
    }
    loader->previous = step->kind;
    return ok;
}

bool shrink_input_load(struct shrink_input *input, struct recorded_steps *recorded_steps,
                       const struct first_guesses *guesses, enum guess guess, bool places_pauses,
                       struct error *error)
{
    *input = (struct shrink_input){0};
    struct input_loader loader = {input, recorded_steps, guesses, guess, places_pauses, .releasing = -1};
    return recorded_steps_play(recorded_steps, (struct step_sink){take, &loader}, error);
}

void shrink_input_free(struct shrink_input *input)
{
    free(input->steps.items);
    arena_free(&input->arena);
    *input = (struct shrink_input){0};
}
