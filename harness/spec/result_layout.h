/* The `results` and `baseline` of a pipeline file. */
#ifndef SPEC_RESULT_LAYOUT_H
#define SPEC_RESULT_LAYOUT_H

#include "spec/pipeline.h"

extern const struct key layout_keys[];

/* One layout for each metric, with these defaults. */
struct layout *layouts_new(struct arena *arena, const struct contract *contract, struct layout defaults);

/* Whether one of the metric's groups or measures is in a column of this name. `layout` may be NULL. */
bool layout_uses_column(const struct metric *metric, const struct layout *layout, const char *name);

/* What the reference pipeline calls a column of its own: `escaped` less its leading '_', unless one of the
 * metric's groups or measures has that name. */
const char *layout_own_column(const struct metric *metric, const char *escaped);

/* Where the layout puts a query's column; NULL if it does not say. */
const char *layout_column_path(const struct layout *layout, const char *name);

/* How the times in a query's column are written: the layout's own `time_format`, unless it has another. */
const struct time_format *layout_column_format(const struct layout *layout, const char *name);

/* For a copy of a layout: the original's columns are left as they are. */
void layout_set_column_format(struct layout *layout, const char *name, const struct time_format *format,
                              struct arena *arena);

/* Reads a mapping from metric names over the defaults. The reader's context is the contract. */
key_reader read_layouts; /* struct layout * */

#endif
