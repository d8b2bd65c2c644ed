/* A field that is wanted from each record, and where a wire format puts it. */
#ifndef WIRE_FIELD_SLOT_H
#define WIRE_FIELD_SLOT_H

#include "spec/input.h"
#include "wire/value.h"

/* What the caller expects of a field. It decides how a schema's time types are given as text. */
struct field_request {
    enum field_type type;
    const struct time_format *format; /* of a timestamp */
    /* Optional. A binary format may put a number or a time here, if it fits the type, and write no text. */
    struct decimal *number;
};

#define VALUE_WITHOUT_TEXT ((struct value){VALUE_NUMBER})

static inline bool value_is_without_text(const struct value *value)
{
    return value->text.data == NULL && value->kind == VALUE_NUMBER;
}

/* Each returns whether it gave the request its number. The value is then VALUE_WITHOUT_TEXT. */
ALWAYS_INLINE bool field_request_give_time(const struct field_request *request, int64_t time_ms)
{
    if (request->number == NULL || request->type != FIELD_TIMESTAMP || time_ms < TIME_FIRST_MS ||
        time_ms > TIME_LAST_MS) {
        return false;
    }
    request->number->units = time_ms;
    request->number->scale = 0;
    return true;
}

ALWAYS_INLINE bool field_request_give_number(const struct field_request *request, int64_t units, int scale)
{
    if (request->number == NULL || (scale != 0 && request->type != FIELD_DECIMAL)) {
        return false;
    }
    if (request->type == FIELD_TIMESTAMP) {
        return request->format->style == TIME_EPOCH_MS && field_request_give_time(request, units);
    }
    request->number->units = units;
    request->number->scale = scale;
    return true;
}

struct field_slot {
    struct span path; /* empty for the whole key or value */
    struct field_request request;
    struct value *value; /* left alone if the record lacks the field */
    /* The format sets these as it reads. The bytes of a default are not in the record. */
    const void *type;
    struct span bytes;
    struct buffer text; /* for a value whose text is not in the record */
};

#endif
