#include "report/mosaic.h"

#include <math.h>

#include "report/brief.h"

struct group_score {
    uint32_t group;
    enum tone tone;
    int64_t troubled_cells;
    int64_t events;
    bool present;
    struct span name;
};

static enum tone tone_of_severity(enum severity severity)
{
    return severity == SEVERITY_FAIL ? TONE_FAIL : severity == SEVERITY_WARN ? TONE_WARN : TONE_ACCEPTED;
}

uint32_t mosaic_finding_cell(const struct comparison *comparison, const struct finding *finding)
{
    if (finding->group.data == NULL || !brief_concerns(finding, comparison)) {
        return INTERNER_ABSENT;
    }
    uint32_t group = interner_find(comparison->sheet.groups, finding->group);
    return group != INTERNER_ABSENT ? sheet_find(&comparison->sheet, finding->start_ms, group) : group;
}

/* A cell is as bad as its worst finding; a wrong one with none is covered by a finding about the metric. */
static uint8_t *find_tones(const struct comparison *comparison)
{
    static const uint8_t by_state[CELL_STATE_COUNT] = {TONE_EMPTY, TONE_OPEN, TONE_PARTIAL, TONE_RIGHT,
                                                       TONE_FAIL};
    const struct findings *findings = &comparison->analysis->findings;
    uint8_t *tones = memory_new(comparison->standings.count, 1);
    for (size_t i = 0; i < findings->count; i++) {
        uint32_t cell = mosaic_finding_cell(comparison, &findings->items[i]);
        if (cell != INTERNER_ABSENT) {
            tones[cell] = (uint8_t)GREATER(tones[cell], tone_of_severity(findings->items[i].severity));
        }
    }
    for (size_t i = 0; i < comparison->standings.count; i++) {
        enum cell_state state = comparison->standings.items[i].state;
        tones[i] = tones[i] == TONE_EMPTY || state == CELL_LEFT_OUT ? by_state[state] : tones[i];
    }
    return tones;
}

static int by_start(const void *left, const void *right)
{
    return ORDER(((const struct window *)left)->start_ms, ((const struct window *)right)->start_ms);
}

static int by_name(const void *left, const void *right)
{
    return sheet_compare_groups(((const struct group_score *)left)->name,
                                ((const struct group_score *)right)->name);
}

static bool outranks(const struct group_score *a, const struct group_score *b)
{
    int order = ORDER(a->tone, b->tone);
    order = order != 0 ? order : ORDER(a->troubled_cells, b->troubled_cells);
    order = order != 0 ? order : ORDER(a->events, b->events);
    return order != 0 ? order > 0 : by_name(a, b) < 0;
}

static void survey(struct mosaic *mosaic, const uint8_t *tones, struct group_score *scores)
{
    const struct comparison *comparison = mosaic->comparison;
    struct interner starts = {0};
    for (uint32_t i = 0; i < comparison->standings.count; i++) {
        const struct cell *cell = &comparison->sheet.cells.items[i];
        if (tones[i] == TONE_EMPTY) {
            continue;
        }
        if (interner_add(&starts, INTERNER_KEY(cell->window.start_ms)) == mosaic->windows.count) {
            LIST_PUSH(mosaic->windows, cell->window);
        }
        struct group_score *score = &scores[cell->group];
        score->present = true;
        score->events += cell->events;
        if (tones[i] >= TONE_ACCEPTED) {
            score->tone = GREATER(score->tone, (enum tone)tones[i]);
            score->troubled_cells++;
        }
    }
    interner_free(&starts);
    LIST_SORT(mosaic->windows, by_start);
}

static void choose_rows(struct mosaic *mosaic, const struct group_score *scores, size_t rows_max)
{
    const struct interner *groups = mosaic->comparison->sheet.groups;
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
        mosaic->other_groups += count == rows_max;
        count += count < rows_max;
    }
    memory_sort(best, count, sizeof *best, by_name);
    mosaic->group_rows = memory_new(interner_count(groups), sizeof *mosaic->group_rows);
    for (size_t i = 0; i < interner_count(groups); i++) {
        mosaic->group_rows[i] = (uint32_t)count;
    }
    for (uint32_t row = 0; row < count; row++) {
        LIST_PUSH(mosaic->groups, best[row].group);
        mosaic->group_rows[best[row].group] = row;
    }
    mosaic->row_count = count + (mosaic->other_groups > 0);
    free(best);
}

size_t mosaic_find_window(const struct mosaic *mosaic, int64_t start_ms)
{
    size_t low = 0;
    for (size_t high = mosaic->windows.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(mosaic->windows.items[middle].start_ms <= start_ms ? &low : &high) = middle;
    }
    return low;
}

static struct tile *find_tile(const struct mosaic *mosaic, int64_t start_ms, uint32_t group)
{
    return &mosaic->tiles[mosaic->group_rows[group] * mosaic->column_count +
                          mosaic_find_window(mosaic, start_ms) / mosaic->windows_per_column];
}

struct tile *mosaic_tile_showing(const struct mosaic *mosaic, int64_t start_ms, uint32_t group)
{
    if (mosaic->group_rows[group] >= mosaic->row_count) {
        return NULL;
    }
    struct tile *tile = find_tile(mosaic, start_ms, group);
    const struct cell *cell = &mosaic->comparison->sheet.cells.items[tile->cell];
    return tile->tone != TONE_EMPTY && cell->group == group && cell->window.start_ms == start_ms ? tile
                                                                                                 : NULL;
}

/* A figure that one side lacks, or that should be zero, is wholly off. */
static double find_drift(const struct comparison *comparison, uint32_t cell)
{
    struct balance_view view;
    long double greatest = 0;
    balance_view(comparison, cell, &view);
    for (size_t i = 0; i < comparison->metric->measure_count; i++) {
        long double batch = decimal_is_null(view.batch[i]) ? 0 : decimal_approximate(view.batch[i]);
        long double gap =
            (decimal_is_null(view.published[i]) ? 0 : decimal_approximate(view.published[i])) - batch;
        long double drift = batch != 0 ? gap / fabsl(batch) : (gap > 0) - (gap < 0);
        greatest = fabsl(drift) > fabsl(greatest) ? drift : greatest;
    }
    return (double)greatest;
}

static void fill_tiles(struct mosaic *mosaic, const uint8_t *tones)
{
    const struct comparison *comparison = mosaic->comparison;
    const struct findings *findings = &comparison->analysis->findings;
    for (uint32_t i = 0; i < comparison->standings.count; i++) {
        const struct cell *cell = &comparison->sheet.cells.items[i];
        enum tone tone = (enum tone)tones[i];
        if (tone == TONE_EMPTY) {
            continue;
        }
        struct tile *tile = find_tile(mosaic, cell->window.start_ms, cell->group);
        bool wrong = comparison->standings.items[i].state == CELL_WRONG;
        double drift = wrong && tone >= tile->tone ? find_drift(comparison, i) : 0;
        tile->cell_count++;
        tile->wrong_count += wrong;
        if (tone > tile->tone || (tone == tile->tone && fabs(drift) > fabs(tile->drift))) {
            tile->tone = tone;
            tile->cell = i;
            tile->drift = drift;
        }
    }
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        uint32_t cell = mosaic_finding_cell(comparison, finding);
        struct tile *tile =
            cell == INTERNER_ABSENT
                ? NULL
                : mosaic_tile_showing(mosaic, finding->start_ms, comparison->sheet.cells.items[cell].group);
        if (tile != NULL && tile->finding_count < TILE_FINDINGS_MAX) {
            tile->findings[tile->finding_count++] = finding;
        }
    }
}

void mosaic_lay(struct mosaic *mosaic, const struct comparison *comparison, size_t rows_max,
                size_t columns_max)
{
    *mosaic = (struct mosaic){comparison};
    uint8_t *tones = find_tones(comparison);
    struct group_score *scores = memory_new(interner_count(comparison->sheet.groups), sizeof *scores);
    survey(mosaic, tones, scores);
    choose_rows(mosaic, scores, rows_max);
    mosaic->windows_per_column = GREATER((mosaic->windows.count + columns_max - 1) / columns_max, 1);
    mosaic->column_count =
        (mosaic->windows.count + mosaic->windows_per_column - 1) / mosaic->windows_per_column;
    mosaic->tiles = memory_new(mosaic->row_count * mosaic->column_count, sizeof *mosaic->tiles);
    if (mosaic->windows.count > 0) {
        fill_tiles(mosaic, tones);
    }
    free(scores);
    free(tones);
}

void mosaic_release(struct mosaic *mosaic)
{
    free(mosaic->windows.items);
    free(mosaic->groups.items);
    free(mosaic->group_rows);
    free(mosaic->tiles);
}
