#include "base/text.h"
#include "wire/binary_number.h"
#include "wire/protobuf/write.h"

enum {
    INVENTED_VALUES = 1000,
    NANO_DIGITS = 9,
    NANOS_PER_MS = 1000000,
    NANOS_PER_UNIT = 1000000000
};

static bool integer_bits(enum proto_type type, int128 number, uint64_t *bits)
{
    const struct proto_type_facts *facts = &proto_type_facts[type];
    int128 limit = (int128)1 << (facts->integer_bits - facts->is_signed);
    *bits = facts->is_zigzag ? (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0) : (uint64_t)number;
    return number < limit && number >= (facts->is_signed ? -limit : 0);
}

static bool parse_integer(const struct proto_field *field, struct span text, uint64_t *bits)
{
    const struct proto_symbol *symbol =
        field->symbols != NULL ? proto_symbol_named(field->symbols, text) : NULL;
    struct decimal number = decimal_of(symbol != NULL ? symbol->number : 0);
    if (symbol == NULL && decimal_parse(text, &number) != DECIMAL_OK) {
        return false;
    }
    number = decimal_trim(number);
    return number.scale == 0 && integer_bits(field->type, number.units, bits) &&
           (field->symbols == NULL || !field->symbols->is_closed ||
            proto_symbol_numbered(field->symbols, (int32_t)number.units) != NULL);
}

bool proto_scalar_cell(struct value_writer *writer, const struct proto_field *field,
                       const struct value *value, struct proto_cell *cell)
{
    struct buffer *text = &writer->text;
    char *end = NULL;
    *cell = (struct proto_cell){1};
    text->length = 0;
    if (!value_is_scalar(value)) {
        return false;
    }
    switch (field->type) {
    case PROTO_STRING:
        cell->bytes = value->text;
        return !field->is_proto3 || text_is_utf8(value->text);
    case PROTO_BYTES:
        cell->bytes = text_add_unbase64(text, value->text) ? buffer_span(text) : value->text;
        return true;
    case PROTO_BOOL:
        cell->bits = span_is(value->text, "true");
        return cell->bits != 0 || span_is(value->text, "false");
    case PROTO_DOUBLE:
    case PROTO_FLOAT:
        buffer_add(text, value->text);
        cell->bits = binary_number_real_bits(strtod(buffer_text(text), &end), strtof(buffer_text(text), NULL),
                                             field->type == PROTO_FLOAT);
        return text->length > 0 && *end == '\0';
    default:
        return parse_integer(field, value->text, &cell->bits);
    }
}

struct proto_cell proto_invent_cell(struct value_writer *writer, const struct proto_field *field,
                                    uint64_t noise)
{
    struct proto_cell cell = {1};
    int64_t number = (int64_t)(noise % INVENTED_VALUES) + 1;
    if (field->wire_type == PROTO_WIRE_BYTES) {
        writer->text.length = 0;
        buffer_printf(&writer->text, "%s-%d", field->name.data, (int)number);
        cell.bytes = buffer_span(&writer->text);
    } else if (field->symbols != NULL) {
        size_t count = field->symbols->count;
        cell.bits = count > 0 ? (uint64_t)field->symbols->symbols[noise % count].number : 0;
    } else if (field->type == PROTO_DOUBLE || field->type == PROTO_FLOAT) {
        cell.bits =
            binary_number_real_bits((double)number / 4, (float)number / 4, field->type == PROTO_FLOAT);
    } else if (field->type == PROTO_BOOL) {
        cell.bits = noise & 1;
    } else {
        (void)integer_bits(field->type, number, &cell.bits);
    }
    return cell;
}

void proto_add_cell(struct buffer *out, const struct proto_field *field, const struct proto_cell *cell)
{
    if (!field->has_presence && !field->is_repeated && cell->bits == 0 && cell->bytes.length == 0) {
        return;
    }
    if (field->wire_type == PROTO_WIRE_BYTES) {
        proto_add_bytes(out, field->number, cell->bytes);
    } else {
        proto_add_tag(out, field->number, field->wire_type);
        proto_add_bits(out, field->wire_type, cell->bits);
    }
}

static void add_integer(struct buffer *out, const struct proto_field *field, int64_t number)
{
    proto_add_cell(out, field, &(struct proto_cell){1, (uint64_t)number});
}

static bool write_time(const struct value_writer *writer, struct buffer *out,
                       const struct proto_field *fields, const struct value *value)
{
    int64_t time_ms = 0;
    if (!value_writer_read_time(writer, value->text, &time_ms)) {
        return false;
    }
    int64_t second_ms = calendar_floor(time_ms, SECOND_MS);
    add_integer(out, &fields[0], second_ms / SECOND_MS);
    add_integer(out, &fields[1],
                (time_ms - second_ms) * NANOS_PER_MS + value_writer_past_ms(value, NANO_DIGITS));
    return true;
}

static bool write_money(const struct value_writer *writer, struct buffer *out,
                        const struct proto_field *fields, struct decimal given)
{
    struct decimal scaled;
    if (!decimal_divide(given, 1, NANO_DIGITS, ROUND_HALF_AWAY, &scaled) ||
        (!writer->invents && decimal_compare(given, scaled) != 0) ||
        scaled.units / NANOS_PER_UNIT != (int64_t)(scaled.units / NANOS_PER_UNIT)) {
        return false;
    }
    add_integer(out, &fields[1], (int64_t)(scaled.units / NANOS_PER_UNIT));
    add_integer(out, &fields[2], (int64_t)(scaled.units % NANOS_PER_UNIT));
    return true;
}

bool proto_write_meaning(struct value_writer *writer, struct buffer *out, const struct proto_message *message,
                         const struct value *value)
{
    struct decimal number;
    if (!value_is_scalar(value)) {
        return false;
    }
    if (message->meaning == PROTO_TIMESTAMP) {
        return write_time(writer, out, message->fields, value);
    }
    if (decimal_parse(value->text, &number) != DECIMAL_OK) {
        return false;
    }
    if (message->meaning == PROTO_MONEY) {
        return write_money(writer, out, message->fields, number);
    }
    size_t begun = proto_begin_bytes(out, message->fields[0].number);
    if (message->meaning == PROTO_TEXT_DECIMAL) {
        decimal_write(out, number);
    } else {
        binary_number_add_integer(out, number.units, binary_number_length(number.units));
    }
    proto_end_bytes(out, begun);
    if (message->meaning == PROTO_BINARY_DECIMAL) {
        add_integer(out, &message->fields[2], number.scale);
    }
    return true;
}
