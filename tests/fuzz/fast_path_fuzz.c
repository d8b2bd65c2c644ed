/* Each fast path must give what the general one does. The first byte chooses:
 *
 *     l  a file, read as blocks of lines and as a stream; the next byte is the size of a block
 *     j  JSON events with a form feed between them, decoded by earlier layouts and by a decoder that has none
 *     c  the same events as a chunk, decoded by columns and one by one; the next byte chooses the contract
 *     a  an Avro schema, four tildes and a body, whose fields are read with text, without, and into columns
 *     p  the same for a Protobuf descriptor set */
#include <sys/mman.h>
#include <unistd.h>

#include "dumps/line_blocks.h"
#include "events/event.h"
#include "fuzz.h"
#include "recompute/decoded_chunk.h"
#include "wire/avro/flat.h"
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

#define CHUNK_CONTRACT(events)                                                                               \
    "{events: {id: id, time: at, fields: {amount: decimal, n: integer, paid: boolean, shop.name: "           \
    "string}, " events "}, metrics: ["                                                                       \
    "{name: a, window: 1h, group_by: [tag], measures: {all: count, total: {sum: amount}, most: {max: n}}},"  \
    "{name: b, window: 1h, group_by: [tag], where: {amount: {min: 1}, paid: true}, measures: {x: {sum: "     \
    "amount * n}}},"                                                                                         \
    "{name: c, window: 1h, group_by: [n, shop.name], measures: {ids: {count_distinct: id}, known: {count: "  \
    "paid}}},"                                                                                               \
    "{name: d, window: 1h, where: {v: [1, two]}, measures: {all: count}}]}"

static const char *const chunk_contracts[] = {
    CHUNK_CONTRACT("dedup: {keep: {highest: n}}, where: {tag: [t, u]}"),
    CHUNK_CONTRACT("dedup: {by: [id, n], keep: last, within: 1h}, schema: {field: n, accept: [1, 3]}"),
    CHUNK_CONTRACT("dedup: {by: [amount], keep: first}, where: {shop.name: [x, '7']}"),
};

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

/* All that the ledger takes from it. */
static void write_decoded(struct buffer *out, const struct contract *contract,
                          const struct decoded_chunk *decoded)
{
    const struct chunk_input *input = decoded->inputs;
    pack_span(out, buffer_span(&decoded->record_columns));
    for (size_t i = 0; i < contract->metric_count; i++) {
        pack_span(out, buffer_span(&decoded->metric_columns[i]));
        for (uint32_t group = 0; group < interner_count(&decoded->groups[i]); group++) {
            pack_span(out, interner_key(&decoded->groups[i], group));
        }
    }
    for (size_t i = 0; i < decoded->unusual.count; i++) {
        pack_unsigned(out, decoded->unusual.items[i].index);
        pack_signed(out, decoded->unusual.items[i].position);
    }
    const int64_t counts[] = {decoded->records, input->records, input->usual, input->greatest_time_ms};
    buffer_add(out, INTERNER_KEY(counts));
    buffer_add(out, INTERNER_KEY(input->classes));
    buffer_add(out, INTERNER_KEY(input->present));
    struct spool_pool pool = {SIZE_MAX};
    struct hash_buckets *notes = hash_buckets_new(&pool);
    struct error error;
    REQUIRE(dedup_add_run(notes, &input->occurrences, 0, 0, &error));
    for (size_t i = 0; i < HASH_BUCKET_COUNT; i++) {
        buffer_add(out, buffer_span(&notes->buckets[i].open));
    }
    hash_buckets_free(notes);
}

static void decode_chunk(const char *contract_text, struct span texts)
{
    const struct contract *contract = fuzz_setup("engine: generic", contract_text)->contract;
    struct chunk chunk = {0};
    struct record record = RECORD_OF_PLAIN_FILE;
    /* Each comes twice, since a text is read by its layout only once that is known. */
    for (int i = 0; i < 8 && texts.length > 0; i++) {
        record.value = fuzz_part(&texts, "\f");
        for (int time = 0; time < 2; time++, record.offset++) {
            (void)chunk_add(&chunk, &record);
        }
    }
    struct buffer *written[2] = {fuzz_buffer(), fuzz_buffer()};
    for (size_t i = 0; i < 2; i++) {
        struct chunk_decoder *decoder =
            chunk_decoder_new(&(struct decode_options){contract, .goes_one_by_one = i == 1});
        struct decoded_chunk *decoded = memory_new(1, sizeof *decoded);
        struct error error;
        if (chunk_decoder_decode(decoder, &chunk, decoded, &error)) {
            write_decoded(written[i], contract, decoded);
        }
        decoded_chunk_release(decoded);
        free(decoded);
        chunk_decoder_free(decoder);
    }
    REQUIRE(span_equal(buffer_span(written[0]), buffer_span(written[1])));
    chunk_release(&chunk);
}

static void compare_row(const struct schema *schema, const void *plan, struct span body,
                        const struct field_slot *slot, bool is_sound)
{
    struct decimal number = *slot->request.number;
    struct field_column column = {0};
    if (schema->format->read_row != NULL && schema->format->read_row(plan, body, slot, &column, 0)) {
        REQUIRE(is_sound && column.kinds[0] == slot->value->kind &&
                span_equal(column.texts[0], slot->value->text));
        REQUIRE(!value_is_without_text(slot->value) ||
                is_same_number((struct decimal){column.units[0], column.scales[0]}, number));
    }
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
    bool is_sound = plan != NULL && schema->format->read_fields(plan, body, arena) == NULL;
    if (plan != NULL && skips_text) {
        compare_row(schema, plan, body, &slot, is_sound);
    }
    if (!is_sound) {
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
    struct avro_cursor flat = avro_cursor_of(body);
    struct avro_cursor general = flat;
    if (format == &wire_format_avro && avro_flat_skip(&flat, schema->root)) {
        REQUIRE(avro_skip(&general, schema->root) && general.at == flat.at && general.budget == flat.budget);
    }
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
    } else if (input.data[0] == 'c') {
        decode_chunk(chunk_contracts[(unsigned char)rest.data[0] % COUNT_OF(chunk_contracts)],
                     span_after(rest, 1));
    } else {
        read_numbers(input.data[0] == 'a' ? &wire_format_avro : &wire_format_protobuf, rest, arena);
    }
}
