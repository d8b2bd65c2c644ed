#include "traffic/unique_value.h"

#include <inttypes.h>

#include "base/random.h"
#include "traffic/field_values.h"

enum {
    SERIAL_BITS = 40
};

int unique_value_choose_field(const struct contract *contract, const struct input *input, int key_field)
{
    int best = FIELD_NONE;
    int best_cost = 0;
    bool has_time = false;
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        int index = input->dedup.by.items[i];
        const struct field *field = &input->fields[index];
        if (index == input->id) {
            return FIELD_NONE;
        }
        has_time |= index == input->time;
        int cost = 4 * (field_values_group_position(contract, input, index) >= 0) + 2 * (index == key_field) +
                   field_values_has_hints(field);
        bool fits = field->type != FIELD_TIMESTAMP && field->type != FIELD_BOOLEAN && field->lookup < 0 &&
                    index != input->schema;
        if (fits && (best == FIELD_NONE || cost < best_cost)) {
            best = index;
            best_cost = cost;
        }
    }
    /* With (device, time) the time tells readings apart, and a device for each would be no test. */
    return has_time && best_cost > 0 ? FIELD_NONE : best;
}

bool unique_value_ids_are_uuids(const struct input *input, struct arena *arena)
{
    static const char shape[] = "00000000-0000-0000-0000-000000000000";
    if (input->id == FIELD_NONE) {
        return false;
    }
    const struct node *node = input->example;
    for (struct span path = span_of(input->fields[input->id].path); path.data != NULL && node != NULL;) {
        node = node_find(node, arena_text(arena, span_split(&path, '.')));
    }
    bool alike = node != NULL && node->text.length == strlen(shape);
    for (size_t i = 0; alike && shape[i] != '\0'; i++) {
        alike = (node->text.data[i] == '-') == (shape[i] == '-');
    }
    return alike;
}

/* Each step is a bijection on SERIAL_BITS bits, so IDs never repeat, and their order tells nothing. */
struct value unique_value_make(const struct field *field, uint64_t serial, bool uuid, struct buffer *text)
{
    const uint64_t mask = (UINT64_C(1) << SERIAL_BITS) - 1;
    uint64_t scattered = serial * 0x9e3779b97f4a7c15U & mask;
    scattered = (scattered ^ scattered >> SERIAL_BITS / 2) * 0xbf58476d1ce4e5b9U & mask;
    text->length = 0;
    if (field_is_numeric(field)) {
        buffer_add_integer(text, (int64_t)scattered + 1);
        return (struct value){VALUE_NUMBER, buffer_span(text)};
    }
    if (uuid) {
        uint64_t noise = random_mix(serial);
        buffer_printf(text, "%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-8%03" PRIx64 "-%012" PRIx64,
                      noise >> 32, noise >> 16 & 0xffff, noise >> 4 & 0xfff, noise & 0xfff, scattered);
        return (struct value){VALUE_STRING, buffer_span(text)};
    }
    buffer_add_char(text, (char)(field->path[0] >= 'a' && field->path[0] <= 'z' ? field->path[0] : 'e'));
    buffer_add_char(text, '-');
    for (int shift = SERIAL_BITS - 4; shift >= 0; shift -= 4) {
        buffer_add_char(text, "0123456789abcdef"[scattered >> shift & 0xf]);
    }
    return (struct value){VALUE_STRING, buffer_span(text)};
}
