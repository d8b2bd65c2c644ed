/* The `results` and `baseline` of a pipeline file. */
#ifndef SPEC_LAYOUT_H
#define SPEC_LAYOUT_H

#include "spec/pipeline.h"

extern const struct key layout_keys[];

/* One layout for each metric, with these defaults. */
struct layout *layouts_new(struct arena *arena, const struct contract *contract, struct layout defaults);

/* Reads a mapping from metric names over the defaults. The reader's context is the contract. */
key_reader read_layouts; /* struct layout * */

#endif
