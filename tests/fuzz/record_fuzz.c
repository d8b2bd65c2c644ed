/* Input: `e` for an event, `D`, `M` or `C` for a change of Debezium, Maxwell or Canal, or a digit for a
 * layout of result rows; then a record's value, key and header, with a form feed between them. What is read
 * must be in range, and what is refused must say why. */
#include "events/change_splitter.h"
#include "events/event.h"
#include "fuzz.h"
#include "results/result_row.h"

static const char CONTRACT[] =
    "contract: shop\n"
    "events:\n"
    "  id: id\n"
    "  time: {field: at, format: iso8601, zone: '+02:00'}\n"
    "  fields: {amount: decimal, n: integer, paid: boolean, '@key.shop': string, '@header.h': integer}\n"
    "  schema: {field: v, accept: [1, two]}\n"
    "metrics:\n"
    "  - {name: sales, window: {size: 1h}, group_by: [shop], measures: {total: {sum: amount}}}\n";

static const char *const pipelines[] = {
    "results: {sales: {status: status, version: version}}",
    "results: {sales: {mode: changelog, window_end: window_end}}",
    "engine: kafka-streams",
    "{engine: kafka-streams, results: {sales: {value_format: double}}}",
    "{engine: kafka-streams, results: {sales: {value_format: int64}}}",
    "{engine: kafka-streams, results: {sales: {value_format: text}}}",
};

#define CHANGES(format)                                                                                      \
    "{events: {changes: " format ", id: id, time: at, fields: {amount: decimal}}, "                          \
    "metrics: [{name: sales, window: 1h, group_by: [shop], measures: {total: {sum: amount}}}]}"

static const char CHANGE_MODES[] = "DMC";
static const char *const change_contracts[] = {CHANGES("debezium"), CHANGES("maxwell"), CHANGES("canal")};

static void decode_event(const struct contract *contract, const struct record *record)
{
    struct event_decoder *decoder = NULL;
    struct event event;
    struct error error = {0};
    struct buffer *text = fuzz_buffer();
    REQUIRE(event_decoder_new(&decoder, contract->inputs, &error));
    if (!event_decode(decoder, record, &event, &error)) {
        REQUIRE(error.message[0] != '\0');
    } else if (event.class == EVENT_MALFORMED) {
        event_write_problem(text, contract->inputs, &event);
        REQUIRE(text->length > 0);
    } else if (event.class == EVENT_ACCEPTED) {
        REQUIRE(event.time_ms >= TIME_FIRST_MS && event.time_ms <= TIME_LAST_MS);
        REQUIRE(value_is_scalar(&event.values[contract->inputs->id]));
        event_write_name(text, contract->inputs, &event, record);
        event_pack_fields(text, contract->inputs, &event, &contract->metrics[0].group_by);
    }
    event_decoder_free(decoder);
}

static bool decode_change(void *contract, const struct record *record, struct error *error)
{
    (void)error;
    decode_event(contract, record);
    return true;
}

static void split_changes(const struct contract *contract, const struct record *record)
{
    struct change_splitter splitter = {contract, {decode_change, (void *)contract}};
    struct record_sink sink = change_splitter_input(&splitter);
    struct error error = {0};
    REQUIRE(sink.take(sink.context, record, &error) || error.message[0] != '\0');
    change_splitter_release(&splitter);
}

static void check_row(void *context, const struct row *row, const struct record *record)
{
    (void)context;
    (void)record;
    if (row->kind == ROW_UNREADABLE) {
        REQUIRE(row->problem[0] != '\0');
    } else if (row->kind == ROW_SET) {
        struct unpacker group = unpacker_of(row->group);
        (void)unpack_span(&group);
        REQUIRE(!group.failed && group.at == group.end);
        REQUIRE(row->start_ms >= TIME_FIRST_MS - HOUR_MS && row->start_ms <= TIME_LAST_MS);
        REQUIRE(row->values[0].scale <= DECIMAL_DIGITS_MAX);
        decimal_write(fuzz_buffer(), row->values[0]);
    }
}

void fuzz_one(struct span input, struct arena *arena)
{
    (void)arena;
    if (input.length == 0) {
        return;
    }
    size_t choice = (unsigned char)input.data[0];
    input = span_after(input, 1);
    struct record record = {.timestamp_ms = TIME_NONE, .value = fuzz_part(&input, "\f")};
    struct buffer *headers = fuzz_buffer();
    record.value = record.value.length > 0 ? record.value : (struct span){0};
    record.key = input.length > 0 ? fuzz_part(&input, "\f") : (struct span){0};
    record_add_header(headers, span_of("h"), input.length > 0 ? input : (struct span){0});
    record.headers = buffer_span(headers);

    const char *mode = memchr(CHANGE_MODES, (int)choice, COUNT_OF(change_contracts));
    if (mode != NULL) {
        split_changes(fuzz_setup(pipelines[2], change_contracts[mode - CHANGE_MODES])->contract, &record);
        return;
    }
    const struct setup *setup = fuzz_setup(pipelines[choice % COUNT_OF(pipelines)], CONTRACT);
    if (choice == 'e') {
        decode_event(setup->contract, &record);
        return;
    }
    struct row_decoder *decoder = row_decoder_new(setup->contract, setup->contract->metrics,
                                                  setup->pipeline->results, setup->pipeline->engine);
    struct error error = {0};
    REQUIRE(row_decode(decoder, &record, check_row, NULL, &error) || error.message[0] != '\0');
    row_decoder_free(decoder);
}
