#include "wire/avro/datum.h"

#include <endian.h>

#include "base/text.h"
#include "wire/avro/logical_text.h"
#include "wire/binary_number.h"
#include "wire/json/write.h"

enum {
    VALUES_FREE = 65536,
    VALUES_PER_BYTE = 16,
    JSON_BYTES_MAX = 64 << 20
};

static const char CUT_SHORT[] = "the Avro is cut short";
static const char TOO_MANY[] = "the Avro claims more values than its bytes can hold";

struct avro_cursor avro_cursor_of(struct span bytes)
{
    const unsigned char *at = (const unsigned char *)(bytes.data != NULL ? bytes.data : "");
    return (struct avro_cursor){at, at + bytes.length, VALUES_FREE + VALUES_PER_BYTE * (int64_t)bytes.length};
}

bool avro_fail(struct avro_cursor *in, const char *problem)
{
    in->problem = problem;
    return false;
}

const char *avro_cursor_finish(const struct avro_cursor *in)
{
    return in->problem != NULL || in->at == in->end ? in->problem : "bytes are left over after the Avro";
}

bool avro_read_long_slowly(struct avro_cursor *in, int64_t *out)
{
    uint64_t value = 0;
    const unsigned char *at = in->at;
    for (unsigned shift = 0; at < in->end; shift += 7) {
        uint64_t byte = *at++;
        if (shift == 63 && byte > 1) {
            return avro_fail(in, "an Avro number is longer than 64 bits");
        }
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) {
            in->at = at;
            *out = (int64_t)((value >> 1) ^ (0 - (value & 1)));
            return true;
        }
    }
    return avro_fail(in, CUT_SHORT);
}

static inline bool take(struct avro_cursor *in, uint64_t length, struct span *out)
{
    if (length > (uint64_t)(in->end - in->at)) {
        return avro_fail(in, CUT_SHORT);
    }
    *out = (struct span){(const char *)in->at, length};
    in->at += length;
    return true;
}

static inline bool read_bytes(struct avro_cursor *in, struct span *out)
{
    int64_t length = 0;
    return avro_read_long(in, &length) && (length >= 0 || avro_fail(in, "an Avro length is negative")) &&
           take(in, (uint64_t)length, out);
}

bool avro_read_bytes(struct avro_cursor *in, struct span *out)
{
    return read_bytes(in, out);
}

ALWAYS_INLINE bool read_string(struct avro_cursor *in, struct span *out)
{
    return read_bytes(in, out) &&
           (avro_is_ascii(*out) || text_is_utf8(*out) || avro_fail(in, "an Avro string is not UTF-8"));
}

bool avro_read_string(struct avro_cursor *in, struct span *out)
{
    return read_string(in, out);
}

bool avro_read_index(struct avro_cursor *in, const struct avro_type *type, size_t *index)
{
    int64_t number = 0;
    if (!avro_read_long(in, &number)) {
        return false;
    }
    *index = (size_t)number;
    return *index < type->count ||
           avro_fail(in, type->kind == AVRO_ENUM ? "an Avro enum has no such symbol"
                                                 : "an Avro union has no such branch");
}

/* A negative count is followed by the block's size, which we have no use for: every item is validated. */
bool avro_read_block(struct avro_cursor *in, int64_t *count)
{
    int64_t size = 0;
    if (!avro_read_long(in, count) || (*count < 0 && !avro_read_long(in, &size))) {
        return false;
    }
    if (*count > in->budget || *count < -in->budget) {
        return avro_fail(in, TOO_MANY);
    }
    *count = *count < 0 ? -*count : *count;
    in->budget -= *count;
    return true;
}

static inline bool read_integer_of(struct avro_cursor *in, const struct avro_type *type, int64_t *out)
{
    return avro_read_long(in, out) && (type->kind == AVRO_LONG || *out == (int32_t)*out ||
                                       avro_fail(in, "an Avro int is longer than 32 bits"));
}

static bool read_boolean_byte(struct avro_cursor *in, struct span *out)
{
    return take(in, 1, out) &&
           ((unsigned char)out->data[0] <= 1 || avro_fail(in, "an Avro boolean is neither 0 nor 1"));
}

static bool enter(struct avro_cursor *in, const struct avro_type *type)
{
    if (in->budget < (int64_t)type->count) {
        return avro_fail(in, TOO_MANY);
    }
    in->budget -= (int64_t)type->count;
    return ++in->depth <= AVRO_DEPTH_MAX || avro_fail(in, "the Avro is nested past the limit of 100");
}

static bool skip_container(struct avro_cursor *in, const struct avro_type *type);

ALWAYS_INLINE bool skip(struct avro_cursor *in, const struct avro_type *type)
{
    struct span bytes;
    int64_t number = 0;
    size_t index = 0;
    switch (type->kind) {
    case AVRO_NULL:
        return true;
    case AVRO_BOOLEAN:
        return read_boolean_byte(in, &bytes);
    case AVRO_INT:
    case AVRO_LONG:
        return read_integer_of(in, type, &number);
    case AVRO_FLOAT:
        return take(in, sizeof(float), &bytes);
    case AVRO_DOUBLE:
        return take(in, sizeof(double), &bytes);
    case AVRO_BYTES:
        return read_bytes(in, &bytes);
    case AVRO_STRING:
        return read_string(in, &bytes);
    case AVRO_ENUM:
        return avro_read_index(in, type, &index);
    case AVRO_FIXED:
        return take(in, type->size, &bytes);
    case AVRO_UNION:
        return avro_read_index(in, type, &index) && avro_skip(in, type->members[index].type);
    default:
        return skip_container(in, type);
    }
}

static bool skip_container(struct avro_cursor *in, const struct avro_type *type)
{
    bool ok = enter(in, type);
    struct span key;
    for (size_t i = 0; ok && type->kind == AVRO_RECORD && i < type->count; i++) {
        ok = skip(in, type->members[i].type);
    }
    for (int64_t count = 1; ok && type->kind != AVRO_RECORD && count > 0;) {
        ok = avro_read_block(in, &count);
        for (int64_t i = 0; ok && i < count; i++) {
            ok = (type->kind == AVRO_ARRAY || avro_read_string(in, &key)) &&
                 avro_skip(in, type->members[0].type);
        }
    }
    in->depth--;
    return ok;
}

bool avro_skip(struct avro_cursor *in, const struct avro_type *type)
{
    return skip(in, type);
}

/* Appends to `text` unless the value's text is in the datum or the schema. Requires a scalar type. */
ALWAYS_INLINE bool read_scalar(struct avro_cursor *in, const struct avro_type *type,
                               const struct field_request *request, struct value *out, struct buffer *text)
{
    struct span bytes = {0};
    int64_t number = 0;
    size_t index = 0;
    uint64_t bits = 0;
    enum value_kind kind = VALUE_NUMBER;
    *out = VALUE_WITHOUT_TEXT;
    text->length = 0;
    switch (type->kind) {
    case AVRO_NULL:
        *out = (struct value){VALUE_NULL, span_of("null")};
        return true;
    case AVRO_STRING:
        out->kind = VALUE_STRING;
        return read_string(in, &out->text);
    case AVRO_BOOLEAN:
        if (!read_boolean_byte(in, &bytes)) {
            return false;
        }
        *out = (struct value){VALUE_BOOLEAN, span_of(bytes.data[0] != 0 ? "true" : "false")};
        return true;
    case AVRO_ENUM:
        if (!avro_read_index(in, type, &index)) {
            return false;
        }
        *out = (struct value){VALUE_STRING, type->members[index].name};
        return true;
    case AVRO_INT:
    case AVRO_LONG:
        if (!read_integer_of(in, type, &number)) {
            return false;
        }
        if (avro_give_integer(type, request, number)) {
            return true;
        }
        kind = avro_text_of_integer(text, type, number, *request);
        break;
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        if (!take(in, type->kind == AVRO_FLOAT ? sizeof(float) : sizeof(double), &bytes)) {
            return false;
        }
        memcpy(&bits, bytes.data, bytes.length);
        if (binary_number_give_real(request, le64toh(bits), type->kind == AVRO_FLOAT)) {
            return true;
        }
        kind = binary_number_write_real(text, le64toh(bits), type->kind == AVRO_FLOAT);
        break;
    default:
        if (!(type->kind == AVRO_FIXED ? take(in, type->size, &bytes) : read_bytes(in, &bytes))) {
            return false;
        }
        if (avro_give_decimal(type, request, bytes)) {
            return true;
        }
        kind = avro_text_of_bytes(text, type, bytes);
    }
    *out = (struct value){kind, buffer_span(text)};
    return true;
}

static bool is_container(const struct avro_type *type)
{
    return type->kind == AVRO_RECORD || type->kind == AVRO_ARRAY || type->kind == AVRO_MAP;
}

static inline bool take_branch(struct avro_cursor *in, const struct avro_type **type)
{
    size_t index = 0;
    if ((*type)->kind != AVRO_UNION) {
        return true;
    }
    if (!avro_read_index(in, *type, &index)) {
        return false;
    }
    *type = (*type)->members[index].type;
    return true;
}

static bool write_json(struct avro_cursor *in, const struct avro_type *type, struct buffer *out,
                       struct buffer *scratch);

static bool write_member(struct avro_cursor *in, const struct avro_type *type, struct span name,
                         struct buffer *out, struct buffer *scratch)
{
    json_put(out, NULL);
    if (name.data != NULL) {
        json_write_string(out, name);
        buffer_add_char(out, ':');
    }
    return (out->length <= JSON_BYTES_MAX || avro_fail(in, "the Avro is past the limit of 64 MiB as JSON")) &&
           write_json(in, type, out, scratch);
}

static bool write_json(struct avro_cursor *in, const struct avro_type *type, struct buffer *out,
                       struct buffer *scratch)
{
    struct value value = {0};
    if (!take_branch(in, &type)) {
        return false;
    }
    if (!is_container(type)) {
        if (!read_scalar(in, type, &(struct field_request){FIELD_ANY}, &value, scratch)) {
            return false;
        }
        json_write_value(out, &value);
        return true;
    }
    bool ok = enter(in, type);
    buffer_add_char(out, type->kind == AVRO_ARRAY ? '[' : '{');
    for (size_t i = 0; ok && type->kind == AVRO_RECORD && i < type->count; i++) {
        ok = write_member(in, type->members[i].type, type->members[i].name, out, scratch);
    }
    for (int64_t count = 1; ok && type->kind != AVRO_RECORD && count > 0;) {
        ok = avro_read_block(in, &count);
        for (int64_t i = 0; ok && i < count; i++) {
            struct span key = {0};
            ok = (type->kind == AVRO_ARRAY || avro_read_string(in, &key)) &&
                 write_member(in, type->members[0].type, key, out, scratch);
        }
    }
    buffer_add_char(out, type->kind == AVRO_ARRAY ? ']' : '}');
    in->depth--;
    return ok;
}

bool avro_read_value(struct avro_cursor *in, const struct avro_type *type,
                     const struct field_request *request, struct value *out, struct buffer *text)
{
    if (!take_branch(in, &type)) {
        return false;
    }
    if (!is_container(type)) {
        return read_scalar(in, type, request, out, text);
    }
    struct buffer scratch = {0};
    text->length = 0;
    bool ok = write_json(in, type, text, &scratch);
    *out = (struct value){type->kind == AVRO_ARRAY ? VALUE_ARRAY : VALUE_OBJECT, buffer_span(text)};
    buffer_free(&scratch);
    return ok;
}

const char *avro_to_json(struct buffer *out, const struct avro_type *type, struct span bytes)
{
    struct avro_cursor in = avro_cursor_of(bytes);
    struct buffer scratch = {0};
    (void)write_json(&in, type, out, &scratch);
    buffer_free(&scratch);
    return avro_cursor_finish(&in);
}
