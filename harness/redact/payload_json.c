#include "base/text.h"
#include "redact/payload.h"
#include "wire/envelope.h"
#include "wire/json/scan.h"
#include "wire/json/write.h"

enum {
    BASE64_DECIMAL_BYTES_MAX = 24
};

struct rewriting {
    const struct payload *payload;
    struct buffer *out;
    struct buffer path;
    bool has_connect_schema;
    struct arena scratch;
};

static void begin_item(struct buffer *out, const struct value *container, struct span name)
{
    json_put(out, NULL);
    if (container->kind == VALUE_OBJECT) {
        json_write_string(out, name);
        buffer_add_char(out, ':');
    }
}

/* Kafka Connect's schema names fields and types, but its defaults and comments may hold anything. */
static void copy_schema(struct rewriting *rewriting, const struct value *schema)
{
    static const char *const needed[] = {"type",     "name",       "field", "fields",
                                         "optional", "parameters", "scale"};
    if (schema->kind < VALUE_OBJECT) {
        json_write_value(rewriting->out, schema);
        return;
    }
    buffer_add_char(rewriting->out, schema->kind == VALUE_OBJECT ? '{' : '[');
    struct json_items items = json_items_of(schema);
    struct value item;
    for (struct span name = {0}; json_items_next(&items, &name, &item, &rewriting->scratch);) {
        bool is_needed = schema->kind == VALUE_ARRAY;
        for (size_t i = 0; i < COUNT_OF(needed); i++) {
            is_needed = is_needed || span_is(name, needed[i]);
        }
        if (is_needed) {
            begin_item(rewriting->out, schema, name);
            copy_schema(rewriting, &item);
        }
    }
    buffer_add_char(rewriting->out, schema->kind == VALUE_OBJECT ? '}' : ']');
}

static bool is_connect_decimal(const struct rewriting *rewriting, const struct rule *rule,
                               const struct value *value)
{
    struct buffer bytes = {0};
    bool is = rewriting->has_connect_schema && rule->treatment == TREAT_FIGURE &&
              value->kind == VALUE_STRING && value->text.length <= BASE64_DECIMAL_BYTES_MAX &&
              text_add_unbase64(&bytes, value->text);
    buffer_free(&bytes);
    return is;
}

static bool rewrite_value(struct rewriting *rewriting, const struct value *value, int depth);

static void rewrite_items(struct rewriting *rewriting, const struct value *container, int depth)
{
    const struct payload *payload = rewriting->payload;
    struct buffer *out = rewriting->out;
    buffer_add_char(out, container->kind == VALUE_OBJECT ? '{' : '[');
    struct json_items items = json_items_of(container);
    struct value item;
    for (struct span name = {0}; json_items_next(&items, &name, &item, &rewriting->scratch);) {
        size_t written = out->length;
        size_t above = container->kind == VALUE_OBJECT ? redaction_path_add(&rewriting->path, name)
                                                       : rewriting->path.length;
        begin_item(out, container, name);
        if (depth == 0 && rewriting->has_connect_schema && span_is(name, "schema")) {
            copy_schema(rewriting, &item);
        } else if (!(depth == 0 && payload->rewrite_member != NULL &&
                     rules_find(payload->rules, payload->place, name) == NULL &&
                     !rewriting->has_connect_schema &&
                     payload->rewrite_member(payload->context, out, name, &item)) &&
                   !rewrite_value(rewriting, &item, depth + 1)) {
            out->length = written;
        }
        rewriting->path.length = above;
    }
    buffer_add_char(out, container->kind == VALUE_OBJECT ? '}' : ']');
}

/* False if it is dropped. */
static bool rewrite_value(struct rewriting *rewriting, const struct value *value, int depth)
{
    static const struct rule pseudonym = {.treatment = TREAT_PSEUDONYM, .type = FIELD_ANY};
    const struct payload *payload = rewriting->payload;
    struct span path = buffer_span(&rewriting->path);
    const struct rule *named = rules_find(payload->rules, payload->place, path);
    bool has_rules_below = rules_reach_below(payload->rules, payload->place, path);
    bool is_needed = depth == 0 || has_rules_below || (payload->keeps_scalars && value->kind < VALUE_OBJECT);
    const struct rule *rule = named != NULL ? named : is_needed ? &pseudonym : payload->otherwise;
    if (rule->treatment == TREAT_DROP) {
        return false;
    }
    /* A table's cell holds a list as the text of its JSON. */
    struct value inner = *value;
    if (value->kind == VALUE_STRING && span_starts(value->text, "[") &&
        rules_name_list(payload->rules, payload->place, path) &&
        json_parse(value->text, 0, &inner, &rewriting->scratch) == NULL) {
        return rewrite_value(rewriting, &inner, depth);
    }
    inner = *value;
    struct span branch = named != NULL && !has_rules_below ? envelope_avro_union(&inner, &rewriting->scratch)
                                                           : (struct span){0};
    /* Any other name may be the user's data. */
    if (branch.data != NULL && memchr(branch.data, '.', branch.length) == NULL) {
        buffer_printf(rewriting->out, "{\"%.*s\":", SPAN_ARGS(branch));
        bool stays = rewrite_value(rewriting, &inner, depth + 1);
        buffer_add_char(rewriting->out, '}');
        return stays;
    }
    if (value->kind >= VALUE_OBJECT &&
        (has_rules_below || named == NULL || (named->is_in_list && value->kind == VALUE_ARRAY))) {
        rewrite_items(rewriting, value, depth);
    } else if (value->kind >= VALUE_OBJECT) {
        buffer_add_text(rewriting->out, value->kind == VALUE_OBJECT ? "{\"redacted\":" : "[");
        json_write_string(rewriting->out, pseudonym_of(payload->pseudonyms, value->text, false));
        buffer_add_char(rewriting->out, value->kind == VALUE_OBJECT ? '}' : ']');
    } else {
        bool stays = value->kind == VALUE_NULL || is_connect_decimal(rewriting, rule, value);
        struct value result = stays ? *value : rules_apply(rule, payload->pseudonyms, value);
        if (result.kind == VALUE_ABSENT) {
            return false;
        }
        json_write_value(rewriting->out, &result);
    }
    return true;
}

bool payload_rewrite_json(const struct payload *payload, struct buffer *out, struct span text)
{
    struct rewriting rewriting = {payload, out};
    struct value root;
    bool ok = json_parse(text, payload->rewrite_member != NULL ? JSON_RAW_BYTES : 0, &root,
                         &rewriting.scratch) == NULL;
    if (ok) {
        struct value schema = json_member(&root, "schema", &rewriting.scratch);
        rewriting.has_connect_schema =
            json_member(&root, "payload", &rewriting.scratch).kind != VALUE_ABSENT &&
            (schema.kind == VALUE_NULL ||
             json_member(&schema, "type", &rewriting.scratch).kind == VALUE_STRING);
        ok = rewrite_value(&rewriting, &root, 0);
    }
    buffer_free(&rewriting.path);
    arena_free(&rewriting.scratch);
    return ok;
}
