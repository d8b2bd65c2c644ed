/* Input: a descriptor set, four tildes, then a body. A plan, JSON and redaction must agree on whether the
 * body is sound, and whatever we write under the schema must be sound too. */
#include "fuzz.h"
#include "wire/json/scan.h"
#include "wire/protobuf/format.h"
#include "wire/protobuf/write.h"
#include "wire/redaction_hooks.h"

static bool is_sound(const struct schema *schema, struct span body)
{
    return proto_scan(schema->root, body, NULL) == NULL;
}

static void run_plan(const struct schema *schema, struct span body, struct arena *arena)
{
    static const struct time_format format = {TIME_EPOCH_MS};
    struct value values[5] = {0};
    struct field_slot slots[COUNT_OF(values)] = {{span_of("a"), {FIELD_ANY}, &values[0]},
                                                 {span_of("b.a"), {FIELD_DECIMAL}, &values[1]},
                                                 {span_of("b.b"), {FIELD_ANY}, &values[2]},
                                                 {span_of("m.k.a"), {FIELD_ANY}, &values[3]},
                                                 {span_of("t"), {FIELD_TIMESTAMP, &format}, &values[4]}};
    struct error error;
    const void *plan =
        proto_plan_reading(&(struct reading_request){schema, NULL, slots, COUNT_OF(slots)}, arena, &error);
    bool is_read = plan != NULL && proto_read_wanted(plan, body, arena) == NULL;
    REQUIRE(plan == NULL || is_read == is_sound(schema, body));
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        struct buffer *edited = fuzz_buffer();
        if (is_read && values[i].kind != VALUE_ABSENT &&
            proto_replace_field(edited, body, &slots[i], &(struct value){VALUE_NUMBER, span_of("7")})) {
            REQUIRE(is_sound(schema, buffer_span(edited)));
        }
        buffer_free(&slots[i].text);
    }
}

static struct field_treatment treat(const void *context, struct span path)
{
    (void)context;
    return (struct field_treatment){true, span_hash(path) % 4 == 0, span_hash(path) % 2 == 0};
}

static struct value change(const void *context, struct span path, const struct value *value)
{
    (void)context;
    const struct value results[] = {
        *value, {0}, {VALUE_STRING, span_of("p-1")}, {VALUE_NUMBER, span_of("-3")}};
    return results[(span_hash(path) + value->text.length) % COUNT_OF(results)];
}

static void rewrite(const struct schema *schema, struct span body, struct buffer *out)
{
    bool sound = is_sound(schema, body);
    REQUIRE(proto_redact(out, schema, body, &(struct redaction_hooks){treat, change}) == sound);
    REQUIRE(is_sound(schema, buffer_span(out)));
    for (enum body_damage damage = 0; sound && damage <= BODY_WITH_BAD_WIRE_TYPE; damage++) {
        out->length = 0;
        REQUIRE(!proto_damage(out, schema, body, damage) || !is_sound(schema, buffer_span(out)));
    }
}

static void write_value(const struct schema *schema, const struct value *value, bool invents,
                        struct buffer *out)
{
    struct value_writer writer = {.invents = invents};
    out->length = 0;
    REQUIRE(proto_write(&writer, out, schema, span_of(""), value) ? is_sound(schema, buffer_span(out))
                                                                  : out->length == 0);
    value_writer_free(&writer);
}

void fuzz_one(struct span input, struct arena *arena)
{
    struct schema *schema = NULL;
    struct error error;
    if (!proto_parse_schema(&schema, &(struct schema_source){fuzz_part(&input, "~~~~")}, &error)) {
        return;
    }
    struct span body = input.data != NULL ? input : span_of("");
    const struct schema *chosen = schema;
    struct span rest = body;
    (void)wire_format_protobuf.choose_message(&chosen, NULL, &rest);

    struct buffer *json = fuzz_buffer();
    struct buffer *out = fuzz_buffer();
    struct value value = {VALUE_ABSENT};
    run_plan(schema, body, arena);
    rewrite(schema, body, out);
    REQUIRE((proto_to_json(json, schema, body) == NULL) == is_sound(schema, body));
    const char *problem = json_parse(json->length > 0 ? buffer_span(json) : body, 0, &value, arena);
    /* A list adds a level, so the JSON of a deep message may be past the scanner's limit. */
    REQUIRE(problem == NULL || json->length == 0 || strstr(problem, "nest") != NULL);
    value = problem == NULL ? value : (struct value){VALUE_ABSENT};
    write_value(schema, &value, false, out);
    write_value(schema, &value, true, out);
    schema_free(schema);
}
