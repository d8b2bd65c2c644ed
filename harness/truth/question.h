/* What a query's truth can be asked. */
#ifndef TRUTH_QUESTION_H
#define TRUTH_QUESTION_H

#include "base/pack.h"

/* An event that counts once more, or one that counts and is taken away. */
struct event_change {
    int64_t ordinal;
    int sign;
};

/* By ordinal, and no event twice. */
struct event_changes {
    struct event_change *items;
    size_t count, capacity;
};

enum question_kind {
    QUESTION_ROWS,       /* the rows, if the events had these changes; with none, the expected rows */
    QUESTION_ROWS_AGAIN, /* the expected rows once more, from the events in another order where there is one
                          */
    QUESTION_TIMES       /* these rows, each with the value of a `time` that is an expression */
};

struct question {
    enum question_kind kind;
    struct event_changes changes;
    struct span rows; /* JSON Lines */
};

void event_changes_pack(struct buffer *out, const struct event_changes *changes);

/* Sets in->failed unless the ordinals ascend and are below the limit. */
void event_changes_unpack(struct unpacker *in, struct event_changes *changes, int64_t limit);

/* The sign of this event's change, or 0. */
int event_changes_sign(const struct event_changes *changes, int64_t ordinal);

#endif
