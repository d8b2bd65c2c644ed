#include "compare/row_pairs.h"

/* A day's row stands for the date on its label, however far the zones are apart. Any other stands for the
 * window that it overlaps most. */
static int64_t find_meant_start(const struct grid *grid, int64_t label_ms)
{
    int64_t local_ms = zone_to_utc(grid->zone, label_ms);
    if (grid->every_ms >= DAY_MS && grid_floor(grid, local_ms) == local_ms) {
        return local_ms;
    }
    int64_t before_ms = grid_floor(grid, label_ms);
    int64_t after_ms = grid_next(grid, label_ms);
    return label_ms - before_ms <= after_ms - label_ms ? before_ms : after_ms;
}

struct row_pairs row_pairs_find(const struct comparison *comparison, struct arena *arena)
{
    const struct grid *grid = &comparison->metric->grid;
    uint32_t *partners = arena_new(arena, cell_count(comparison), sizeof *partners);
    bool any = false;
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        partners[i] = INTERNER_ABSENT;
    }
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view row = cell_at(comparison, i);
        int64_t label_ms = row.key.window.start_ms;
        if (row.published == NULL || row.events > 0 || grid_floor(grid, label_ms) == label_ms) {
            continue;
        }
        uint32_t meant = cell_find(comparison, find_meant_start(grid, label_ms), row.key.group);
        if (meant == INTERNER_ABSENT) {
            partners[i] = i;
        } else if (cell_at(comparison, meant).published == NULL && partners[meant] == INTERNER_ABSENT) {
            partners[i] = meant;
            partners[meant] = i;
            any = true;
        }
    }
    return (struct row_pairs){any ? partners : NULL};
}

struct cell_view row_pairs_cell(struct row_pairs pairs, const struct comparison *comparison, uint32_t index)
{
    struct cell_view view = cell_at(comparison, index);
    uint32_t partner = pairs.partners != NULL ? pairs.partners[index] : INTERNER_ABSENT;
    if (partner == index) {
        int64_t start_ms = find_meant_start(&view.metric->grid, view.key.window.start_ms);
        view.key.window = (struct window){start_ms, grid_end(&view.metric->grid, start_ms)};
    } else if (partner != INTERNER_ABSENT && view.published != NULL) {
        view.state = CELL_LEFT_OUT;
        view.is_judged = false;
    } else if (partner != INTERNER_ABSENT) {
        struct cell_view row = cell_at(comparison, partner);
        view.current = row.current;
        view.published = row.published;
    }
    return view;
}
