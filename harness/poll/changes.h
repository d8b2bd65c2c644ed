/* Turns successive readings of a table into the records that a topic of the same results would hold.
 *
 *     reading   a=1        a=2 b=5      b=5            b=5 b=6
 *     records   a=1        a=2, b=5     a=tombstone    b=6, marked as a twin
 *
 * A record's key stands for its cell, which is all that a tombstone needs. */
#ifndef POLL_CHANGES_H
#define POLL_CHANGES_H

#include "codec/record.h"
#include "spec/setup.h"

struct changes;

struct changes *changes_new(const struct setup *setup, size_t metric);
void changes_free(struct changes *changes);

/* Gives the sink what differs from the reading before. Rows that cannot be parsed as a whole fail it, and
 * change nothing. `name` is for messages. */
MUST_USE bool changes_take(struct changes *changes, const char *name, struct span rows, int64_t seen_ms,
                           struct record_sink sink, struct error *error);

#endif
