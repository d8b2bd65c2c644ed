#include "events/event_encoder.h"
#include "support/rows.h"
#include "support/setup.h"

#define METRICS "metrics: [{name: m, window: 1h, measures: {n: count}}]\n"

static void fields_go_to_the_value_the_key_and_the_headers(void **state)
{
    (void)state;
    struct setup *setup =
        setup_from_texts(NULL, NULL,
                         METRICS "events: {time: at, key: shop.name, fields: {shop.name: string, n: integer, "
                                 "shop.city: string, '@header.via': string}}");
    const struct contract *contract = setup->contract;
    struct buffer time = {0};
    const struct value values[] = {
        {VALUE_STRING, span_of("a\"b")},
        {VALUE_NUMBER, span_of("3")},
        {VALUE_NULL},
        {VALUE_STRING, span_of("web")},
        event_time_value(&contract->inputs->fields[contract->inputs->time], 1500, &time)};
    struct event_encoder *encoder = event_encoder_new(contract->inputs);
    struct record record = {0};
    event_encode(encoder, values, &record);
    assert_span_is(
        record.value,
        "{\"shop\":{\"name\":\"a\\\"b\",\"city\":null},\"n\":3,\"at\":\"1970-01-01T00:00:01.500Z\"}");
    assert_span_is(record.key, "a\"b");
    assert_span_is(record_header(&record, span_of("via")), "web");
    event_encoder_free(encoder);
    buffer_free(&time);
    setup_free(setup);
}

#define SOUND "{\"at\":1,\"n\":2,\"v\":1}"

static const struct row {
    const char *name;
    enum damage damage;
    const char *before, *after;
    enum event_class class;
} damages[] = {
    {"truncated", DAMAGE_TRUNCATED, SOUND, "{\"at\":1,\"n\":2", EVENT_MALFORMED},
    {"not JSON", DAMAGE_NOT_JSON, SOUND, "502 Bad Gateway at 1970-01-01T00:00:00.001Z", EVENT_MALFORMED},
    {"invalid UTF-8", DAMAGE_INVALID_UTF8, SOUND,
     "{\"\xc3(\xff"
     "at\":1,\"n\":2,\"v\":1}",
     EVENT_MALFORMED},
    {"empty", DAMAGE_EMPTY, SOUND, "", EVENT_MALFORMED},
    {"a tombstone", DAMAGE_TOMBSTONE, SOUND, NULL, EVENT_MALFORMED},
    {"the first field missing", DAMAGE_MISSING_FIELD, SOUND, "{\"n\":2,\"v\":1}", EVENT_MALFORMED},
    {"the last field missing", DAMAGE_MISSING_FIELD, "{\"v\":1 , \"at\" : \"1\" }", "{\"v\":1 }",
     EVENT_MALFORMED},
    {"a wrong type", DAMAGE_WRONG_TYPE, SOUND, "{\"at\":1,\"n\":\"n/a\",\"v\":1}", EVENT_MALFORMED},
    {"a wrong type, with only a time to spoil", DAMAGE_WRONG_TYPE, "{\"at\":1,\"v\":1}",
     "{\"at\":\"n/a\",\"v\":1}", EVENT_MALFORMED},
    {"an unknown schema", DAMAGE_UNKNOWN_SCHEMA, SOUND, "{\"at\":1,\"n\":2,\"v\":999999}",
     EVENT_REJECTED_SCHEMA},
};

static void check_damage(void **state)
{
    const struct row *row = *state;
    struct setup *setup = setup_from_texts(
        NULL, NULL,
        METRICS
        "events: {time: {field: at, format: epoch_ms}, fields: {n: integer}, schema: {field: v, accept: 1}}");
    struct event_decoder *decoder = NULL;
    struct record record = {.value = span_of(row->before)};
    struct event event;
    struct buffer out = {0};
    struct error error;
    assert_ok(event_decoder_new(&decoder, setup->contract->inputs, &error) &&
                  event_decode(decoder, &record, &event, &error),
              &error);
    assert_int_equal(event.class, EVENT_ACCEPTED);
    assert_true(event_damage(setup->contract->inputs, &event, row->damage, &record, &out));
    assert_span_is(record.value, row->after);
    assert_ok(event_decode(decoder, &record, &event, &error), &error);
    assert_int_equal(event.class, row->class);
    buffer_free(&out);
    event_decoder_free(decoder);
    setup_free(setup);
}

int main(void)
{
    return RUN_TESTS(cmocka_unit_test(fields_go_to_the_value_the_key_and_the_headers)) +
           RUN_ROWS(damages, check_damage);
}
