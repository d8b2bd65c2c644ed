/* The `window` of a metric: none, a length, or a mapping. */
#ifndef SPEC_WINDOW_H
#define SPEC_WINDOW_H

#include "spec/contract.h"

extern const struct key window_keys[];

key_reader read_window; /* struct metric */

/* Each takes a struct grid, and reads a duration or a number of calendar months. */
key_reader read_window_size, read_window_every, read_window_offset;

#endif
