/* What a field with a `refers` hint may refer to: the values that the other field has had lately. */
#ifndef TRAFFIC_PARTNERS_H
#define TRAFFIC_PARTNERS_H

#include "base/random.h"
#include "spec/input.h"
#include "wire/value.h"

/* An event that another may refer to. */
struct partner {
    int64_t time_ms;
    enum value_kind kind;
    struct buffer text;
};

/* Of one field that refers. */
struct partners {
    const struct input *input;
    int field;
    const struct reference *refers;
    LIST(struct partner) slots; /* in no order; those from `count` on are free */
    size_t count;
    bool has_latest; /* the last of them is of the latest event of its input */
};

struct partners_list {
    struct partners *items;
    size_t count, capacity;
};

struct contract;

/* One for each field of the contract that refers. */
struct partners_list partners_list_of(const struct contract *contract);
void partners_list_free(struct partners_list *list);

/* Notes an event of this input, with a value for each of its fields. */
void partners_add(struct partners_list *list, size_t input, const struct value *values, int64_t time_ms,
                  struct random *random);

/* One that an event of this time matches, if one is soon found; NULL if there are none. With `once` it is not
 * given again. It lasts until the next call of any function here. */
const struct partner *partners_draw(struct partners *partners, int64_t time_ms, bool once,
                                    struct random *random);

/* The same for the latest event, which is then never drawn. NULL if it had no value. */
const struct partner *partners_take_latest(struct partners *partners);

#endif
