/* Reads the envelope of a change: what was done, to which row, and when. The row's own fields are read by
 * events/event.c. */
#ifndef EVENTS_CHANGE_READER_H
#define EVENTS_CHANGE_READER_H

#include "events/row_change.h"
#include "wire/field_reader.h"

/* Valid until the reader's next call, and no longer than the record. */
struct change_envelope {
    enum operation operation;
    struct change_origin change;
    const char *problem;         /* why it is no change of the input's format; else NULL */
    struct span value;           /* where the row's fields are: the record's value, or Canal's first row */
    bool changes_key;            /* an update that gives its row another key */
    struct value rows, old_rows; /* Canal's arrays */
    /* For each field of dedup.by: its value before the change, and in the Kafka key. Either may be absent. */
    const struct value *old_key, *kafka_key;
};

struct change_reader;

struct change_reader *change_reader_new(const struct input *input);
void change_reader_free(struct change_reader *reader);

/* Fails as field_reader_read does. The stamp has no identity yet. */
MUST_USE bool change_reader_read(struct change_reader *reader, const struct record *record,
                                 struct change_envelope *envelope, struct error *error);

/* The path of a field in what `value` holds. */
const char *change_field_path(const struct input *input, const char *path, struct arena *arena);

#endif
