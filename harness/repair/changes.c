#include "repair/changes.h"

#include "compare/grand_totals.h"
#include "compare/rows/row_view.h"

const char *const change_kind_names[] = {"changed", "added", "removed", "version_only", "unchanged"};

/* A decision is the kind of change, and these. */
enum {
    DECIDED_KIND = 7,
    DECIDED_RIGHT = 8,
    DECIDED_SUPERSEDED = 16
};

void changes_begin(struct changes *changes, const struct restatement_plan *restatement)
{
    struct spill *spill = restatement->rebuild->spill;
    *changes = (struct changes){restatement, {&spill->pool}, .ranks = sorter_new(spill)};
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

bool changes_keep_versions(const struct comparison *comparison)
{
    return comparison->layout->mode == MODE_APPEND &&
           (comparison->metric->query == NULL || row_view_is_keyed(comparison));
}

static size_t count_figures(const struct changes *changes)
{
    const struct metric *metric = changes->restatement->rebuild->comparison->metric;
    return metric->query != NULL ? 1 : metric->measure_count;
}

static void pack_row(struct changes *changes, const struct present_row *row)
{
    struct buffer *out = &changes->present.open;
    pack_unsigned(out, row->cell);
    pack_signed(out, row->start_ms);
    pack_span(out, row->group);
    pack_unsigned(out, row->figures != NULL);
    for (size_t i = 0; row->figures != NULL && i < count_figures(changes); i++) {
        pack_decimal(out, row->figures[i]);
    }
    pack_unsigned(out, row->status);
    pack_decimal(out, row->version);
    pack_unsigned(out, row->has_wrong_end);
    pack_span(out, row->stored);
    spill_end_row(changes->restatement->rebuild->spill, &changes->present);
}

static struct present_row unpack_row(struct change_cursor *cursor)
{
    struct unpacker *in = &cursor->reader.in;
    struct present_row row = {(uint32_t)unpack_unsigned(in)};
    row.start_ms = unpack_signed(in);
    row.group = unpack_span(in);
    row.figures = unpack_unsigned(in) != 0 ? cursor->before : NULL;
    for (size_t i = 0; row.figures != NULL && i < count_figures(cursor->changes); i++) {
        cursor->before[i] = unpack_decimal(in);
    }
    row.status = (enum row_status)unpack_unsigned(in);
    row.version = unpack_decimal(in);
    row.has_wrong_end = unpack_unsigned(in) != 0;
    row.stored = unpack_span(in);
    return row;
}

static enum row_change_kind change_of_kept_row(const struct restatement_plan *restatement,
                                               const struct present_row *row, bool is_right)
{
    bool needs_version = repair_columns_with_role(restatement->columns, ROLE_VERSION) != NULL &&
                         !decimal_same(row->version, restatement->rebuild->version);
    bool needs_status =
        repair_columns_with_role(restatement->columns, ROLE_STATUS) != NULL && row->status != STATUS_FINAL;
    /* The rows of a window share a version, and those of a query do not. */
    return !is_right || row->has_wrong_end                                               ? CHANGE_FIGURES
           : (needs_version || needs_status) && !rebuild_is_by_key(restatement->rebuild) ? CHANGE_VERSION
                                                                                         : CHANGE_NONE;
}

/* By cell, and then the row to keep first: the latest version, a right row, the oldest row. */
static void rank_row(struct changes *changes, const struct present_row *row)
{
    bool is_right = changes_row_is_right(changes->restatement->rebuild, row);
    changes->rank_key.length = changes->rank.length = 0;
    sorter_key_add_unsigned(&changes->rank_key, row->cell);
    sorter_key_add_decimal_descending(&changes->rank_key, row->version);
    buffer_add_char(&changes->rank_key, is_right ? 0 : 1);
    pack_unsigned(&changes->rank, changes->present_count);
    pack_decimal(&changes->rank, row->version);
    pack_unsigned(&changes->rank,
                  change_of_kept_row(changes->restatement, row, is_right) | (is_right ? DECIDED_RIGHT : 0U));
    sorter_add(changes->ranks, buffer_span(&changes->rank_key), buffer_span(&changes->rank));
}

void changes_add_row(struct changes *changes, const struct present_row *row)
{
    struct decimal figures[MEASURES_MAX];
    pack_row(changes, row);
    if (row->cell != INTERNER_ABSENT && rebuild_figures(changes->restatement->rebuild, row->cell, figures)) {
        rank_row(changes, row);
    }
    changes->present_count++;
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
            changes_add_row(changes, &row);
        }
    }
    free(copies.items);
}

void changes_add_published(struct changes *changes)
{
    const struct rebuild *rebuild = changes->restatement->rebuild;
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
                changes_add_row(changes, &row);
            }
        }
    }
}

static void match_rows(struct changes *changes)
{
    const struct rebuild *rebuild = changes->restatement->rebuild;
    struct decimal last_version = DECIMAL_NULL;
    for (struct sorted_row rank; sorter_next(changes->ranks, &rank);) {
        uint32_t cell = (uint32_t)sorter_key_take_unsigned(&rank.key);
        struct unpacker in = unpacker_of(rank.value);
        unsigned char *decision = &changes->decisions[unpack_unsigned(&in)];
        struct decimal version = unpack_decimal(&in);
        if (changes->kept[cell] < rebuild_copies(rebuild, cell)) {
            changes->kept[cell]++;
            *decision = (unsigned char)unpack_unsigned(&in);
        } else if (changes_keep_versions(rebuild->comparison) && !decimal_same(version, last_version)) {
            *decision = CHANGE_NONE | DECIDED_SUPERSEDED;
        }
        last_version = version;
    }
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
    size_t measures[MEASURES_MAX];
    size_t count = 0;
    for (size_t i = 0; i < metric->measure_count; i++) {
        if (measure_adds_up(&metric->measures[i])) {
            totals->sums[count].measure = metric->measures[i].name;
            measures[count++] = i;
        }
    }
    totals->sum_count = count;
    for (struct change_cursor cursor = {changes}; change_cursor_next(&cursor);) {
        totals->rows[cursor.change.kind]++;
        for (size_t i = 0; !cursor.change.is_superseded && i < count; i++) {
            add_to_sum(&totals->sums[i].before, cursor.change.row.figures, measures[i]);
            add_to_sum(&totals->sums[i].after, cursor.change.after, measures[i]);
        }
    }
}

void changes_decide(struct changes *changes)
{
    const struct comparison *comparison = changes->restatement->rebuild->comparison;
    changes->kept = memory_new(cell_count(comparison), sizeof *changes->kept);
    changes->decisions = memory_new(changes->present_count, 1);
    memset(changes->decisions, CHANGE_REMOVE, changes->present_count);
    match_rows(changes);
    sorter_free(changes->ranks);
    changes->ranks = NULL;
    add_up(changes, comparison->metric);
}

void changes_release(struct changes *changes)
{
    spool_clear(&changes->present);
    sorter_free(changes->ranks);
    buffer_free(&changes->rank);
    buffer_free(&changes->rank_key);
    free(changes->decisions);
    free(changes->kept);
    *changes = (struct changes){0};
}

static bool next_present(struct change_cursor *cursor)
{
    const struct rebuild *rebuild = cursor->changes->restatement->rebuild;
    struct row_change *change = &cursor->change;
    cursor->reader.spool = &cursor->changes->present;
    if (!spill_next_row(rebuild->spill, &cursor->reader)) {
        return false;
    }
    unsigned decision = cursor->changes->decisions[cursor->count];
    *change = (struct row_change){(enum row_change_kind)(decision & DECIDED_KIND), unpack_row(cursor),
                                  .is_superseded = (decision & DECIDED_SUPERSEDED) != 0};
    if ((decision & (DECIDED_RIGHT | DECIDED_SUPERSEDED)) != 0) {
        change->after = change->row.figures;
    } else if (change->kind != CHANGE_REMOVE && rebuild_figures(rebuild, change->row.cell, cursor->after)) {
        change->after = cursor->after;
    }
    return true;
}

static bool next_added(struct change_cursor *cursor)
{
    const struct rebuild *rebuild = cursor->changes->restatement->rebuild;
    for (; cursor->place < rebuild->cells.count; cursor->place++, cursor->added = 0) {
        uint32_t cell = rebuild->cells.items[cursor->place];
        if (cursor->changes->kept[cell] + cursor->added < rebuild_copies(rebuild, cell) &&
            rebuild_figures(rebuild, cell, cursor->after)) {
            cursor->change =
                (struct row_change){CHANGE_ADD, place_of(rebuild->comparison, cell), cursor->after};
            cursor->added++;
            return true;
        }
    }
    return false;
}

bool change_cursor_next(struct change_cursor *cursor)
{
    const struct changes *changes = cursor->changes;
    bool has_one = changes->restatement != NULL &&
                   (cursor->count < changes->present_count ? next_present : next_added)(cursor);
    cursor->count += has_one;
    if (!has_one) {
        change_cursor_close(cursor);
    }
    return has_one;
}

void change_cursor_close(struct change_cursor *cursor)
{
    spool_reader_close(&cursor->reader);
}

bool changes_any(const struct changes *changes)
{
    return (size_t)changes->totals.rows[CHANGE_NONE] < changes->present_count ||
           changes->totals.rows[CHANGE_ADD] > 0;
}
