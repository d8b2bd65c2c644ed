/* Each fast path must give what the general one does. The first byte chooses:
 *
 *     l  a file, read as blocks of lines and as a stream; the next byte is the size of a block
 *     j  JSON events with a form feed between them, decoded by earlier layouts and by a decoder that has none
 *     a  an Avro schema, four tildes and a body, whose numbers are read with text and without
 *     p  the same for a Protobuf descriptor set */
#include <sys/mman.h>
#include <unistd.h>

#include "dumps/line_blocks.h"
#include "events/event.h"
#include "fuzz.h"
#include "wire/avro/format.h"
#include "wire/field_slot.h"
#include "wire/protobuf/format.h"

static const char CONTRACT[] =
    "contract: shop\n"
    "events:\n"
    "  id: id\n"
    "  time: at\n"
    "  fields: {amount: decimal, n: integer, paid: boolean, shop.name: string, shop.city.zip: integer}\n"
    "  schema: {field: v, accept: [1, two]}\n"
    "metrics:\n"
    "  - {name: sales, window: {size: 1h}, group_by: [tag, tag.a], measures: {total: {sum: amount}}}\n";

static bool is_not_empty(struct span *line)
{
    return line->length > 0;
}

static bool take_line(void *context, const struct record *record, struct error *error)
{
    (void)error;
    pack_signed(context, record->offset);
    pack_span(context, record->value);
    return true;
}

static void read_lines(size_t block_bytes, struct span content)
{
    struct buffer *streamed = fuzz_buffer();
    struct buffer *from_blocks = fuzz_buffer();
    struct byte_stream *source = NULL;
    struct error error;
    struct record record = {0};
    /* A first line settles what the newline is, and that the rest is neither compressed nor UTF-16. */
    struct buffer *text = fuzz_buffer();
    buffer_add_text(text, "{}\n");
    buffer_add(text, content);
    REQUIRE(byte_stream_open(&source, "the-file", buffer_span(text), &error));
    for (record.offset = 1; byte_stream_read_line(source, &record.value, &error) == READ_OK;
         record.offset++) {
        REQUIRE(record.offset == 1 || !is_not_empty(&record.value) || take_line(streamed, &record, &error));
    }
    byte_stream_close(source);

    int file = memfd_create("the-file", 0);
    REQUIRE(file >= 0 && write(file, text->data, text->length) == (ssize_t)text->length);
    const struct line_blocks_request request = {
        {"the-file", file, 3, (int64_t)text->length, 2, '\n'}, block_bytes, is_not_empty};
    REQUIRE(line_blocks_read(&request, (struct record_sink){take_line, from_blocks}, &error));
    REQUIRE(close(file) == 0);
    REQUIRE(span_equal(buffer_span(streamed), buffer_span(from_blocks)));
}

static bool is_same_number(struct decimal a, struct decimal b)
{
    return a.scale == b.scale && a.units == b.units;
}

static void compare_events(const struct input *input, const struct event *fast, const struct event *general)
{
    REQUIRE(fast->class == general->class && fast->time_ms == general->time_ms);
    REQUIRE(fast->problem == general->problem && fast->bad_field == general->bad_field);
    for (size_t i = 0; i < input->field_count; i++) {
        const struct value *value = &general->values[i];
        struct decimal number;
        bool fits = event_type_value(&input->fields[i], value, &number) == DECIMAL_OK;
        REQUIRE(fits || fast->class == EVENT_MALFORMED);
        REQUIRE(is_same_number(fast->numbers[i], number));
        REQUIRE(fast->values[i].kind == value->kind && span_equal(fast->values[i].text, value->text));
        REQUIRE(span_equal(fast->values[i].raw, value->raw));
    }
}

static void decode_events(struct span texts)
{
    enum {
        EVENTS_MAX = 8
    };
    const struct input *input = fuzz_setup("engine: generic", CONTRACT)->contract->inputs;
    struct event_decoder *seasoned = NULL;
    struct error error;
    REQUIRE(event_decoder_new(&seasoned, input, &error));
    for (int i = 0; i < EVENTS_MAX && texts.length > 0; i++) {
        struct record record = RECORD_OF_PLAIN_FILE;
        struct event_decoder *fresh = NULL;
        struct event fast;
        struct event general;
        record.value = fuzz_part(&texts, "\f");
        REQUIRE(event_decoder_new(&fresh, input, &error));
        bool is_decoded = event_decode(fresh, &record, &general, &error);
        /* The second time, it knows this very layout. */
        for (int time = 0; time < 2; time++) {
            REQUIRE(event_decode(seasoned, &record, &fast, &error) == is_decoded);
            if (is_decoded) {
                compare_events(input, &fast, &general);
            }
        }
        event_decoder_free(fresh);
    }
    event_decoder_free(seasoned);
}

/* Gives the number that the field has in the end. */
static struct decimal read_number(const struct schema *schema, struct span body, const struct field *field,
                                  bool skips_text, struct arena *arena)
{
    struct decimal number = DECIMAL_NULL;
    struct value value = {0};
    struct field_slot slot = {
        span_of(field->path), {field->type, &field->format, skips_text ? &number : NULL}, &value};
    struct error error;
    const void *plan =
        schema->format->plan_reading(&(struct reading_request){schema, NULL, &slot, 1}, arena, &error);
    if (plan == NULL || schema->format->read_fields(plan, body, arena) != NULL) {
        number = DECIMAL_NULL;
    } else if (!value_is_without_text(&value)) {
        (void)event_type_value(field, &value, &number);
    }
    buffer_free(&slot.text);
    return number;
}

static void read_numbers(const struct wire_format *format, struct span input, struct arena *arena)
{
    static const char *const paths[] = {"a", "b", "c", "d", "t", "b.a"};
    static const struct field types[] = {{.type = FIELD_INTEGER},
                                         {.type = FIELD_DECIMAL},
                                         {.type = FIELD_TIMESTAMP, .format = {TIME_ISO8601}},
                                         {.type = FIELD_TIMESTAMP, .format = {TIME_EPOCH_MS}},
                                         {.type = FIELD_TIMESTAMP, .format = {TIME_EPOCH_US}}};
    struct schema *schema = NULL;
    struct error error;
    if (!format->parse_schema(&schema, &(struct schema_source){fuzz_part(&input, "~~~~")}, &error)) {
        return;
    }
    struct span body = input.data != NULL ? input : span_of("");
    for (size_t i = 0; i < COUNT_OF(paths) * COUNT_OF(types); i++) {
        struct field field = types[i % COUNT_OF(types)];
        field.path = paths[i / COUNT_OF(types)];
        REQUIRE(is_same_number(read_number(schema, body, &field, true, arena),
                               read_number(schema, body, &field, false, arena)));
    }
    schema_free(schema);
}

void fuzz_one(struct span input, struct arena *arena)
{
    if (input.length < 2) {
        return;
    }
    struct span rest = span_after(input, 1);
    if (input.data[0] == 'l') {
        read_lines((size_t)(unsigned char)rest.data[0] + 1, span_after(rest, 1));
    } else if (input.data[0] == 'j') {
        decode_events(rest);
    } else {
        read_numbers(input.data[0] == 'a' ? &wire_format_avro : &wire_format_protobuf, rest, arena);
    }
}
