#include "wire/avro/format.h"

#include "base/pack.h"
#include "wire/avro/projection.h"
#include "wire/avro/write.h"
#include "wire/json/scan.h"

static bool field_at(const void *type, size_t index, struct schema_field *out)
{
    const struct avro_type *record = avro_type_present(type);
    if (record->kind != AVRO_RECORD || index >= record->count) {
        return false;
    }
    const struct avro_type *field = avro_type_present(record->members[index].type);
    *out = (struct schema_field){record->members[index].name.data, field,
                                 field->kind == AVRO_RECORD   ? SCHEMA_FIELD_RECORD
                                 : field->kind == AVRO_STRING ? SCHEMA_FIELD_STRING
                                 : field->kind == AVRO_LONG && field->logical == AVRO_PLAIN
                                     ? SCHEMA_FIELD_LONG
                                     : SCHEMA_FIELD_OTHER};
    return true;
}

static bool parse_schema(struct schema **out, const struct schema_source *source, struct error *error)
{
    struct span *texts = memory_new(source->reference_count + 1, sizeof *texts);
    for (size_t i = 0; i < source->reference_count; i++) {
        texts[i] = source->references[i].text;
    }
    bool ok = avro_schema_parse(out, source->text, texts, source->reference_count, error);
    free(texts);
    return ok;
}

static void visit_members(const struct value *container, bool are_symbols,
                          void (*visit)(void *context, struct span symbol), void *context,
                          struct arena *scratch)
{
    struct json_items items = json_items_of(container);
    struct value item;
    for (struct span name = {0}; json_items_next(&items, &name, &item, scratch);) {
        if (are_symbols && item.kind == VALUE_STRING) {
            visit(context, item.text);
        }
        visit_members(&item, container->kind == VALUE_OBJECT && span_is(name, "symbols"), visit, context,
                      scratch);
    }
}

static void visit_symbols(struct span text, void (*visit)(void *context, struct span symbol), void *context)
{
    struct arena scratch = {0};
    struct value schema;
    if (json_parse(text, 0, &schema, &scratch) == NULL) {
        visit_members(&schema, false, visit, context, &scratch);
    }
    arena_free(&scratch);
}

static const void *plan_reading(const struct reading_request *request, struct arena *arena,
                                struct error *error)
{
    const void *plan = avro_plan_compile(request->writer, request->reader, request->slots,
                                         request->slot_count, request->folds_case, arena);
    if (plan == NULL) {
        error_write(error, ERROR_INPUT, "has too many ways to reach the fields");
    }
    return plan;
}

static const char *read_fields(const void *plan, struct span body, struct arena *scratch)
{
    (void)scratch;
    return avro_plan_run(plan, body);
}

static const char *to_json(struct buffer *out, const struct schema *schema, struct span body)
{
    return avro_to_json(out, schema->root, body);
}

static bool may_hold_local_time(const void *type)
{
    return avro_type_present(type)->logical == AVRO_TIMESTAMP;
}

static bool write_body(struct value_writer *writer, struct buffer *out, const struct schema *schema,
                       struct span path, const struct value *value)
{
    return avro_write(writer, out, schema->root, path, value);
}

/* No length around a field depends on its size, so the new bytes can take the place of the old. */
static bool replace_field(struct buffer *out, struct span bytes, const struct field_slot *slot,
                          const struct value *replacement)
{
    if ((uintptr_t)slot->bytes.data < (uintptr_t)bytes.data ||
        (uintptr_t)slot->bytes.data + slot->bytes.length > (uintptr_t)bytes.data + bytes.length) {
        return false;
    }
    struct value_writer writer = {.time_format =
                                      slot->request.type == FIELD_TIMESTAMP ? slot->request.format : NULL};
    buffer_add(out, span_between(bytes.data, slot->bytes.data));
    bool ok = avro_write(&writer, out, slot->type, slot->path, replacement);
    value_writer_free(&writer);
    buffer_add(out, span_between(slot->bytes.data + slot->bytes.length, bytes.data + bytes.length));
    return ok;
}

/* If the whole schema is `bytes`, a registry's serializer leaves out their length. */
static bool is_plain_bytes(const struct schema *schema)
{
    return ((const struct avro_type *)schema->root)->kind == AVRO_BYTES;
}

static struct span body_from_registry(const struct schema *schema, struct span body, struct buffer *scratch)
{
    if (!is_plain_bytes(schema)) {
        return body;
    }
    scratch->length = 0;
    pack_signed(scratch, (int64_t)body.length);
    buffer_add(scratch, body);
    return buffer_span(scratch);
}

static struct span body_for_registry(const struct schema *schema, struct span body)
{
    struct avro_cursor in = avro_cursor_of(body);
    if (is_plain_bytes(schema)) {
        (void)avro_read_bytes(&in, &body);
    }
    return body;
}

const struct wire_format wire_format_avro = {
    .name = "avro",
    .title = "Avro",
    .schema_key = "avsc",
    .file_ending = "avsc",
    .registry_type = "AVRO",
    /* No Avro number is this long. */
    .unreadable_prefix = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff",
    .parse_schema = parse_schema,
    .visit_symbols = visit_symbols,
    .same_schema = avro_schema_same,
    .evolve_schema = avro_evolve,
    .field_at = field_at,
    .hint_field = avro_hint_field,
    .plan_reading = plan_reading,
    .read_fields = read_fields,
    .read_row = avro_plan_read_row,
    .to_json = to_json,
    .may_hold_local_time = may_hold_local_time,
    .write = write_body,
    .replace_field = replace_field,
    .redact = avro_redact,
    .body_from_registry = body_from_registry,
    .body_for_registry = body_for_registry,
};
