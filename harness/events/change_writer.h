/* Puts a row in the envelope of its input's change stream, as the tool itself would. */
#ifndef EVENTS_CHANGE_WRITER_H
#define EVENTS_CHANGE_WRITER_H

#include "events/event.h"

struct change_to_write {
    enum operation operation;  /* an insert, an update or a delete */
    struct span before, after; /* rows as JSON; null where there is none */
    int64_t time_ms;
    int64_t position; /* in the database's log */
};

/* Each replaces what `out` held. The value is null for a delete under upsert. */
struct span change_write_value(struct buffer *out, const struct input *input,
                               const struct change_to_write *change);
struct span change_write_key(struct buffer *out, const struct input *input, const struct value *values);

#endif
