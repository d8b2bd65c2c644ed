/* Events to records: building one from its fields, and changing or damaging one that exists. */
#ifndef EVENTS_EVENT_ENCODER_H
#define EVENTS_EVENT_ENCODER_H

#include "events/event.h"

struct event_encoder;

struct event_encoder *event_encoder_new(const struct input *input);
void event_encoder_free(struct event_encoder *encoder);

/* Sets the record's key, value and headers from a value for each field. They last until the next call.
 * Key and value are JSON or text, whatever the contract's format: see schema_encoder_write. */
void event_encode(struct event_encoder *encoder, const struct value *values, struct record *record);

/* Gives a decoded event's field another value, or removes it (VALUE_ABSENT). The record's new value is in
 * `out`. False, with nothing changed, if the field is not in the record's value, or its
 * type in the schema cannot hold that. */
bool event_replace(const struct event *event, int field, const struct value *replacement,
                   struct record *record, struct buffer *out);

/* A time as its field writes it, with its text in `text`. */
struct value event_time_value(const struct field *field, int64_t time_ms, struct buffer *text);

enum damage {
    DAMAGE_TRUNCATED,
    DAMAGE_NOT_JSON,
    DAMAGE_INVALID_UTF8,
    DAMAGE_EMPTY,
    DAMAGE_TOMBSTONE,
    DAMAGE_MISSING_FIELD,
    DAMAGE_WRONG_TYPE,
    DAMAGE_UNKNOWN_SCHEMA,
    DAMAGE_WRONG_MAGIC, /* these two only for a record with a schema ID */
    DAMAGE_UNKNOWN_SCHEMA_ID,
    DAMAGE_BAD_WIRE_TYPE, /* from here on, only for Protobuf */
    DAMAGE_BAD_MESSAGE_INDEX,
    DAMAGE_COUNT,
};

/* The kinds that suit the contract's format are those below this. */
static inline unsigned damage_count(const struct input *input)
{
    const struct wire_format *format = input->wire.value.format;
    return format == NULL ? DAMAGE_WRONG_MAGIC : format->has_tags ? DAMAGE_COUNT : DAMAGE_BAD_WIRE_TYPE;
}

extern const char *const damage_names[];

/* Damages the record of a well-formed event, as event_replace does. False if the contract leaves no room for
 * this kind of damage. */
bool event_damage(const struct input *input, const struct event *event, enum damage damage,
                  struct record *record, struct buffer *out);

#endif
