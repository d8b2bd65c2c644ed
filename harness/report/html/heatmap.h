/* A comparison's cells, gathered into a grid small enough to draw.
 *
 * Neighbouring windows share a column if there are too many. The worst groups get a row each, and
 * the rest share the last. So every cell is in some tile, and a tile shows the worst of its cells. */
#ifndef REPORT_HTML_HEATMAP_H
#define REPORT_HTML_HEATMAP_H

#include "report/worst_first.h"

/* From the best to the worst. */
enum tile_state {
    TILE_EMPTY,
    TILE_RIGHT,
    TILE_OPEN,
    TILE_PARTIAL,
    TILE_ACCEPTED,
    TILE_WARN,
    TILE_FAIL
};

enum {
    TILE_FINDINGS_MAX = 4
};

struct tile {
    enum tile_state state;
    uint32_t cell; /* the worst */
    struct cell_key key;
    struct cell_error error;
    int64_t cell_count, wrong_count;
    const struct finding *findings[TILE_FINDINGS_MAX]; /* of that cell */
    size_t finding_count;
};

struct heatmap {
    const struct comparison *comparison;
    struct row_pairs pairs;
    const struct findings *findings;
    LIST(struct window) windows; /* those that have a cell, in order */
    size_t windows_per_column, column_count;
    LIST(uint32_t) groups; /* those with a row of their own, in order */
    size_t other_groups;
    size_t row_count;
    uint32_t *group_rows;
    struct tile *tiles;                    /* row after row */
    LIST(const struct tile *) worst_first; /* those that are not empty */
};

void heatmap_build(struct heatmap *heatmap, const struct comparison *comparison, struct row_pairs pairs,
                   const struct findings *findings, size_t rows_max, size_t columns_max);
void heatmap_release(struct heatmap *heatmap);

static inline struct cell_view heatmap_cell(const struct heatmap *heatmap, uint32_t index)
{
    return row_pairs_cell(heatmap->pairs, heatmap->comparison, index);
}

/* The index of the last window that begins at or before this time. Requires a window. */
size_t heatmap_find_window(const struct heatmap *heatmap, int64_t start_ms);

/* The cell of the comparison that a finding is about, or INTERNER_ABSENT. */
uint32_t heatmap_finding_cell(const struct comparison *comparison, const struct finding *finding);

#endif
