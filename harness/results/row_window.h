/* The bounds of a window, as result rows give them. */
#ifndef RESULTS_ROW_WINDOW_H
#define RESULTS_ROW_WINDOW_H

#include "base/timestamp.h"
#include "spec/window_grid.h"

/* A window's end as a row has it. Some pipelines give the last moment inside the window: 04:59:59.999,
 * 04:59:59, or the last day of a week. */
struct row_end {
    int64_t time_ms;
    struct span text;
    const struct time_format *format;
};

/* The start of the window that has this end. */
int64_t row_window_start(const struct grid *grid, const struct row_end *end);

/* Whether this is the end of the window that has this start. */
bool row_window_ends_at(const struct grid *grid, int64_t start_ms, const struct row_end *end);

/* Whether a number that was read as milliseconds is no bound of a window, and looks like epoch seconds. */
bool row_window_is_in_seconds(const struct grid *grid, struct span text, int64_t time_ms);

/* Whether the bound is a date with no time of day. */
bool row_window_is_date(const struct time_format *format, struct span text);

/* "%Y-%m" or "%Y", if the bound is such a label of a calendar window and no format is stated; else NULL. */
const char *row_window_label_pattern(const struct grid *grid, const struct time_format *format,
                                     struct span text);

#endif
