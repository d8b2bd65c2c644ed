#include "wire/avro/flat.h"

#include <endian.h>

#include "wire/avro/logical_text.h"
#include "wire/binary_number.h"

struct scalar {
    const struct avro_type *type;
    int64_t number;    /* of an int, a long or an enum */
    struct span bytes; /* of the others */
};

/* Up to 63 bits. */
ALWAYS_INLINE bool take_long(struct span *rest, int64_t *out)
{
    uint64_t bits = 0;
    size_t length = 1;
    if (rest->length == 0) {
        return false;
    }
    if ((bits = (unsigned char)rest->data[0]) >= 0x80) {
        bits &= 0x7f;
        for (uint64_t byte = 0x80; byte >= 0x80; length++) {
            if (length == LESSER(rest->length, 9)) {
                return false;
            }
            byte = (unsigned char)rest->data[length];
            bits |= (byte & 0x7f) << 7 * length;
        }
    }
    *rest = span_after(*rest, length);
    *out = (int64_t)((bits >> 1) ^ (0 - (bits & 1)));
    return true;
}

ALWAYS_INLINE bool take_bytes(struct span *rest, uint64_t length, struct span *out)
{
    if (length > rest->length) {
        return false;
    }
    *out = (struct span){rest->data, length};
    *rest = span_after(*rest, length);
    return true;
}

ALWAYS_INLINE bool take_scalar(struct span *rest, const struct avro_type *type, struct scalar *out)
{
    int64_t number = 0;
    if (type->kind == AVRO_UNION) {
        if (!take_long(rest, &number) || (uint64_t)number >= type->count) {
            return false;
        }
        type = type->members[number].type;
    }
    out->type = type;
    if (type->kind == AVRO_STRING || type->kind == AVRO_BYTES) {
        return take_long(rest, &number) && take_bytes(rest, (uint64_t)number, &out->bytes) &&
               (type->kind == AVRO_BYTES || avro_is_ascii(out->bytes));
    }
    if (type->kind == AVRO_LONG || type->kind == AVRO_INT || type->kind == AVRO_ENUM) {
        return take_long(rest, &out->number) &&
               (type->kind == AVRO_LONG || (type->kind == AVRO_INT ? out->number == (int32_t)out->number
                                                                   : (uint64_t)out->number < type->count));
    }
    if (type->kind == AVRO_BOOLEAN) {
        return take_bytes(rest, 1, &out->bytes) && (unsigned char)out->bytes.data[0] <= 1;
    }
    if (type->kind == AVRO_DOUBLE || type->kind == AVRO_FLOAT) {
        return take_bytes(rest, type->kind == AVRO_FLOAT ? sizeof(float) : sizeof(double), &out->bytes);
    }
    return type->kind == AVRO_NULL || (type->kind == AVRO_FIXED && take_bytes(rest, type->size, &out->bytes));
}

bool avro_flat_skip(struct avro_cursor *in, const struct avro_type *record)
{
    if (record->kind != AVRO_RECORD || in->budget < (int64_t)record->count) {
        return false;
    }
    struct span rest = span_between((const char *)in->at, (const char *)in->end);
    for (const struct avro_member *field = record->members, *end = field + record->count; field < end;
         field++) {
        struct scalar scalar = {0};
        if (!take_scalar(&rest, field->type, &scalar)) {
            return false;
        }
    }
    in->at = (const unsigned char *)rest.data;
    in->budget -= (int64_t)record->count;
    return true;
}

ALWAYS_INLINE bool give_number(const struct scalar *scalar, const struct field_request *request)
{
    const struct avro_type *type = scalar->type;
    uint64_t bits = 0;
    if (type->kind == AVRO_LONG || type->kind == AVRO_INT) {
        return avro_give_integer(type, request, scalar->number);
    }
    if (type->kind != AVRO_FLOAT && type->kind != AVRO_DOUBLE) {
        return avro_give_decimal(type, request, scalar->bytes);
    }
    memcpy(&bits, scalar->bytes.data, type->kind == AVRO_FLOAT ? sizeof(float) : sizeof(double));
    return binary_number_give_real(request, le64toh(bits), type->kind == AVRO_FLOAT);
}

ALWAYS_INLINE bool set_cell(const struct scalar *scalar, const struct field_request *request,
                            struct field_column *column, size_t row)
{
    const struct avro_type *type = scalar->type;
    column->scales[row] = -1;
    if (type->kind == AVRO_STRING || type->kind == AVRO_ENUM) {
        field_column_set(column, row, VALUE_STRING,
                         type->kind == AVRO_STRING ? scalar->bytes : type->members[scalar->number].name);
    } else if (type->kind == AVRO_NULL) {
        field_column_set(column, row, VALUE_NULL, span_of("null"));
    } else if (type->kind == AVRO_BOOLEAN) {
        field_column_set(column, row, VALUE_BOOLEAN,
                         scalar->bytes.data[0] != 0 ? span_of("true") : span_of("false"));
    } else if (give_number(scalar, request)) {
        field_column_set(column, row, VALUE_NUMBER, (struct span){0});
        field_column_set_number(column, row, request->number);
    } else {
        return false;
    }
    return true;
}

bool avro_flat_read(struct span datum, const struct avro_type *record, const struct field_slot *const *slots,
                    const struct field_slot *first_slot, struct field_column *columns, size_t row)
{
    for (size_t i = 0, count = record->count; i < count; i++) {
        struct scalar scalar = {0};
        if (!take_scalar(&datum, record->members[i].type, &scalar) ||
            (slots[i] != NULL &&
             !set_cell(&scalar, &slots[i]->request, &columns[slots[i] - first_slot], row))) {
            return false;
        }
    }
    return datum.length == 0;
}
