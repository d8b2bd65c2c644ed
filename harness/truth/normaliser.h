/* Gives one spelling to the values that the row decoder leaves in several: lists, dates, times of day, and
 * the times that a command prints as numbers. */
#ifndef TRUTH_NORMALISER_H
#define TRUTH_NORMALISER_H

#include "truth/columns.h"

struct normaliser {
    const struct columns *columns;
    bool has_work;
    struct buffer row, value;
    struct arena scratch;
};

struct normaliser normaliser_of(const struct columns *columns);
void normaliser_release(struct normaliser *normaliser);

/* Takes and gives all of a row's columns, packed. The result lasts until the next call. */
struct span normalise_row(struct normaliser *normaliser, struct span packed);

#endif
