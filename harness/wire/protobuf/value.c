/* Cells as values, and as JSON. */
#include <inttypes.h>

#include "base/text.h"
#include "wire/binary_number.h"
#include "wire/json/write.h"
#include "wire/protobuf/format.h"
#include "wire/protobuf/message.h"

enum {
    NANOS_PER_MS = 1000000,
    NANOS_PER_SECOND = 1000000000,
    NANO_DIGITS = 9
};

static inline struct value appended(enum value_kind kind, const struct buffer *text, size_t start)
{
    return (struct value){kind, span_after(buffer_span(text), start)};
}

static inline bool wants_number(struct field_request request)
{
    return request.type == FIELD_INTEGER || request.type == FIELD_DECIMAL;
}

static inline int64_t integer_in(const struct proto_cell *cell, enum proto_type type)
{
    return cell->count > 0 ? proto_integer(type, cell->bits) : 0;
}

ALWAYS_INLINE struct value scalar_value(const struct proto_field *field, const struct proto_cell *cell,
                                        const struct proto_output *output)
{
    struct buffer *text = output->text;
    size_t start = text->length;
    uint64_t bits = cell->count > 0 ? cell->bits : field->default_bits;
    struct span bytes = cell->count > 0 ? cell->bytes : field->default_bytes;
    switch (field->type) {
    case PROTO_STRING:
        return (struct value){VALUE_STRING, bytes};
    case PROTO_BYTES:
        text_add_base64(text, bytes);
        return appended(VALUE_STRING, text, start);
    case PROTO_BOOL:
        return (struct value){VALUE_BOOLEAN, span_of(bits != 0 ? "true" : "false")};
    case PROTO_DOUBLE:
    case PROTO_FLOAT: {
        if (binary_number_give_real(&output->request, bits, field->type == PROTO_FLOAT)) {
            return VALUE_WITHOUT_TEXT;
        }
        enum value_kind kind = binary_number_write_real(text, bits, field->type == PROTO_FLOAT);
        return appended(kind, text, start);
    }
    default:
        break;
    }
    int64_t number = proto_integer(field->type, bits);
    bool is_symbol = field->symbols != NULL && !wants_number(output->request);
    const struct proto_symbol *symbol =
        is_symbol ? proto_symbol_numbered(field->symbols, (int32_t)number) : NULL;
    if (symbol != NULL) {
        return (struct value){VALUE_STRING, symbol->name};
    }
    if (number < 0 && !proto_type_facts[field->type].is_signed) {
        buffer_printf(text, "%" PRIu64, bits);
    } else if (!is_symbol && field_request_give_number(&output->request, number, 0)) {
        return VALUE_WITHOUT_TEXT;
    } else {
        buffer_add_integer(text, number);
    }
    return appended(is_symbol ? VALUE_STRING : VALUE_NUMBER, text, start);
}

static bool is_time(int64_t seconds, int64_t nanos)
{
    return seconds >= TIME_FIRST_MS / SECOND_MS && seconds <= TIME_LAST_MS / SECOND_MS && nanos >= 0 &&
           nanos < NANOS_PER_SECOND;
}

static enum value_kind write_time(struct buffer *text, int64_t seconds, int64_t nanos,
                                  struct field_request request)
{
    if (!is_time(seconds, nanos)) {
        buffer_printf(text, "%" PRId64 " s and %" PRId64 " ns (no valid Timestamp)", seconds, nanos);
        return VALUE_STRING;
    }
    int64_t time_ms = seconds * SECOND_MS + nanos / NANOS_PER_MS;
    if (request.type == FIELD_TIMESTAMP) {
        timestamp_write(text, request.format, time_ms);
        return timestamp_is_number(request.format) ? VALUE_NUMBER : VALUE_STRING;
    }
    if (wants_number(request)) {
        buffer_add_integer(text, time_ms);
        return VALUE_NUMBER;
    }
    calendar_write(text, time_ms, nanos % NANOS_PER_MS != 0);
    if (nanos % NANOS_PER_MS != 0) {
        text->length -= strlen("Z");
        buffer_printf(text, "%06" PRId64 "Z", nanos % NANOS_PER_MS);
    }
    return VALUE_STRING;
}

static void write_money(struct buffer *text, int64_t units, int64_t nanos)
{
    struct decimal amount = {0, NANO_DIGITS};
    int64_t per_unit = NANOS_PER_SECOND;
    for (; amount.scale > 0 && nanos % 10 == 0; amount.scale--) {
        nanos /= 10;
        per_unit /= 10;
    }
    amount.units = (int128)units * per_unit + nanos;
    decimal_write(text, amount);
}

static void add_object(const struct proto_message *message, struct proto_cell *cells,
                       const struct proto_output *output);

struct value proto_message_value(const struct proto_message *message, struct proto_cell *cells,
                                 const struct proto_output *output)
{
    struct buffer *text = output->text;
    size_t start = text->length;
    enum value_kind kind = VALUE_NUMBER;
    struct span bytes = message->meaning > PROTO_WRAPPER && cells[0].count > 0 ? cells[0].bytes : span_of("");
    struct decimal number = {0};
    switch (message->meaning) {
    case PROTO_WRAPPER:
        return scalar_value(&message->fields[0], &cells[0], output);
    case PROTO_TIMESTAMP: {
        int64_t seconds = integer_in(&cells[0], PROTO_INT64);
        int64_t nanos = integer_in(&cells[1], PROTO_INT32);
        if (is_time(seconds, nanos) &&
            field_request_give_time(&output->request, seconds * SECOND_MS + nanos / NANOS_PER_MS)) {
            return VALUE_WITHOUT_TEXT;
        }
        kind = write_time(text, seconds, nanos, output->request);
        break;
    }
    case PROTO_BINARY_DECIMAL:
        if (!binary_number_write_decimal(text, bytes.length > 0 ? bytes : (struct span){"", 1},
                                         integer_in(&cells[2], PROTO_INT32))) {
            return (struct value){VALUE_STRING, span_of("a decimal of more than 128 bytes")};
        }
        break;
    case PROTO_TEXT_DECIMAL:
        if (bytes.length > 0 && decimal_parse(bytes, &number) != DECIMAL_OK) {
            return (struct value){VALUE_STRING, bytes};
        }
        decimal_write(text, number);
        break;
    case PROTO_MONEY:
        write_money(text, integer_in(&cells[1], PROTO_INT64), integer_in(&cells[2], PROTO_INT32));
        break;
    default:
        add_object(message, cells, &(struct proto_output){{FIELD_ANY}, text, output->scratch});
        kind = VALUE_OBJECT;
    }
    return appended(kind, text, start);
}

struct value proto_single_value(const struct proto_field *field, struct proto_cell *cell,
                                const struct proto_output *output)
{
    return field->message == NULL
               ? scalar_value(field, cell, output)
               : proto_message_value(field->message, proto_open(field->message, cell, output->scratch),
                                     output);
}

/* Makes JSON of a value whose text, if it had to be made, was appended at `start`. Such text needs no
 * escapes.
 */
static void finish_json(struct buffer *out, size_t start, struct value value)
{
    if (out->length == start) {
        json_write_value(out, &(struct value){value.kind, value.text.length > 0 ? value.text : span_of("")});
    } else if (value.kind == VALUE_STRING) {
        buffer_add_text(out, "\"\"");
        memmove(out->data + start + 1, out->data + start, value.text.length);
        out->data[start] = '"';
    }
}

/* Money in a list or a map has no room for its currency beside it, so it stays an object. */
static void add_element(const struct proto_field *field, struct proto_cell *cell,
                        const struct proto_output *output)
{
    size_t start = output->text->length;
    if (field->message != NULL && field->message->meaning == PROTO_MONEY) {
        add_object(field->message, proto_open(field->message, cell, output->scratch), output);
    } else {
        finish_json(output->text, start, proto_single_value(field, cell, output));
    }
}

static void add_map(const struct proto_field *field, const struct proto_cell *cell,
                    const struct proto_output *output)
{
    struct buffer *out = output->text;
    struct proto_entry *entries = NULL;
    size_t count = proto_entries(&entries, field, cell, out, output->scratch);
    buffer_add_char(out, '{');
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(out, i > 0 ? "," : "");
        json_write_string(out, entries[i].key);
        buffer_add_char(out, ':');
        add_element(&field->message->fields[1], entries[i].value, output);
    }
    buffer_add_char(out, '}');
}

static void add_list(const struct proto_field *field, const struct proto_cell *cell,
                     const struct proto_output *output)
{
    struct proto_elements elements = proto_elements_of(field, cell);
    /* One set of cells serves every element, so that a long list takes no more memory than its text. */
    const struct proto_message *message = field->message;
    struct proto_cell *inner =
        message != NULL ? arena_new(output->scratch, message->field_count, sizeof *inner) : NULL;
    buffer_add_char(output->text, '[');
    struct proto_cell element;
    for (bool first = true; proto_elements_next(&elements, &element); first = false) {
        buffer_add_text(output->text, first ? "" : ",");
        if (message != NULL) {
            proto_rescan(message, element.bytes, inner);
            element.inner = inner;
        }
        add_element(field, &element, output);
    }
    buffer_add_char(output->text, ']');
}

struct value proto_field_value(const struct proto_field *field, struct proto_cell *cell,
                               const struct proto_output *output)
{
    if (!field->is_repeated) {
        return cell->count == 0 && field->is_nullable ? PROTO_NULL : proto_single_value(field, cell, output);
    }
    size_t start = output->text->length;
    (proto_is_map(field) ? add_map : add_list)(
        field, cell, &(struct proto_output){{FIELD_ANY}, output->text, output->scratch});
    return appended(proto_is_map(field) ? VALUE_OBJECT : VALUE_ARRAY, output->text, start);
}

void proto_set_value(struct value *out, const struct proto_field *field, struct proto_cell *cell,
                     const struct proto_output *output)
{
    if (field->message == NULL && !field->is_repeated) {
        *out = scalar_value(field, cell, output);
    } else {
        *out = proto_field_value(field, cell, output);
    }
}

/* Money is its amount, and a second member has its currency under the dotted path. Defaults take no bytes, so
 * a small record may be huge as JSON: past the limit nothing more is written, and the caller refuses it. */
static void add_object(const struct proto_message *message, struct proto_cell *cells,
                       const struct proto_output *output)
{
    struct buffer *out = output->text;
    buffer_add_char(out, '{');
    for (size_t i = 0; i < message->field_count && out->length <= PROTO_JSON_BYTES_MAX; i++) {
        const struct proto_field *field = &message->fields[i];
        json_put(out, field->name.data);
        size_t start = out->length;
        finish_json(out, start, proto_field_value(field, &cells[i], output));
        if (field->message != NULL && field->message->meaning == PROTO_MONEY && field->has_presence &&
            cells[i].count > 0) {
            const struct proto_cell *money = proto_open(field->message, &cells[i], output->scratch);
            json_put_span(out, arena_printf(output->scratch, "%s." PROTO_CURRENCY, field->name.data),
                          money->count > 0 ? money->bytes : span_of(""));
        }
    }
    buffer_add_char(out, '}');
}

const char *proto_to_json(struct buffer *out, const struct schema *schema, struct span body)
{
    const struct proto_message *message = schema->root;
    struct arena scratch = {0};
    struct proto_cell *cells = arena_new(&scratch, message->field_count, sizeof *cells);
    const char *problem = proto_scan(message, body, cells);
    size_t start = out->length;
    if (problem == NULL) {
        finish_json(out, start,
                    proto_message_value(message, cells, &(struct proto_output){{FIELD_ANY}, out, &scratch}));
    }
    arena_free(&scratch);
    return out->length > PROTO_JSON_BYTES_MAX ? PROTO_TOO_BIG : problem;
}
