/* A cell is one group in one window. Its key names it in any table, finding or packet. */
#ifndef RECOMPUTE_CELL_KEY_H
#define RECOMPUTE_CELL_KEY_H

#include "base/calendar.h"
#include "base/pack.h"

struct window {
    int64_t start_ms;
    int64_t end_ms;
};

/* The window of a cell whose metric has none. */
#define WINDOW_NONE ((struct window){TIME_NONE, TIME_NEVER})

struct cell_key {
    struct window window;
    struct span group; /* packed: a span for each field of group_by */
};

/* Orders packed groups by their values, nulls first. */
int cell_group_compare(struct span a, struct span b);

/* By the window's start, then by group. */
int cell_key_compare(struct cell_key a, struct cell_key b);

/* Replaces what `out` held. Packets store these bytes. */
void cell_key_pack(struct buffer *out, struct cell_key key);

/* Whether a sample of this many groups in a million holds the group. It depends on the group alone. */
bool cell_group_is_sampled(struct span group, int64_t sample_ppm);

#endif
