#include "repair/postgres_rows.h"

#include "compare/cell_view.h"
#include "compare/rows/row_view.h"

enum {
    ROWS_PER_STATEMENT = 1000
};

void postgres_end_rows(struct postgres_script *script)
{
    buffer_add_text(script->out, script->rows > 0 ? ";\n" : "");
    script->rows = 0;
}

bool postgres_add_row(struct postgres_script *script, const char *table, const struct rebuilt_row *row,
                      size_t count, struct error *error)
{
    if (script->rows == ROWS_PER_STATEMENT) {
        postgres_end_rows(script);
    }
    if (script->rows++ == 0) {
        buffer_printf(script->out, "INSERT INTO %s VALUES\n  (", table);
    } else {
        buffer_add_text(script->out, ",\n  (");
    }
    for (size_t i = 0; i < count; i++) {
        struct value value;
        if (!repair_columns_value(script->columns, &script->columns->list.items[i], row, &script->scratch,
                                  &value, error)) {
            return false;
        }
        buffer_add_text(script->out, i > 0 ? ", " : "");
        postgres_add_literal(&script->text, value.text);
    }
    buffer_add_char(script->out, ')');
    spill_settle_text(script->restatement->rebuild->spill, script->whole);
    return true;
}

size_t postgres_count_place_columns(const struct postgres_script *script)
{
    return rebuild_is_by_key(script->restatement->rebuild)
               ? script->columns->comparison->metric->group_by.count
               : 1;
}

size_t postgres_count_places(const struct rebuild *rebuild)
{
    return rebuild_is_by_key(rebuild) ? rebuild->cells.count : rebuild->windows.count;
}

bool postgres_add_places(struct postgres_script *script, const char *table, bool only_filled,
                         struct error *error)
{
    const struct rebuild *rebuild = script->restatement->rebuild;
    bool is_by_key = rebuild_is_by_key(rebuild);
    struct spool_reader windows = {&rebuild->windows.spool};
    bool ok = true;
    for (size_t i = 0; ok && i < postgres_count_places(rebuild); i++) {
        uint32_t cell = is_by_key ? rebuild->cells.items[i] : rebuild->first_cells.items[i];
        struct rebuilt_window window;
        bool is_filled = is_by_key
                             ? cell_at(rebuild->comparison, cell).current != NULL
                             : rebuild_next_window(rebuild, &windows, &window) && window.rows_before > 0;
        ok = (only_filled && !is_filled) || postgres_add_row(script, table, &(struct rebuilt_row){cell},
                                                             postgres_count_place_columns(script), error);
    }
    spool_reader_close(&windows);
    postgres_end_rows(script);
    return ok;
}

bool postgres_is_multiset(const struct postgres_script *script)
{
    return rebuild_is_by_key(script->restatement->rebuild) && !row_view_is_keyed(script->columns->comparison);
}

static bool add_seen_row(struct postgres_script *script, uint32_t cell, const struct decimal *figures,
                         struct error *error)
{
    return postgres_add_row(
        script, "paritydrill_published",
        &(struct rebuilt_row){cell, figures, script->restatement->rebuild->version, STATUS_FINAL},
        script->columns->list.count, error);
}

/* The rebuilt rows are among them already, so of a multiset only the further copies are added. */
static bool add_seen_copies(struct postgres_script *script, uint32_t cell, struct error *error)
{
    const struct rebuild *rebuild = script->restatement->rebuild;
    struct row_copies seen = {0};
    struct decimal expected[MEASURES_MAX];
    int64_t right = postgres_is_multiset(script) && rebuild_figures(rebuild, cell, expected)
                        ? rebuild_copies(rebuild, cell)
                        : 0;
    row_view_copies(&seen, rebuild->comparison, cell, true);
    bool ok = true;
    for (size_t i = 0; ok && i < seen.count; i++) {
        ok = (right > 0 && decimal_same(*seen.items[i], expected[0]) && right-- > 0) ||
             add_seen_row(script, cell, seen.items[i], error);
    }
    free(seen.items);
    return ok;
}

bool postgres_add_seen_rows(struct postgres_script *script, uint32_t cell, struct error *error)
{
    const struct rebuild *rebuild = script->restatement->rebuild;
    if (rebuild_is_by_key(rebuild)) {
        return add_seen_copies(script, cell, error);
    }
    bool ok = true;
    for (const struct published_row *row = cell_at(rebuild->comparison, cell).newest; ok && row != NULL;
         row = row->earlier) {
        ok = row->values == NULL || add_seen_row(script, cell, row->values, error);
    }
    return ok;
}
