/* Sorts any number of rows by the bytes of their keys. Rows with equal keys keep their order.
 *
 * Rows are gathered up to the spill's budget, and then written out as a sorted run. Runs are merged a few at
 * a time, so that the memory for reading them stays small too. */
#ifndef BASE_SORTER_H
#define BASE_SORTER_H

#include "base/spill.h"

struct sorter;

struct sorted_row {
    struct span key;
    struct span value; /* may be null */
};

struct sorter *sorter_new(struct spill *spill);
void sorter_free(struct sorter *sorter);

/* Copies both. No row may be added once one has been read. */
void sorter_add(struct sorter *sorter, struct span key, struct span value);

/* The row lasts until the next call. */
bool sorter_next(struct sorter *sorter, struct sorted_row *row);

/* Reads two sorters side by side. The Nth row of a key in one is paired with its Nth in the other, and a row
 * that has no partner with NULL. */
typedef void sorter_pair_visitor(void *context, const struct sorted_row *left,
                                 const struct sorted_row *right);
void sorter_pair(struct sorter *left, struct sorter *right, sorter_pair_visitor *visit, void *context);

/* These append to a key, which then sorts as the number does. */
void sorter_key_add_unsigned(struct buffer *key, uint64_t number);

/* The greatest comes first and null last, and 1.0 equals 1. */
void sorter_key_add_decimal_descending(struct buffer *key, struct decimal number);

/* Takes back a number that sorter_key_add_unsigned wrote. */
uint64_t sorter_key_take_unsigned(struct span *key);

#endif
