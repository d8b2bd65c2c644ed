/* A datum keeps its schema, so a field that is dropped becomes null, empty, or a constant. */
#include "base/pack.h"
#include "wire/avro/format.h"
#include "wire/avro/write.h"
#include "wire/redaction_hooks.h"

/* The datum has been validated, so no read fails. */
struct avro_redactor {
    const struct redaction_hooks *hooks;
    struct avro_cursor in;
    struct buffer *out;
    struct buffer path, text;
    struct value_writer writer;
};

static void rewrite(struct avro_redactor *redactor, const struct avro_type *type);

static void rewrite_scalar(struct avro_redactor *redactor, const struct avro_type *type, bool keeps_time)
{
    const struct redaction_hooks *hooks = redactor->hooks;
    const char *start = (const char *)redactor->in.at;
    struct value value = {0};
    (void)avro_read_value(&redactor->in, type, &(struct field_request){FIELD_ANY}, &value, &redactor->text);
    bool is_time = avro_type_is_time(type);
    bool stays = type->kind == AVRO_NULL || (is_time && keeps_time);
    struct value result = stays     ? value
                          : is_time ? (struct value){0}
                                    : hooks->apply(hooks->context, buffer_span(&redactor->path), &value);
    size_t written = redactor->out->length;
    if (stays || (result.kind != VALUE_ABSENT && result.text.data == value.text.data)) {
        buffer_add(redactor->out, span_between(start, (const char *)redactor->in.at));
    } else if (result.kind == VALUE_ABSENT && type->kind == AVRO_STRING && type->logical == AVRO_PLAIN) {
        pack_signed(redactor->out, 0);
    } else if (result.kind == VALUE_ABSENT ||
               !avro_write_scalar(&redactor->writer, redactor->out, type, &result)) {
        redactor->out->length = written;
        avro_invent_scalar(&redactor->writer, redactor->out, type,
                           result.kind == VALUE_ABSENT ? 0 : span_hash(result.text));
    }
}

static struct field_treatment find_treatment(const struct avro_redactor *redactor)
{
    return redactor->hooks->treatment(redactor->hooks->context, buffer_span(&redactor->path));
}

/* Each item that stays is a block of its own. */
static void rewrite_items(struct avro_redactor *redactor, const struct avro_type *type)
{
    for (int64_t count = 0; avro_read_block(&redactor->in, &count) && count > 0;) {
        for (; count > 0; count--) {
            struct span name = {0};
            size_t above = redactor->path.length;
            if (type->kind == AVRO_MAP && avro_read_string(&redactor->in, &name)) {
                (void)redaction_path_add(&redactor->path, name);
            }
            if (!find_treatment(redactor).is_named) {
                (void)avro_skip(&redactor->in, type->members[0].type);
            } else {
                pack_signed(redactor->out, 1);
                if (type->kind == AVRO_MAP) {
                    pack_signed(redactor->out, (int64_t)name.length);
                    buffer_add(redactor->out, name);
                }
                rewrite(redactor, type->members[0].type);
            }
            redactor->path.length = above;
        }
    }
    pack_signed(redactor->out, 0);
}

static void rewrite_union(struct avro_redactor *redactor, const struct avro_type *type, bool is_dropped)
{
    size_t branch = 0;
    (void)avro_read_index(&redactor->in, type, &branch);
    for (size_t i = 0; is_dropped && i < type->count; i++) {
        if (type->members[i].type->kind == AVRO_NULL) {
            (void)avro_skip(&redactor->in, type->members[branch].type);
            pack_signed(redactor->out, (int64_t)i);
            return;
        }
    }
    pack_signed(redactor->out, (int64_t)branch);
    rewrite(redactor, type->members[branch].type);
}

static void rewrite(struct avro_redactor *redactor, const struct avro_type *type)
{
    struct field_treatment treatment = find_treatment(redactor);
    if (type->kind == AVRO_RECORD) {
        for (size_t i = 0; i < type->count; i++) {
            size_t above = redaction_path_add(&redactor->path, type->members[i].name);
            rewrite(redactor, type->members[i].type);
            redactor->path.length = above;
        }
    } else if (type->kind == AVRO_UNION) {
        rewrite_union(redactor, type, treatment.is_dropped);
    } else if (type->kind == AVRO_ARRAY || type->kind == AVRO_MAP) {
        rewrite_items(redactor, type);
    } else {
        rewrite_scalar(redactor, type, treatment.keeps_time);
    }
}

bool avro_redact(struct buffer *out, const struct schema *schema, struct span body,
                 const struct redaction_hooks *hooks)
{
    struct avro_cursor whole = avro_cursor_of(body);
    if (!avro_skip(&whole, schema->root) || avro_cursor_finish(&whole) != NULL) {
        return false;
    }
    struct avro_redactor redactor = {hooks, avro_cursor_of(body), out};
    rewrite(&redactor, schema->root);
    buffer_free(&redactor.path);
    buffer_free(&redactor.text);
    value_writer_free(&redactor.writer);
    return true;
}
