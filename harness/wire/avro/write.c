#include "wire/avro/write.h"

#include "base/pack.h"
#include "wire/json/scan.h"

enum {
    LAVISH_DEPTH = 4 /* deeper than this, what is invented is as small as can be */
};

static const struct value ABSENT = {0};

static bool write_value(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                        const struct value *value);

static bool refuse(struct value_writer *writer, const struct avro_type *type, const struct value *value)
{
    return value_writer_refuse(writer, "Avro", type->name, value);
}

static bool write_default(struct value_writer *writer, struct buffer *out, const struct avro_member *field)
{
    struct value value;
    size_t length = out->length;
    bool invents = writer->invents;
    bool was_default = writer->is_default;
    writer->invents = false;
    writer->is_default = true;
    bool ok = field->fallback.data != NULL &&
              json_parse(field->fallback, 0, &value, &writer->scratch) == NULL &&
              write_value(writer, out, field->type, &value);
    writer->invents = invents;
    writer->is_default = was_default;
    out->length = ok ? out->length : length;
    return ok;
}

static bool write_member(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                         struct span name, const struct value *value)
{
    size_t length = writer->path.length;
    buffer_separate(&writer->path, ".");
    buffer_add(&writer->path, name);
    bool ok = write_value(writer, out, type, value);
    writer->path.length = length;
    return ok;
}

static size_t find_field(const struct avro_type *type, struct span name, size_t likely)
{
    for (size_t i = 0; i < type->count; i++) {
        if (span_equal(type->members[(likely + i) % type->count].name, name)) {
            return (likely + i) % type->count;
        }
    }
    for (size_t i = 0; i < type->count; i++) {
        for (size_t j = 0; j < type->members[i].alias_count; j++) {
            if (span_equal(type->members[i].aliases[j], name)) {
                return i;
            }
        }
    }
    return type->count;
}

static bool write_record(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                         const struct value *value)
{
    struct value *values = arena_new(&writer->scratch, type->count + 1, sizeof *values);
    struct json_items items = json_items_of(value);
    struct value item;
    size_t index = 0;
    writer->budget -= (int64_t)type->count;
    for (struct span name; json_items_next(&items, &name, &item, &writer->scratch); index++) {
        index = find_field(type, name, index);
        values[index] = item;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < type->count; i++) {
        const struct avro_member *field = &type->members[i];
        ok = (values[i].kind == VALUE_ABSENT && !writer->ignores_defaults &&
              write_default(writer, out, field)) ||
             write_member(writer, out, field->type, field->name, &values[i]);
    }
    return ok;
}

static bool write_items(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                        const struct value *value)
{
    struct json_items items = json_items_of(value);
    struct span name = span_of("key");
    struct value item = ABSENT;
    bool invented = value->kind == VALUE_ABSENT && writer->depth <= LAVISH_DEPTH;
    int64_t count = invented;
    for (struct json_items counted = items; json_items_next(&counted, &name, &item, &writer->scratch);) {
        count++;
    }
    size_t start = out->length;
    bool ok = true;
    pack_signed(out, count);
    for (int64_t i = 0; ok && i < count; i++) {
        (void)json_items_next(&items, &name, &item, &writer->scratch);
        if (type->kind == AVRO_MAP) {
            pack_signed(out, (int64_t)name.length);
            buffer_add(out, name);
        }
        ok = write_member(writer, out, type->members[0].type, type->kind == AVRO_MAP ? name : span_of("item"),
                          invented ? &ABSENT : &item);
    }
    out->length = ok && count > 0 ? out->length : start;
    pack_signed(out, 0);
    return ok || invented;
}

static enum value_kind natural_kind(const struct value_writer *writer, const struct avro_type *type)
{
    static const enum value_kind kinds[] = {
        VALUE_NULL,   VALUE_BOOLEAN, VALUE_NUMBER, VALUE_NUMBER, VALUE_NUMBER, VALUE_NUMBER, VALUE_STRING,
        VALUE_STRING, VALUE_OBJECT,  VALUE_STRING, VALUE_STRING, VALUE_ARRAY,  VALUE_OBJECT, VALUE_ABSENT};
    return writer->is_default || type->logical == AVRO_PLAIN ? kinds[type->kind]
           : avro_type_is_decimal(type)                      ? VALUE_NUMBER
                                                             : VALUE_STRING;
}

/* A branch of a lower rank is tried first. */
static int rank_branch(const struct value_writer *writer, const struct avro_type *branch,
                       const struct value *value)
{
    if (value->kind == VALUE_ABSENT) {
        bool lavish = writer->invents && writer->depth <= LAVISH_DEPTH;
        return branch->kind == AVRO_NULL ? 2 * lavish : branch->kind == AVRO_RECORD && !lavish ? 2 : 1;
    }
    /* These would take the value, and change it. */
    bool lossy = branch->kind == AVRO_FLOAT || (branch->kind == AVRO_BYTES && branch->logical == AVRO_PLAIN);
    return natural_kind(writer, branch) != value->kind ? 2 : lossy;
}

static bool try_branches(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                         const struct value *value)
{
    size_t start = out->length;
    for (int rank = 0; rank <= 2; rank++) {
        for (size_t i = 0; i < type->count && writer->budget > 0; i++) {
            const struct avro_type *branch = type->members[i].type;
            if (rank_branch(writer, branch, value) != rank ||
                (branch->kind == AVRO_NULL && !value_is_null(value))) {
                continue;
            }
            pack_signed(out, (int64_t)i);
            if (write_value(writer, out, branch, value)) {
                return true;
            }
            out->length = start;
        }
    }
    return false;
}

static bool write_union(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                        const struct value *value)
{
    bool invents = writer->invents;
    writer->invents = invents && value->kind == VALUE_ABSENT;
    bool ok = try_branches(writer, out, type, value);
    writer->invents = invents;
    return ok || (invents && value->kind != VALUE_ABSENT && try_branches(writer, out, type, value)) ||
           refuse(writer, type, value);
}

static bool write_value(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                        const struct value *value)
{
    if (--writer->budget < 0 || writer->depth >= AVRO_DEPTH_MAX) {
        writer->problem = VALUE_WRITER_PAST_LIMITS;
        return false;
    }
    if (type->kind == AVRO_UNION) {
        return write_union(writer, out, type, value);
    }
    enum value_kind kind = natural_kind(writer, type);
    if (kind < VALUE_OBJECT) {
        if (avro_write_scalar(writer, out, type, value)) {
            return true;
        }
        if (writer->invents) {
            avro_invent_scalar(writer, out, type, value_writer_draw(writer, value));
        }
        return writer->invents || refuse(writer, type, value);
    }
    if (value->kind != kind && !writer->invents) {
        return refuse(writer, type, value);
    }
    writer->depth++;
    bool ok = (type->kind == AVRO_RECORD ? write_record : write_items)(writer, out, type,
                                                                       value->kind == kind ? value : &ABSENT);
    writer->depth--;
    return ok;
}

bool avro_write(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                struct span path, const struct value *value)
{
    size_t start = out->length;
    value_writer_begin(writer, path, value->text.length);
    bool ok = write_value(writer, out, type, value);
    out->length = ok ? out->length : start;
    return ok;
}

bool avro_write_default(struct buffer *out, const struct avro_member *field)
{
    struct value_writer writer = {0};
    value_writer_begin(&writer, field->name, field->fallback.length);
    bool ok = write_default(&writer, out, field);
    value_writer_free(&writer);
    return ok;
}
