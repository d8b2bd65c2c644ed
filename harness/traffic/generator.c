#include "traffic/generator.h"

#include "events/change_writer.h"
#include "events/filter.h"
#include "events/schema_encoder.h"
#include "traffic/field_draw.h"
#include "traffic/key_set.h"

enum {
    ATTEMPTS_MAX = 4096,
    ATTEMPTS_PER_KEY = 16,
    ATTEMPTS_PER_PARTITION = 32 /* to draw a key that lands on a given one */
};

struct generator {
    struct field_draw draw;
    const struct input *input; /* the draw's */
    const struct contract *declared;
    const struct traffic *traffic;
    uint64_t metrics; /* a bit for each that reads the input */
    bool has_begun;
    const struct key_placement *placement;
    struct key_set keys; /* empty if keys are not drawn from a set */
    struct time_precision precision;
    struct event_encoder *encoder;
    struct schema_encoder schema_encoder;
    struct event_decoder *decoder;
    /* For a change stream. */
    int64_t log_position;
    struct buffer old_row, key, envelope;
};

int generator_key_field(const struct setup *setup, const struct input *input)
{
    const struct metric *first = &setup->contract->metrics[0];
    int field = input->key;
    for (int i = (int)input->field_count - 1; i >= 0; i--) {
        field = span_starts(span_of(input->fields[i].path), "@key") ? i : field;
    }
    while (!metric_reads(first, input) &&
           first + 1 < setup->contract->metrics + setup->contract->metric_count) {
        first++;
    }
    if (field == FIELD_NONE && setup->pipeline->scope == SCOPE_KEY && metric_reads(first, input) &&
        first->group_by.count > 0) {
        field = first->group_by.items[0];
    }
    return field != FIELD_NONE && input->fields[field].lookup < 0 ? field : FIELD_NONE;
}

bool generator_new(struct generator **out, const struct setup *setup, const struct input *input,
                   struct partners_list *partners, struct error *error)
{
    struct generator *generator = memory_new(1, sizeof *generator);
    *generator = (struct generator){.declared = setup->contract, .traffic = &setup->scenario->traffic};
    if (!field_draw_open(&generator->draw, setup, input, partners, error) ||
        !event_decoder_new(&generator->decoder, input, error)) {
        generator_free(generator);
        return false;
    }
    generator->input = generator->draw.input;
    generator->precision = time_precision_of(generator->input);
    generator->encoder = event_encoder_new(generator->input);
    for (size_t i = 0; i < setup->contract->metric_count; i++) {
        generator->metrics |= (uint64_t)metric_reads(&setup->contract->metrics[i], input) << i;
    }
    *out = generator;
    return true;
}

void generator_free(struct generator *generator)
{
    if (generator == NULL) {
        return;
    }
    key_set_free(&generator->keys);
    event_encoder_free(generator->encoder);
    schema_encoder_free(&generator->schema_encoder);
    event_decoder_free(generator->decoder);
    field_draw_free(&generator->draw);
    buffer_free(&generator->old_row);
    buffer_free(&generator->key);
    buffer_free(&generator->envelope);
    free(generator);
}

bool generator_has_keys_on(const struct generator *generator, int32_t partition)
{
    return generator->keys.size == 0 ? partition < generator->placement->wanted_count
                                     : generator->keys.by_partition[partition].count > 0;
}

static void set_key(struct generator *generator, uint64_t key)
{
    struct field_draw *draw = &generator->draw;
    int field = draw->key_field;
    draw->values[field] = field_values_value(field_draw_values(draw, field), key, 0, &draw->texts[field]);
}

static bool takes_key_from_set(const struct generator *generator, const struct event_request *request)
{
    const struct field_draw *draw = &generator->draw;
    return generator->keys.size > 0 &&
           !(request->is_unrelated && field_draw_values(draw, draw->key_field)->spare > 0);
}

/* Gives the partition that the event goes to unless its key decides. */
static int32_t draw_key(struct generator *generator, const struct event_request *request, uint64_t attempt)
{
    struct field_draw *draw = &generator->draw;
    const struct key_set *keys = &generator->keys;
    uint64_t partitions = (uint64_t)generator->placement->wanted_count;
    bool is_free = request->partition == PARTITION_NONE;
    if (!takes_key_from_set(generator, request)) {
        return (int32_t)(is_free ? random_below(&draw->random, partitions)
                                 : (uint64_t)request->partition % partitions);
    }
    uint64_t number = is_free ? field_draw_index(draw, draw->key_field, keys->size, request->time_ms)
                              : (uint64_t)request->partition;
    if (!is_free && generator_has_keys_on(generator, request->partition)) {
        const struct key_list *own = &keys->by_partition[request->partition];
        set_key(generator, own->items[attempt / ATTEMPTS_PER_KEY % own->count]);
    } else {
        set_key(generator,
                key_set_at(keys, (number + (is_free ? 0 : attempt / ATTEMPTS_PER_KEY)) % keys->size));
    }
    return (int32_t)(number % partitions);
}

static const char *encode_change(struct generator *generator, const struct value *before,
                                 const struct value *after, int64_t time_ms, struct record *record)
{
    const struct input *input = generator->input;
    struct change_to_write change = {before == NULL  ? OPERATION_INSERT
                                     : after == NULL ? OPERATION_DELETE
                                                     : OPERATION_UPDATE,
                                     .time_ms = time_ms, .position = ++generator->log_position};
    if (before != NULL) {
        event_encode(generator->encoder, before, record);
        generator->old_row.length = 0;
        buffer_add(&generator->old_row, record->value);
        change.before = buffer_span(&generator->old_row);
    }
    if (after != NULL) {
        event_encode(generator->encoder, after, record);
        change.after = record->value;
    }
    if (!span_starts(span_of(input->fields[generator->draw.key_field].path), "@key")) {
        record->key = change_write_key(&generator->key, input, after != NULL ? after : before);
    }
    record->value = change_write_value(&generator->envelope, input, &change);
    return wire_has_schemas(&input->wire) && record->value.data != NULL
               ? schema_encoder_write(&generator->schema_encoder, input, true, time_ms, record)
               : NULL;
}

bool generator_write_change(struct generator *generator, const struct value *before,
                            const struct value *after, int64_t time_ms, struct record *record,
                            struct error *error)
{
    const char *problem = encode_change(generator, before, after, time_ms, record);
    return problem == NULL || error_set(error, "a change cannot be written as %s: %s",
                                        wire_title(&generator->input->wire), problem);
}

const struct value *generator_values(const struct generator *generator)
{
    return generator->draw.values;
}

const struct input *generator_input(const struct generator *generator)
{
    return generator->input;
}

const char *generator_encode(struct generator *generator, const struct value *values, int64_t time_ms,
                             struct record *record)
{
    int field = generator->draw.key_field;
    record->input = (uint32_t)generator->input->index;
    if (generator->input->changes != CHANGES_NONE) {
        return encode_change(generator, NULL, values, time_ms, record);
    }
    event_encode(generator->encoder, values, record);
    if (record->key.data == NULL && field != FIELD_NONE && !value_is_null(&values[field])) {
        record->key = values[field].text;
    }
    return wire_has_schemas(&generator->input->wire)
               ? schema_encoder_write(&generator->schema_encoder, generator->input, true, time_ms, record)
               : NULL;
}

/* An event with this key. A mistake in it is told when a real one is made, if any is. */
static struct record make_sample(struct generator *generator, uint64_t key, int64_t time_ms)
{
    struct record record = {PARTITION_NONE};
    field_draw_event(&generator->draw, &(struct event_request){.metric = METRIC_ANY}, time_ms);
    set_key(generator, key);
    return generator_encode(generator, generator->draw.values, time_ms, &record) == NULL
               ? record
               : (struct record){PARTITION_NONE};
}

static bool locate_key(void *context, uint64_t key, int32_t *partition, struct error *error)
{
    struct generator *generator = context;
    struct record sample = make_sample(generator, key, 0);
    bool ok = placement_place(generator->placement, &sample, error);
    *partition = sample.partition;
    return ok;
}

/* Not so if the key is unique, a time or a partner's, or holds other fields too. */
static bool keys_come_from_a_set(struct generator *generator)
{
    int field = generator->draw.key_field;
    if (field == FIELD_NONE || field_draw_is_unique(&generator->draw, field) ||
        generator->input->fields[field].refers.node != NULL ||
        generator->input->fields[field].type == FIELD_TIMESTAMP) {
        return false;
    }
    struct span first = arena_span(&generator->draw.arena, make_sample(generator, 0, 0).key);
    bool same = true;
    for (int64_t i = 1; same && i < 4 * ATTEMPTS_PER_KEY; i++) {
        same = span_equal(first, make_sample(generator, 0, i * DAY_MS).key);
    }
    return same;
}

bool generator_begin(struct generator *generator, const struct key_placement *placement, struct error *error)
{
    struct random random = generator->draw.random;
    uint64_t serial = generator->draw.serial;
    generator->placement = placement;
    bool ok =
        (placement->wanted_count == generator->traffic->partitions[generator->input->index] ||
         field_draw_fit(&generator->draw, placement->wanted_count, error)) &&
        (!keys_come_from_a_set(generator) ||
         key_set_choose(&generator->keys, field_draw_values(&generator->draw, generator->draw.key_field),
                        placement, locate_key, generator, error));
    generator->draw.random = random;
    generator->draw.serial = serial;
    return ok;
}

static bool is_as_requested(const struct generator *generator, const struct event_request *request,
                            int32_t partition)
{
    return request->partition == PARTITION_NONE ? partition < generator->placement->wanted_count
                                                : partition == request->partition;
}

/* A key that is not one of a few chosen ones is drawn again until it lands where it should. */
static bool draw_event(struct generator *generator, const struct event_request *request, uint64_t attempt,
                       struct step *send, struct error *error)
{
    struct record *record = &send->record;
    const struct key_set *keys = &generator->keys;
    bool may_redraw = request->fixed == NULL && request->partner == NULL &&
                      (!takes_key_from_set(generator, request) || keys->size > keys->first.count);
    int64_t redraws =
        may_redraw ? ATTEMPTS_PER_PARTITION * (int64_t)generator->placement->partition_count : 0;
    do {
        field_draw_event(&generator->draw, request, send->event_time_ms);
        record->partition = draw_key(generator, request, attempt);
        field_draw_fix(&generator->draw, request);
        const char *problem =
            generator_encode(generator, generator->draw.values, send->event_time_ms, record);
        if (problem != NULL) {
            return error_set(error, "an event cannot be written as %s: %s",
                             wire_title(&generator->input->wire), problem);
        }
        if (!placement_place(generator->placement, record, error)) {
            return false;
        }
    } while (!is_as_requested(generator, request, record->partition) && redraws-- > 0);
    record->partition = request->partition != PARTITION_NONE ? request->partition : record->partition;
    return true;
}

static uint64_t metrics_taking(const struct generator *generator, const struct event *event)
{
    const struct contract *contract = generator->declared;
    const struct input *input = &contract->inputs[generator->input->index];
    uint64_t metrics = 0;
    if (filter_counts(contract, event)) {
        for (size_t i = 0; i < contract->metric_count; i++) {
            bool reads = (generator->metrics >> i & 1) != 0;
            metrics |= (uint64_t)(reads && filter_passes(input, event, &contract->metrics[i].where)) << i;
        }
    }
    return metrics;
}

bool generator_make(struct generator *generator, const struct event_request *request, struct step *send,
                    uint64_t *metrics, struct error *error)
{
    int64_t time_ms = time_round_down(generator->precision, request->time_ms);
    uint64_t wanted = request->metric == METRIC_ANY ? UINT64_MAX : UINT64_C(1) << request->metric;
    /* A running pipeline remembers the IDs of an earlier drill, and would take the same ones for
     * duplicates. */
    if (!generator->has_begun && generator->traffic->start_ms == START_NOW) {
        generator->draw.serial ^= random_mix((uint64_t)request->time_ms);
    }
    generator->has_begun = true;
    *metrics = 0;
    for (uint64_t attempt = 0; attempt < ATTEMPTS_MAX && (*metrics & wanted) == 0; attempt++) {
        struct event event;
        *send = (struct step){.kind = STEP_SEND, .event_time_ms = time_ms};
        send->record.timestamp_ms = generator->traffic->timestamp == TIMESTAMP_EVENT ? time_ms : TIME_NONE;
        if (!draw_event(generator, request, attempt, send, error)) {
            return false;
        }
        if (!request->must_count || (generator->metrics & wanted) == 0) {
            break;
        }
        if (!event_decode(generator->decoder, &send->record, &event, error)) {
            return false;
        }
        *metrics = metrics_taking(generator, &event);
    }
    if (!request->is_unrelated) {
        partners_add(generator->draw.partners, generator->input->index, generator->draw.values, time_ms,
                     &generator->draw.random);
    }
    return true;
}
