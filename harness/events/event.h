/* Records as the contract sees them: decoded, typed, enriched, and checked for their schema version. */
#ifndef EVENTS_EVENT_H
#define EVENTS_EVENT_H

#include "events/row_change.h"
#include "spec/input.h"
#include "wire/record.h"
#include "wire/value.h"

/* The decoder gives the first and the last two; deduplication and filters give the others. A change that has
 * no row, such as a delete, is decoded as filtered. */
enum event_class {
    EVENT_ACCEPTED,
    EVENT_FILTERED,
    EVENT_DUPLICATE,
    EVENT_MALFORMED,
    EVENT_REJECTED_SCHEMA,
    EVENT_CLASS_COUNT
};

/* Valid until the decoder's next call, and no longer than the record. A malformed event keeps what could be
 * read of it. */
struct event {
    enum event_class class;
    int64_t time_ms;                         /* TIME_NONE if unreadable */
    const struct value *values;              /* by field index */
    const struct decimal *numbers;           /* by field index: a number or a time, else null */
    const char *problem;                     /* why it is malformed */
    int bad_field;                           /* the field at fault, or FIELD_NONE */
    const struct field_reader *field_reader; /* that read it, for the encoder */
    uint64_t missed_lookups;                 /* a bit for each of the first 64 that has no row for it */
    const struct input *input;
    enum operation operation;
    const struct change_origin *change; /* NULL unless the input is a change stream */
};

struct event_decoder;

/* Fails if a lookup table is unreadable. */
MUST_USE bool event_decoder_new(struct event_decoder **out, const struct input *input, struct error *error);
void event_decoder_free(struct event_decoder *decoder);

/* Before the first record: numbers and times of a binary format need then have no text, only `numbers`. That
 * is enough to filter, pack and add them, but not to show or encode the event. */
void event_decoder_skip_texts(struct event_decoder *decoder);

struct field_reader *event_decoder_field_reader(struct event_decoder *decoder);

/* Fails only on what is no fault of the event: a format that we do not read, a number past 38 digits, a
 * schema registry that does not answer. */
MUST_USE bool event_decode(struct event_decoder *decoder, const struct record *record, struct event *event,
                           struct error *error);

/* Gives a value its field's type, as event_decode does. DECIMAL_INVALID if it has another. */
enum decimal_parse event_type_value(const struct field *field, const struct value *value,
                                    struct decimal *number);

/* Whether the contract deduplicates, and some field of the event's key is not null. An event without a key is
 * no other's duplicate. */
static inline bool event_has_dedup_key(const struct input *input, const struct event *event)
{
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        if (!value_is_null(&event->values[input->dedup.by.items[i]])) {
            return true;
        }
    }
    return false;
}

/* "0:412" or "line:7"; among several inputs, "orders/0:412". */
void event_write_place(struct buffer *out, const struct input *input, const struct record *record);

/* The ID, or the record's place if there is none. */
void event_write_name(struct buffer *out, const struct input *input, const struct event *event,
                      const struct record *record);

/* "amount is not a decimal: [1]". */
void event_write_problem(struct buffer *out, const struct input *input, const struct event *event);

/* Packs a value so that equal ones (7 and 7.0) give equal bytes. unpack_span gives back its text, or null. */
void event_pack_value(struct buffer *out, const struct field *field, const struct value *value,
                      struct decimal number);
void event_pack_fields(struct buffer *out, const struct input *input, const struct event *event,
                       const struct field_list *fields);

#endif
