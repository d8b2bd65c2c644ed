/* Records held in memory, packed. A zeroed list is empty. */
#ifndef WIRE_RECORD_LIST_H
#define WIRE_RECORD_LIST_H

#include "wire/record.h"

/* Release it with buffer_free(&list.packed). */
struct record_list {
    struct buffer packed;
    struct record_trail trail;
};

struct record_sink record_list_sink(struct record_list *list);

/* Gives every record to the sink. It has the form of a record source, whose context is the list. */
MUST_USE bool record_list_read(void *list, struct record_sink sink, struct error *error);

#endif
