#include "report/html/heatmap.h"

#include "compare/cell_view.h"
#include "report/run_summary.h"

struct group_score {
    uint32_t group;
    enum tile_state state;
    struct cell_error error; /* of its worst cell */
    int64_t cells_with_findings;
    int64_t events;
    bool present;
    struct span name;
};

static enum tile_state state_of_severity(enum severity severity)
{
    return severity == SEVERITY_FAIL ? TILE_FAIL : severity == SEVERITY_WARN ? TILE_WARN : TILE_ACCEPTED;
}

uint32_t heatmap_finding_cell(const struct comparison *comparison, const struct finding *finding)
{
    if (finding->cell.group.data == NULL || !run_summary_concerns(finding, comparison)) {
        return INTERNER_ABSENT;
    }
    return cell_find(comparison, finding->cell.window.start_ms, finding->cell.group);
}

/* A cell is as bad as its worst finding; a wrong one with none is covered by a finding about the metric. */
static uint8_t *find_tile_states(const struct heatmap *heatmap)
{
    const struct comparison *comparison = heatmap->comparison;
    static const uint8_t by_state[CELL_STATE_COUNT] = {TILE_EMPTY, TILE_OPEN, TILE_PARTIAL, TILE_RIGHT,
                                                       TILE_FAIL};
    const struct findings *findings = heatmap->findings;
    uint8_t *states = memory_new(cell_count(comparison), 1);
    for (size_t i = 0; i < findings->count; i++) {
        uint32_t cell = heatmap_finding_cell(comparison, &findings->items[i]);
        if (cell != INTERNER_ABSENT) {
            states[cell] = (uint8_t)GREATER(states[cell], state_of_severity(findings->items[i].severity));
        }
    }
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        enum cell_state state = heatmap_cell(heatmap, i).state;
        states[i] = states[i] == TILE_EMPTY || state == CELL_LEFT_OUT ? by_state[state] : states[i];
    }
    return states;
}

static int by_name(const void *left, const void *right)
{
    return cell_group_compare(((const struct group_score *)left)->name,
                              ((const struct group_score *)right)->name);
}

static bool outranks(const struct group_score *a, const struct group_score *b)
{
    int order = ORDER(a->state, b->state);
    order = order != 0 ? order : cell_error_compare(b->error, a->error);
    order = order != 0 ? order : ORDER(a->cells_with_findings, b->cells_with_findings);
    order = order != 0 ? order : ORDER(a->events, b->events);
    return order != 0 ? order > 0 : by_name(a, b) < 0;
}

static struct cell_error find_error(const struct cell_view *cell)
{
    struct decimal expected[MEASURES_MAX];
    return cell->state == CELL_WRONG
               ? cell_error_of(cell->metric, cell_expected(cell, expected), cell->published)
               : (struct cell_error){0};
}

static void score_groups(struct heatmap *heatmap, const uint8_t *states, struct group_score *scores)
{
    const struct comparison *comparison = heatmap->comparison;
    struct interner starts = {0};
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view cell = heatmap_cell(heatmap, i);
        if (states[i] == TILE_EMPTY) {
            continue;
        }
        if (interner_add(&starts, INTERNER_KEY(cell.key.window.start_ms)) == heatmap->windows.count) {
            LIST_PUSH(heatmap->windows, cell.key.window);
        }
        struct group_score *score = &scores[cell.group_number];
        score->present = true;
        score->events += cell.events;
        if (states[i] >= TILE_ACCEPTED) {
            struct cell_error error = find_error(&cell);
            enum tile_state state = (enum tile_state)states[i];
            if (state > score->state ||
                (state == score->state && cell_error_compare(error, score->error) < 0)) {
                score->state = state;
                score->error = error;
            }
            score->cells_with_findings++;
        }
    }
    interner_free(&starts);
    LIST_SORT(heatmap->windows, memory_order_int64);
}

static void choose_rows(struct heatmap *heatmap, const struct group_score *scores, size_t rows_max)
{
    const struct interner *groups = cell_groups(heatmap->comparison);
    struct group_score *best = memory_new(rows_max + 1, sizeof *best);
    size_t count = 0;
    for (uint32_t group = 0; group < interner_count(groups); group++) {
        struct group_score score = scores[group];
        if (!score.present) {
            continue;
        }
        score.group = group;
        score.name = interner_key(groups, group);
        size_t place = count;
        for (; place > 0 && outranks(&score, &best[place - 1]); place--) {
            best[place] = best[place - 1];
        }
        best[place] = score;
        heatmap->other_groups += count == rows_max;
        count += count < rows_max;
    }
    memory_sort(best, count, sizeof *best, by_name);
    heatmap->group_rows = memory_new(interner_count(groups), sizeof *heatmap->group_rows);
    for (size_t i = 0; i < interner_count(groups); i++) {
        heatmap->group_rows[i] = (uint32_t)count;
    }
    for (uint32_t row = 0; row < count; row++) {
        LIST_PUSH(heatmap->groups, best[row].group);
        heatmap->group_rows[best[row].group] = row;
    }
    heatmap->row_count = count + (heatmap->other_groups > 0);
    free(best);
}

size_t heatmap_find_window(const struct heatmap *heatmap, int64_t start_ms)
{
    size_t low = 0;
    for (size_t high = heatmap->windows.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(heatmap->windows.items[middle].start_ms <= start_ms ? &low : &high) = middle;
    }
    return low;
}

static struct tile *find_tile(const struct heatmap *heatmap, int64_t start_ms, uint32_t group)
{
    return &heatmap->tiles[heatmap->group_rows[group] * heatmap->column_count +
                           heatmap_find_window(heatmap, start_ms) / heatmap->windows_per_column];
}

/* The tile whose worst cell this is, or NULL. */
static struct tile *find_tile_showing(const struct heatmap *heatmap, int64_t start_ms, uint32_t group)
{
    if (heatmap->group_rows[group] >= heatmap->row_count) {
        return NULL;
    }
    struct tile *tile = find_tile(heatmap, start_ms, group);
    return tile->state != TILE_EMPTY && tile->key.window.start_ms == start_ms &&
                   cell_at(heatmap->comparison, tile->cell).group_number == group
               ? tile
               : NULL;
}

static int compare_tiles(const struct tile *a, const struct tile *b)
{
    int order = a->state != b->state ? ORDER(b->state, a->state) : cell_error_compare(a->error, b->error);
    return order != 0 ? order : cell_key_compare(a->key, b->key);
}

static int by_rank(const void *left, const void *right)
{
    return compare_tiles(*(const struct tile *const *)left, *(const struct tile *const *)right);
}

static void fill_tiles(struct heatmap *heatmap, const uint8_t *states)
{
    const struct comparison *comparison = heatmap->comparison;
    const struct findings *findings = heatmap->findings;
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view cell = heatmap_cell(heatmap, i);
        enum tile_state state = (enum tile_state)states[i];
        if (state == TILE_EMPTY) {
            continue;
        }
        struct tile *tile = find_tile(heatmap, cell.key.window.start_ms, cell.group_number);
        tile->cell_count++;
        tile->wrong_count += cell.state == CELL_WRONG;
        struct tile next = {state, i, cell.key, find_error(&cell), tile->cell_count, tile->wrong_count};
        if (tile->state == TILE_EMPTY) {
            LIST_PUSH(heatmap->worst_first, tile);
        }
        if (compare_tiles(&next, tile) < 0) {
            *tile = next;
        }
    }
    LIST_SORT(heatmap->worst_first, by_rank);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        uint32_t cell = heatmap_finding_cell(comparison, finding);
        struct tile *tile = cell == INTERNER_ABSENT
                                ? NULL
                                : find_tile_showing(heatmap, finding->cell.window.start_ms,
                                                    cell_at(comparison, cell).group_number);
        if (tile != NULL && tile->finding_count < TILE_FINDINGS_MAX) {
            tile->findings[tile->finding_count++] = finding;
        }
    }
}

void heatmap_build(struct heatmap *heatmap, const struct comparison *comparison, struct row_pairs pairs,
                   const struct findings *findings, size_t rows_max, size_t columns_max)
{
    *heatmap = (struct heatmap){comparison, pairs, findings};
    uint8_t *states = find_tile_states(heatmap);
    struct group_score *scores =
        pager_new(comparison->analysis->pager, interner_count(cell_groups(comparison)), sizeof *scores);
    score_groups(heatmap, states, scores);
    choose_rows(heatmap, scores, rows_max);
    heatmap->windows_per_column = GREATER((heatmap->windows.count + columns_max - 1) / columns_max, 1);
    heatmap->column_count =
        (heatmap->windows.count + heatmap->windows_per_column - 1) / heatmap->windows_per_column;
    heatmap->tiles = memory_new(heatmap->row_count * heatmap->column_count, sizeof *heatmap->tiles);
    if (heatmap->windows.count > 0) {
        fill_tiles(heatmap, states);
    }
    pager_free(comparison->analysis->pager, scores);
    free(states);
}

void heatmap_release(struct heatmap *heatmap)
{
    free(heatmap->windows.items);
    free(heatmap->groups.items);
    free(heatmap->group_rows);
    free(heatmap->tiles);
    free(heatmap->worst_first.items);
}
