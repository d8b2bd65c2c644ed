#include "repair/changes.h"

#include "compare/grand_totals.h"
#include "compare/rows/row_view.h"

const char *const change_kind_names[] = {"changed", "added", "removed", "version_only", "unchanged"};

static const struct decimal *copy_figures(struct changes *changes, const struct decimal *figures,
                                          const struct metric *metric)
{
    return arena_copy(&changes->arena, figures, metric->query != NULL ? 1 : metric->measure_count,
                      sizeof *figures);
}

void changes_add_row(struct changes *changes, struct present_row row)
{
    LIST_PUSH(changes->list, (struct row_change){CHANGE_REMOVE, row});
}

static struct present_row place_of(const struct comparison *comparison, uint32_t cell)
{
    struct cell_key key = cell_at(comparison, cell).key;
    return (struct present_row){cell, key.window.start_ms, key.group};
}

static void add_published_copies(struct changes *changes, const struct rebuild *rebuild)
{
    struct row_copies copies = {0};
    for (size_t i = 0; i < rebuild->cells.count; i++) {
        struct present_row row = place_of(rebuild->comparison, rebuild->cells.items[i]);
        row.version = DECIMAL_NULL;
        row_view_copies(&copies, rebuild->comparison, row.cell, true);
        for (size_t j = 0; j < copies.count; j++) {
            row.figures = copies.items[j];
            changes_add_row(changes, row);
        }
    }
    free(copies.items);
}

void changes_add_published(struct changes *changes, const struct rebuild *rebuild)
{
    if (rebuild_is_by_key(rebuild)) {
        add_published_copies(changes, rebuild);
        return;
    }
    for (size_t i = 0; i < rebuild->cells.count; i++) {
        struct present_row row = place_of(rebuild->comparison, rebuild->cells.items[i]);
        struct cell_view view = cell_at(rebuild->comparison, row.cell);
        for (const struct published_row *seen = view.newest; seen != NULL && seen->values != NULL;
             seen = seen->earlier) {
            if (seen == view.current || view.repeated) {
                row.figures = seen->values;
                row.status = seen->status;
                row.version = seen->version;
                row.has_wrong_end = seen->wrong_end_ms != TIME_NONE;
                changes_add_row(changes, row);
            }
        }
    }
}

bool changes_row_is_right(const struct rebuild *rebuild, const struct present_row *row)
{
    const struct comparison *comparison = rebuild->comparison;
    struct decimal figures[MEASURES_MAX];
    if (row->cell == INTERNER_ABSENT || !rebuild_figures(rebuild, row->cell, figures)) {
        return false;
    }
    struct cell_view cell = cell_at(comparison, row->cell);
    return rebuild_is_by_key(rebuild) ? row_view_agrees(comparison, figures, row->figures)
                                      : cell_agrees_with(&cell, row->figures);
}

static int compare_versions(struct decimal a, struct decimal b)
{
    return decimal_is_null(a) || decimal_is_null(b) ? decimal_is_null(b) - decimal_is_null(a)
                                                    : decimal_compare(a, b);
}

struct ranked_row {
    struct row_change *change;
    bool is_right;
};

/* By cell, and then the row to keep first: the latest version, a right row, the oldest row. */
static int compare_ranks(const void *left, const void *right)
{
    const struct ranked_row *a = left;
    const struct ranked_row *b = right;
    int order = ORDER(a->change->row.cell, b->change->row.cell);
    order = order != 0 ? order : compare_versions(b->change->row.version, a->change->row.version);
    order = order != 0 ? order : b->is_right - a->is_right;
    return order != 0 ? order : ORDER(a->change, b->change);
}

static enum row_change_kind change_of_kept_row(const struct restatement_plan *restatement,
                                               const struct ranked_row *ranked)
{
    const struct present_row *row = &ranked->change->row;
    bool needs_version = repair_columns_with_role(restatement->columns, ROLE_VERSION) != NULL &&
                         !decimal_same(row->version, restatement->rebuild->version);
    bool needs_status =
        repair_columns_with_role(restatement->columns, ROLE_STATUS) != NULL && row->status != STATUS_FINAL;
    /* The rows of a window share a version, and those of a query do not. */
    return !ranked->is_right || row->has_wrong_end                                       ? CHANGE_FIGURES
           : (needs_version || needs_status) && !rebuild_is_by_key(restatement->rebuild) ? CHANGE_VERSION
                                                                                         : CHANGE_NONE;
}

bool changes_keep_versions(const struct comparison *comparison)
{
    return comparison->layout->mode == MODE_APPEND &&
           (comparison->metric->query == NULL || row_view_is_keyed(comparison));
}

static void match_rows(struct changes *changes, const struct restatement_plan *restatement, int64_t *kept)
{
    const struct rebuild *rebuild = restatement->rebuild;
    size_t count = changes->list.count;
    struct ranked_row *ranks = memory_new(count, sizeof *ranks);
    for (size_t i = 0; i < count; i++) {
        struct row_change *change = &changes->list.items[i];
        ranks[i] = (struct ranked_row){change, changes_row_is_right(rebuild, &change->row)};
    }
    memory_sort(ranks, count, sizeof *ranks, compare_ranks);
    for (size_t i = 0; i < count; i++) {
        struct row_change *change = ranks[i].change;
        struct decimal figures[MEASURES_MAX];
        if (change->row.cell == INTERNER_ABSENT || !rebuild_figures(rebuild, change->row.cell, figures)) {
            continue;
        }
        if (kept[change->row.cell] < rebuild_copies(rebuild, change->row.cell)) {
            kept[change->row.cell]++;
            change->kind = change_of_kept_row(restatement, &ranks[i]);
            change->after = ranks[i].is_right ? change->row.figures
                                              : copy_figures(changes, figures, rebuild->comparison->metric);
        } else if (changes_keep_versions(rebuild->comparison) &&
                   !decimal_same(change->row.version, ranks[i - 1].change->row.version)) {
            *change = (struct row_change){CHANGE_NONE, change->row, change->row.figures, true};
        }
    }
    free(ranks);
}

static void add_to_sum(struct decimal *sum, const struct decimal *figures, size_t measure)
{
    if (figures != NULL && !decimal_is_null(figures[measure]) && !decimal_is_null(*sum) &&
        !decimal_add(*sum, figures[measure], sum)) {
        *sum = DECIMAL_NULL;
    }
}

static void add_up(struct changes *changes, const struct metric *metric)
{
    struct change_totals *totals = &changes->totals;
    for (size_t i = 0; i < changes->list.count; i++) {
        totals->rows[changes->list.items[i].kind]++;
    }
    for (size_t i = 0; i < metric->measure_count; i++) {
        if (!measure_adds_up(&metric->measures[i])) {
            continue;
        }
        struct sum_change *sum = &totals->sums[totals->sum_count++];
        sum->measure = metric->measures[i].name;
        for (size_t j = 0; j < changes->list.count; j++) {
            const struct row_change *change = &changes->list.items[j];
            if (!change->is_superseded) {
                add_to_sum(&sum->before, change->row.figures, i);
                add_to_sum(&sum->after, change->after, i);
            }
        }
    }
}

void changes_decide(struct changes *changes, const struct restatement_plan *restatement)
{
    const struct rebuild *rebuild = restatement->rebuild;
    const struct comparison *comparison = rebuild->comparison;
    int64_t *kept = memory_new(cell_count(comparison), sizeof *kept);
    match_rows(changes, restatement, kept);
    for (size_t i = 0; i < rebuild->cells.count; i++) {
        uint32_t cell = rebuild->cells.items[i];
        struct decimal figures[MEASURES_MAX];
        for (; kept[cell] < rebuild_copies(rebuild, cell) && rebuild_figures(rebuild, cell, figures);
             kept[cell]++) {
            LIST_PUSH(changes->list, (struct row_change){CHANGE_ADD, place_of(comparison, cell),
                                                         copy_figures(changes, figures, comparison->metric)});
        }
    }
    free(kept);
    add_up(changes, comparison->metric);
}

void changes_release(struct changes *changes)
{
    free(changes->list.items);
    arena_free(&changes->arena);
    *changes = (struct changes){0};
}

bool changes_any(const struct changes *changes)
{
    return (size_t)changes->totals.rows[CHANGE_NONE] < changes->list.count;
}
