#include "explain/moved_rows.h"

#include "explain/moved_events.h"

static const double LUCK_MAX = 4e-3;

enum {
    MOVED_ROWS_MIN = 3,
    SHIFTED_WINDOWS_MIN = 3,
    PAIRS_MAX = 1 << 22
};

struct moved_row {
    uint32_t from, to;          /* cells */
    int64_t start_ms, shift_ms; /* of its own window, and from there to the other */
    bool is_sure;
};

struct moved_rows {
    struct moved_row *items;
    size_t count, capacity;
};

struct cell_numbers {
    uint32_t *items;
    size_t count, capacity;
};

/* Adds the cell's row, if just one cell of its group has those figures and no row. */
static void find_owner(const struct explainer *explainer, uint32_t to, struct cell_numbers rowless,
                       struct moved_rows *moved)
{
    const struct comparison *comparison = explainer->comparison;
    const struct cell *cells = comparison->expected.cells.items;
    uint32_t owner = INTERNER_ABSENT;
    size_t tries = 0;
    size_t matches = 0;
    for (size_t i = 0; i < rowless.count; i++) {
        uint32_t from = rowless.items[i];
        if (cells[from].group != cells[to].group) {
            continue;
        }
        tries++;
        if (totals_compare(cell_table_totals(&comparison->expected, from), comparison->metric,
                           comparison->cells.items[to].current->values) != DIFFERS) {
            matches++;
            owner = from;
        }
    }
    /* Sums of zero are alike for other reasons than luck. */
    if (matches == 1 && cell_difference_of(comparison, owner).sum != 0) {
        double luck = odds_of_match(&explainer->odds, (size_t)cells[owner].events) * (double)tries;
        int64_t start_ms = cells[owner].window.start_ms;
        LIST_PUSH(*moved, (struct moved_row){owner, to, start_ms, cells[to].window.start_ms - start_ms,
                                             luck <= LUCK_MAX});
    }
}

static int by_shift(const void *left, const void *right)
{
    const struct moved_row *a = left;
    const struct moved_row *b = right;
    return a->shift_ms != b->shift_ms   ? ORDER(a->shift_ms, b->shift_ms)
           : a->start_ms != b->start_ms ? ORDER(a->start_ms, b->start_ms)
                                        : ORDER(a->to, b->to);
}

/* Where amounts repeat, one match may be luck. The same shift for several windows is not. */
static void keep_sure(struct moved_rows *moved)
{
    LIST_SORT(*moved, by_shift);
    struct moved_row *rows = moved->items;
    size_t kept = 0;
    for (size_t begin = 0, end = 0; begin < moved->count; begin = end) {
        size_t windows = 1;
        for (end++; end < moved->count && rows[end].shift_ms == rows[begin].shift_ms; end++) {
            windows += rows[end].start_ms != rows[end - 1].start_ms;
        }
        for (size_t i = begin; i < end; i++) {
            rows[kept] = rows[i];
            kept += rows[i].is_sure || windows >= SHIFTED_WINDOWS_MIN;
        }
    }
    moved->count = kept;
}

static void conclude(struct explainer *explainer, const struct cause *cause, uint32_t own, uint32_t other,
                     const char *detail)
{
    const struct comparison *comparison = explainer->comparison;
    if (!cell_awaits_cause(&comparison->cells.items[own])) {
        return;
    }
    struct wrong_cell cell;
    wrong_cell_open(&cell, explainer, own);
    const char *start = calendar_text(&cell.arena, comparison->expected.cells.items[other].window.start_ms);
    struct moves moves =
        cell.published == NULL ? wrong_cell_select(&cell, -1, ROLE_COUNTED, 0, 0) : (struct moves){0};
    (void)wrong_cell_conclude(&cell, cause, moves, EVIDENCE_EXACT,
                              arena_printf(&cell.arena, "%s the window of %s", detail, start));
    wrong_cell_close(&cell);
}

void moved_rows_explain(struct explainer *explainer, const struct cause *cause)
{
    const struct comparison *comparison = explainer->comparison;
    struct cell_numbers rowless = {0};
    struct cell_numbers wrong = {0};
    struct moved_rows moved = {0};
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        const struct compared_cell *compared = &comparison->cells.items[i];
        if (compared->newest == NULL && comparison->expected.cells.items[i].events > 0) {
            LIST_PUSH(rowless, i);
        } else if (compared->current != NULL && cell_awaits_cause(compared)) {
            LIST_PUSH(wrong, i);
        }
    }
    for (size_t i = 0; i < wrong.count && wrong.count * rowless.count <= PAIRS_MAX; i++) {
        find_owner(explainer, wrong.items[i], rowless, &moved);
    }
    keep_sure(&moved);
    for (size_t i = 0; moved.count >= MOVED_ROWS_MIN && i < moved.count; i++) {
        struct moved_row row = moved.items[i];
        conclude(explainer, cause, row.from, row.to, "its row was published under");
        conclude(explainer, cause, row.to, row.from, "its row has the figures of");
    }
    free(moved.items);
    free(wrong.items);
    free(rowless.items);
}
