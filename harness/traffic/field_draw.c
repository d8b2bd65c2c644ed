#include "traffic/field_draw.h"

#include "events/event_encoder.h"
#include "traffic/list_draw.h"
#include "traffic/schema_hints.h"
#include "traffic/seed_streams.h"
#include "traffic/unique_value.h"

enum {
    KEYS_PER_PARTITION = 3,
    SILENT_ONE_IN = 3,
    REDRAWS_MAX = 8,
    /* Fewer amounts cannot tell events apart, and taking them in turn would only make sums alike. */
    TELLING_AMOUNTS_MIN = 1000
};

/* The share of events whose fields without hints are drawn with no regard to the filters. */
#define UNFILTERED_SHARE 0.1
#define UNMATCHED_SHARE 0.1

bool field_draw_is_unique(const struct field_draw *draw, int field)
{
    return (field == draw->input->id || field == draw->unique_field) &&
           draw->input->fields[field].type != FIELD_TIMESTAMP;
}

static const struct field_values *values_for(const struct field_draw *draw, size_t target, int field)
{
    return &draw->value_sets[target * draw->input->field_count + (size_t)field];
}

const struct field_values *field_draw_values(const struct field_draw *draw, int field)
{
    return values_for(draw, draw->contract->metric_count, field);
}

static bool refers_to_another(const struct field_draw *draw, int field)
{
    const struct reference *refers = &draw->input->fields[field].refers;
    return refers->node != NULL && (refers->input != draw->input->index || refers->field != field);
}

bool field_draw_fit(struct field_draw *draw, int64_t partitions, struct error *error)
{
    const struct contract *contract = draw->contract;
    struct field_values *values =
        arena_new(&draw->arena, (contract->metric_count + 1) * draw->input->field_count, sizeof *values);
    draw->value_sets = values;
    for (size_t target = 0; target <= contract->metric_count; target++) {
        for (int field = 0; field < (int)draw->input->field_count; field++) {
            const struct reference *refers = &draw->input->fields[field].refers;
            struct field_values_request request = {
                contract, draw->input, field,
                target < contract->metric_count ? &contract->metrics[target] : NULL,
                field == draw->key_field ? KEYS_PER_PARTITION * (uint64_t)partitions : 0};
            if (refers_to_another(draw, field)) {
                request =
                    (struct field_values_request){contract, &contract->inputs[refers->input], refers->field};
            }
            if (!field_values_build(values++, &request, &draw->arena, error)) {
                return false;
            }
        }
    }
    return true;
}

bool field_draw_open(struct field_draw *draw, const struct setup *setup, const struct input *input,
                     struct partners_list *partners, struct error *error)
{
    const struct scenario *scenario = setup->scenario;
    *draw = (struct field_draw){
        .input = input,
        .partners = partners,
        .random = random_seeded((uint64_t)scenario->seed, seed_stream_of_input(input->index)),
        .key_field = generator_key_field(setup, input),
        .rest_ms = contract_has_query(setup->contract) ? scenario->scale.window_ms * 3 / 2 : 0,
        .values = memory_new(input->field_count, sizeof *draw->values),
        .texts = memory_new(input->field_count, sizeof *draw->texts),
    };
    if (!schema_hints_contract(&draw->contract, setup->contract, &draw->arena, error)) {
        return false;
    }
    draw->input = &draw->contract->inputs[input->index];
    for (size_t i = 0; i < input->field_count && draw->tree == NULL; i++) {
        if (input->fields[i].list_path != NULL &&
            !field_tree_build(&draw->tree, draw->input, &draw->arena, error)) {
            return false;
        }
    }
    draw->serial = random_next(&draw->random);
    draw->uuid_ids = unique_value_ids_are_uuids(draw->input, &draw->arena);
    draw->unique_field = unique_value_choose_field(draw->contract, draw->input, draw->key_field);
    return field_draw_fit(draw, scenario->traffic.partitions[input->index], error);
}

void field_draw_free(struct field_draw *draw)
{
    for (size_t i = 0; i < draw->input->field_count; i++) {
        buffer_free(&draw->texts[i]);
    }
    buffer_free(&draw->element_text);
    free(draw->texts);
    free(draw->values);
    arena_free(&draw->arena);
}

/* Whether its values stand for things, such as users, and not for amounts or the items of a list. */
static bool names_things(const struct field_draw *draw, int field)
{
    const struct field_values *values = field_draw_values(draw, field);
    return values->kind == FIELD_VALUES_NAMES ||
           (values->kind == FIELD_VALUES_RANGE && (values->field->distinct > 0 || field == draw->key_field ||
                                                   draw->input->fields[field].refers.node != NULL));
}

/* Were every value always in use, none of a query's sessions would end. Each value has its own phase. */
static bool is_silent(const struct field_draw *draw, int field, uint64_t index, int64_t time_ms)
{
    uint64_t hash = random_mix(index * FIELDS_MAX + (uint64_t)field);
    uint64_t period = ((uint64_t)(time_ms - TIME_FIRST_MS) + (hash >> 8)) / (uint64_t)draw->rest_ms;
    return random_mix(hash + period) % SILENT_ONE_IN == 0;
}

/* A shuffle of [0, size) that needs no table: a bijection on the next power of two, repeated until it lands
 * inside. It is not linear, so that two runs of places seldom have one sum. */
static uint64_t shuffle(uint64_t place, uint64_t size, uint64_t key)
{
    int bits = 64 - __builtin_clzll(size - 1);
    uint64_t mask = UINT64_MAX >> (64 - bits);
    do {
        for (uint64_t round = 1; round <= 3; round++) {
            place = (place * 0x9e3779b97f4a7c15U + random_mix(key + round)) & mask;
            place ^= place >> (bits / 2);
        }
    } while (place >= size);
    return place;
}

uint64_t field_draw_index(struct field_draw *draw, int field, uint64_t size, int64_t time_ms)
{
    uint64_t index = random_below(&draw->random, size);
    /* No amount comes again until the hints allow no other, so that a sum shows which event it lacks. */
    if (size >= TELLING_AMOUNTS_MIN && draw->input->fields[field].type == FIELD_DECIMAL &&
        field_draw_values(draw, field)->kind == FIELD_VALUES_RANGE && !names_things(draw, field)) {
        return shuffle(draw->serial % size, size, (uint64_t)field << 8);
    }
    for (int i = 0; draw->rest_ms > 0 && i < REDRAWS_MAX && names_things(draw, field) &&
                    is_silent(draw, field, index, time_ms);
         i++) {
        index = random_below(&draw->random, size);
    }
    return index;
}

static struct value draw_value(struct field_draw *draw, const struct event_request *request, size_t target,
                               int index, int64_t time_ms, struct buffer *text)
{
    const struct field *field = &draw->input->fields[index];
    if (index == draw->input->time) {
        return event_time_value(field, time_ms, text);
    }
    if (field_draw_is_unique(draw, index)) {
        return unique_value_make(field, draw->serial,
                                 field->is_uuid || (draw->uuid_ids && index == draw->input->id), text);
    }
    bool follows_hints = !request->must_count && field_values_has_hints(field);
    const struct field_values *values =
        follows_hints ? field_draw_values(draw, index) : values_for(draw, target, index);
    bool has_no_partner = refers_to_another(draw, index);
    if (has_no_partner && draw->contract->inputs[field->refers.input].id == field->refers.field) {
        return unique_value_make(values->field, draw->serial, field->is_uuid || values->field->is_uuid, text);
    }
    bool is_unused =
        values->spare > 0 && (has_no_partner || (request->is_unrelated && names_things(draw, index)));
    return field_values_value(values,
                              is_unused ? field_values_unused_index(values, random_next(&draw->random))
                                        : field_draw_index(draw, index, values->size, time_ms),
                              time_ms, text);
}

/* An ID may be a number in one input, and text in another. */
struct value field_draw_as_reference(const struct field_draw *draw, int field, struct value value)
{
    bool is_text = draw->input->fields[field].type == FIELD_STRING && value_is_scalar(&value);
    return (struct value){is_text ? VALUE_STRING : value.kind, value.text};
}

struct value field_draw_value(struct field_draw *draw, const struct drawn_event *event, int field,
                              struct buffer *text)
{
    struct value value = draw_value(draw, event->request, event->target, field, event->time_ms, text);
    for (size_t i = 0; draw->input->fields[field].refers.node != NULL && i < draw->partners->count; i++) {
        struct partners *partners = &draw->partners->items[i];
        if (partners->input->index != draw->input->index || partners->field != field) {
            continue;
        }
        const struct partner *partner =
            event->request->is_unrelated || random_chance(&draw->random, UNMATCHED_SHARE)
                ? NULL
                : partners_draw(partners, event->time_ms, field_draw_is_unique(draw, field), &draw->random);
        if (partner != NULL) {
            text->length = 0;
            buffer_add(text, buffer_span(&partner->text));
            value = (struct value){partner->kind, buffer_span(text)};
        }
        return field_draw_as_reference(draw, field, value);
    }
    return value;
}

void field_draw_event(struct field_draw *draw, const struct event_request *request, int64_t time_ms)
{
    size_t metric_count = draw->contract->metric_count;
    size_t target = request->must_count && request->metric != METRIC_ANY
                        ? (size_t)request->metric
                        : random_below(&draw->random, metric_count);
    if (!request->must_count && random_chance(&draw->random, UNFILTERED_SHARE)) {
        target = metric_count;
    }
    draw->serial++;
    struct drawn_event event = {request, target, time_ms};
    for (int i = 0; i < (int)draw->input->field_count; i++) {
        const struct field *field = &draw->input->fields[i];
        if (field->list_path == NULL &&
            (field->lookup < 0 || i == draw->input->time || field_draw_is_unique(draw, i))) {
            draw->values[i] = field_draw_value(draw, &event, i, &draw->texts[i]);
        }
    }
    if (draw->tree != NULL) {
        list_draw_all(draw, &event);
    }
}

void field_draw_fix(struct field_draw *draw, const struct event_request *request)
{
    const struct value *fixed = request->fixed;
    for (int i = 0; fixed != NULL && i < (int)draw->input->field_count; i++) {
        if (fixed[i].kind != VALUE_ABSENT && i != draw->input->time && !field_draw_is_unique(draw, i)) {
            draw->values[i] = fixed[i];
        }
    }
    const struct partner_value *partner = request->partner;
    if (partner != NULL && draw->input->fields[partner->field].list_path == NULL) {
        draw->values[partner->field] = field_draw_as_reference(draw, partner->field, partner->value);
    }
}
