/* A cut, written as the items of a scenario's `traffic.script`. */
#ifndef SHRINK_SKETCH_H
#define SHRINK_SKETCH_H

#include "shrink/reel.h"

/* A zeroed one is empty. */
struct sketch {
    struct buffer script;      /* an item a line, indented for its place in the file */
    size_t placed[FAULTS_MAX]; /* the packet's faults that it begins; the first is its fault 1 */
    size_t placed_count;
    size_t sends, crashes;
    int64_t waits_ms;
    bool can_pass; /* some event counts, so a sound pipeline would have a cell to be judged by */
};

/* Waits and syncs that come together are joined. A fault that would touch nothing is left out, as it would
 * make the scenario inconclusive once the pipeline is mended. */
void sketch_write(struct sketch *sketch, struct cut cut);
void sketch_free(struct sketch *sketch);

/* "3 events, 1 crash, 750ms of waiting". */
void sketch_describe(struct buffer *out, const struct sketch *sketch);

/* As a YAML scalar on one line. Requires UTF-8. */
void sketch_add_text(struct buffer *out, struct span text);

#endif
