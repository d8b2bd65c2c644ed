/* A send whose fields are being changed, one after another. The rest of its bytes stay as they were. */
#ifndef TRAFFIC_EDIT_H
#define TRAFFIC_EDIT_H

#include "traffic/plan_state.h"

/* A zeroed edit is ready to open, and may be opened again and again. */
struct edit {
    const struct input_plan *from; /* the send's */
    struct step send;
    struct event event; /* of `send`; valid until its input's decoder is next used elsewhere */
    int changes;        /* since it was opened */
    struct buffer bytes[2];
    struct buffer text;
};

MUST_USE bool edit_open(struct edit *edit, struct plan_state *plan, const struct step *send,
                        struct error *error);
void edit_free(struct edit *edit);

/* VALUE_ABSENT removes the field. A field that is not in the record's value, or that has this value already,
 * is left alone, and adds nothing to `changes`. */
MUST_USE bool edit_set(struct edit *edit, int field, const struct value *value, struct error *error);

/* The same, written as the old value was: as a number, a string or a time. */
MUST_USE bool edit_set_number(struct edit *edit, int field, struct decimal number, struct error *error);

/* Whether the field says which event this is, or where it goes: the ID, dedup key, time, key or version. */
bool edit_is_structural(const struct input_plan *from, int field);

/* Whether any measure adds up or compares the field. A query is taken to, if it is a number that names no
 * partner. */
bool edit_is_measured(const struct contract *contract, const struct input *input, int field);

#endif
