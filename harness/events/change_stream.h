/* Notices that an input is a change stream (Debezium, Maxwell, Canal), and the contract does not say so. */
#ifndef EVENTS_CHANGE_STREAM_H
#define EVENTS_CHANGE_STREAM_H

#include "events/event.h"
#include "wire/field_reader.h"

/* A zeroed one has seen no record. */
struct change_stream {
    struct field_reader *reader;
    int64_t records;
    const char *format; /* the tool's name, once a record is plainly that tool's */
    bool has_field[FIELDS_MAX];
};

/* Only the first records are read whole. For those it gives the whole value, until the next call; else
 * NULL. */
const struct value *change_stream_add(struct change_stream *stream, const struct input *input,
                                      const struct record *record, const struct event *event);

/* Fails if the records so far are a change stream that the contract would take for events. */
MUST_USE bool change_stream_refuse(const struct change_stream *stream, const struct input *input,
                                   struct error *error);

void change_stream_free(struct change_stream *stream);

#endif
