#include "cli/output/repair_plan.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    ROWS_SHOWN = 20
};

static const char *const state_names[] = {"nothing_to_do", "planned", "done_already", "applied"};

static size_t count_shown(const struct listing *listing, size_t count)
{
    return listing->form == LISTING_TEXT ? LESSER(count, ROWS_SHOWN) : count;
}

static void close_table(struct listing *listing, size_t count)
{
    listing_close(listing);
    if (count_shown(listing, count) < count) {
        listing_say(listing, "  and %zu more; --json lists them all", count - ROWS_SHOWN);
    }
}

static void list_windows(struct listing *listing, const char *name, const char *title,
                         const struct rebuild *rebuild, const struct rebuilt_windows *windows)
{
    struct spool_reader reader = {&windows->spool};
    struct rebuilt_window window;
    listing_open(listing, name, title);
    for (size_t i = 0;
         i < count_shown(listing, windows->count) && rebuild_next_window(rebuild, &reader, &window); i++) {
        listing_time(listing, "window_start", window.window.start_ms);
        listing_integer(listing, "wrong_cells", window.wrong);
        if (window.held != NULL) {
            listing_text(listing, "reason", window.held);
        } else {
            listing_integer(listing, "rows_before", window.rows_before);
            listing_integer(listing, "rows_after", window.rows);
        }
        listing_texts(listing, "causes", window.causes, SIZE_MAX);
        listing_end_row(listing);
    }
    spool_reader_close(&reader);
    close_table(listing, windows->count);
}

static void list_counts(struct listing *listing, const struct change_totals *totals)
{
    static const char *const names[] = {"rows_changed", "rows_added", "rows_removed", "rows_version_only"};
    for (enum row_change_kind kind = CHANGE_FIGURES; kind < CHANGE_NONE; kind++) {
        if (kind != CHANGE_VERSION || totals->rows[kind] > 0 || listing->form == LISTING_JSON) {
            listing_integer(listing, names[kind], totals->rows[kind]);
        }
    }
}

static void list_sums(struct listing *listing, const struct change_totals *totals)
{
    listing_open(listing, "sums", "Sums over these windows");
    for (size_t i = 0; i < totals->sum_count; i++) {
        listing_text(listing, "measure", totals->sums[i].measure);
        listing_decimal(listing, "before", totals->sums[i].before);
        listing_decimal(listing, "after", totals->sums[i].after);
        listing_end_row(listing);
    }
    listing_close(listing);
}

static void list_changes(struct listing *listing, const struct comparison *comparison,
                         const struct changes *changes)
{
    size_t count = 0;
    listing_open(listing, "rows", "Rows");
    for (struct change_cursor cursor = {changes}; change_cursor_next(&cursor);) {
        const struct row_change *change = &cursor.change;
        count += change->kind <= CHANGE_REMOVE;
        if (change->kind <= CHANGE_REMOVE && count_shown(listing, count) == count) {
            listing_text(listing, "change", change_kind_names[change->kind]);
            listing_time(listing, "window_start", change->row.start_ms);
            listing_group(listing, comparison->metric, change->row.group);
            listing_figures(listing, "before", comparison->metric, change->row.figures);
            listing_figures(listing, "after", comparison->metric, change->after);
            listing_end_row(listing);
        }
    }
    close_table(listing, count);
}

static void list_columns(struct listing *listing, const struct repair_columns *columns, bool adds_rows)
{
    struct text_list names = {arena_new(&listing->arena, columns->list.count, sizeof(char *))};
    for (; names.count < columns->list.count; names.count++) {
        names.items[names.count] = columns->list.items[names.count].name;
    }
    struct text_list others = {columns->others.items, columns->others.count};
    listing_texts(listing, "columns", names, SIZE_MAX);
    listing_texts(listing, "columns_kept", others, SIZE_MAX);
    listing_texts(listing, "columns_reset", adds_rows ? others : (struct text_list){0}, SIZE_MAX);
}

/* `id` is what undoes it, or 0. */
static void list_plan(struct listing *listing, const struct restatement_plan *restatement,
                      const struct changes *changes, enum repair_progress progress, int64_t id)
{
    const struct rebuild *rebuild = restatement->rebuild;
    struct restatement_field fields[RESTATEMENT_FIELDS];
    listing_open_record(listing, NULL, NULL);
    restatement_describe(restatement, &listing->arena, fields);
    if (listing->form == LISTING_JSON) {
        listing_text(listing, "state", state_names[progress]);
        listing_json(listing, "repair",
                     span_of(id > 0 ? arena_printf(&listing->arena, "%lld", (long long)id) : "null"));
        listing_integer(listing, "accepted_cells", rebuild->accepted);
        listing_text(listing, "unjudged", rebuild->unjudged);
    }
    if (listing->form == LISTING_JSON || progress != REPAIR_NOTHING_TO_DO) {
        for (size_t i = 0; i < RESTATEMENT_FIELDS; i++) {
            if (!fields[i].is_windows) {
                listing_text(listing, fields[i].name, fields[i].text);
            }
        }
        list_columns(listing, restatement->columns, changes->totals.rows[CHANGE_ADD] > 0);
        list_counts(listing, &changes->totals);
    }
    listing_close(listing);
    bool is_by_key = rebuild_is_by_key(rebuild);
    list_windows(listing, "windows", "Windows to rebuild", rebuild,
                 is_by_key ? &(struct rebuilt_windows){0} : &rebuild->windows);
    list_changes(listing, rebuild->comparison, changes);
    list_sums(listing, &changes->totals);
    list_windows(listing, "held",
                 is_by_key ? "Wrong rows that are left" : "Windows that cannot be rebuilt whole", rebuild,
                 &rebuild->held);
}

static const char *describe_row(const struct sqlite_undo *undo, const struct sql_value *row,
                                struct arena *arena)
{
    return row != NULL ? sqlite_table_describe(&undo->table, row, undo->saved.repair_columns, arena) : NULL;
}

static void list_undone_rows(struct listing *listing, const struct sqlite_undo *undo)
{
    struct arena arena = {0};
    size_t count = 0;
    listing_open(listing, "rows", "Rows");
    for (struct sqlite_edit_cursor cursor = {&undo->edits}; sqlite_edits_next(&cursor);) {
        count += cursor.edit.kind <= CHANGE_REMOVE;
        if (cursor.edit.kind <= CHANGE_REMOVE && count_shown(listing, count) == count) {
            arena_reset(&arena);
            listing_text(listing, "change", change_kind_names[cursor.edit.kind]);
            listing_text(listing, "before", describe_row(undo, cursor.edit.before, &arena));
            listing_text(listing, "after", describe_row(undo, cursor.edit.after, &arena));
            listing_end_row(listing);
        }
    }
    close_table(listing, count);
    arena_free(&arena);
}

/* `undo` is NULL for a script, which shows its own plan. */
static void list_undo(struct listing *listing, const struct sqlite_undo *undo, enum repair_progress progress)
{
    listing_open_record(listing, NULL, NULL);
    if (listing->form == LISTING_JSON) {
        listing_text(listing, "state", state_names[progress]);
    }
    if (undo != NULL) {
        listing_integer(listing, "repair", undo->repair.id);
        listing_text(listing, "restated_at", undo->repair.restated_at);
        listing_text(listing, "metric", undo->repair.metric);
        listing_text(listing, "table_name", undo->repair.table);
        listing_text(listing, "version", undo->repair.version);
        listing_text(listing, "approver", undo->repair.approver);
    }
    if (undo != NULL && (listing->form == LISTING_JSON || progress != REPAIR_DONE_ALREADY)) {
        list_counts(listing, &undo->totals);
    }
    listing_close(listing);
    if (undo == NULL) {
        return;
    }
    list_undone_rows(listing, undo);
    list_sums(listing, &undo->totals);
}

static void say_psql_commands(struct listing *listing, const char *script)
{
    struct buffer word = {0};
    text_add_shell_word(&word, script);
    listing_say(listing, "See its plan with: psql -X -v ON_ERROR_STOP=1 -c 'SET paritydrill.plan = on' -f%s",
                buffer_text(&word));
    listing_say(listing, "Run it with: psql -X -v ON_ERROR_STOP=1 -f%s", buffer_text(&word));
    buffer_free(&word);
}

static void say_undo_command(struct listing *listing, const struct repair *repair)
{
    struct buffer words = {0};
    text_add_shell_word(&words, repair->request->options.path);
    if (repair->workflow->history != NULL) {
        buffer_add_text(&words, " --history");
        text_add_shell_word(&words, repair->workflow->history);
    }
    listing_say(listing, "To undo it: paritydrill repair --undo %" PRId64 " --sqlite%s", repair->id,
                buffer_text(&words));
    buffer_free(&words);
}

void repair_plan_show(struct listing *listing, const struct repair *repair)
{
    list_plan(listing, &repair->restatement, &repair->changes, repair->progress, repair->id);
    const struct rebuild *rebuild = &repair->rebuild;
    const char *path = repair->request->options.path;
    bool is_by_key = rebuild_is_by_key(rebuild);
    size_t count = is_by_key ? rebuild->cells.count : rebuild->windows.count;
    const char *extent = arena_printf(&repair->workflow->arena, "%zu %s%s (%" PRId64 " row%s)", count,
                                      is_by_key ? "key" : "window", text_plural((int64_t)count),
                                      rebuild->rows, text_plural(rebuild->rows));
    buffer_add_text(listing->out, listing->form == LISTING_TEXT && listing->out->length > 0 ? "\n" : "");
    if (rebuild->accepted > 0) {
        listing_say(listing,
                    "Left with a loss that the contract accepts: %" PRId64
                    " cell%s. --all rebuilds them too.",
                    rebuild->accepted, text_plural(rebuild->accepted));
    }
    if (rebuild->held.count > 0 && !is_by_key) {
        listing_say(listing,
                    "For the windows that cannot be rebuilt, reconcile with more events around them.");
    }
    if (rebuild->unjudged != NULL) {
        listing_say(listing, "Some %s could not be judged, and are left: %s.", is_by_key ? "rows" : "windows",
                    rebuild->unjudged);
    }
    if (repair->progress == REPAIR_NOTHING_TO_DO) {
        listing_say(listing, "Nothing %s be repaired.", repair->leaves_windows ? "can" : "needs to");
    } else if (repair->progress == REPAIR_DONE_ALREADY) {
        listing_say(listing, "%s holds this repair already. Nothing was changed.", path);
    } else if (repair->progress == REPAIR_PLANNED) {
        listing_say(listing, "This is the plan for %s. Nothing was changed: add %s--apply.", extent,
                    path == NULL ? "--sqlite, --postgres or --rows FILE, and " : "");
    } else if (repair->request->options.destination == TO_SQLITE) {
        listing_say(listing, "Repaired %s in %s, and saved the old rows there.", extent, path);
        say_undo_command(listing, repair);
    } else if (repair->request->options.destination == TO_POSTGRES) {
        listing_say(listing, "Wrote the script for %s.", extent);
        say_psql_commands(listing, path);
    } else if (is_by_key) {
        listing_say(listing,
                    "Wrote the new rows to %s. In one step, delete one copy of each row that %s lists as "
                    "`replaced` or `removed`, and insert the new ones.",
                    path, repair->files.record_path);
    } else {
        listing_say(listing,
                    "Wrote %s to %s. In one step, upsert them by window and group, and delete the rows that "
                    "%s lists as `removed`.",
                    extent, path, repair->files.record_path);
    }
}

void repair_plan_show_undo(struct listing *listing, const struct repair_undo *undo,
                           const struct repair_options *options, const char *history)
{
    const char *path = options->path;
    bool in_sqlite = options->destination == TO_SQLITE;
    list_undo(listing, in_sqlite ? &undo->sqlite : NULL, undo->progress);
    buffer_add_text(listing->out, listing->form == LISTING_TEXT && in_sqlite ? "\n" : "");
    if (undo->progress == REPAIR_DONE_ALREADY) {
        listing_say(listing, "%s holds this undo already. Nothing was changed.", path);
    } else if (undo->progress == REPAIR_PLANNED) {
        listing_say(listing, "%s. Nothing was changed: add --apply.",
                    in_sqlite
                        ? "This is the plan of the undo"
                        : "The saved rows are in PostgreSQL, so the script that is written shows the plan");
    } else if (in_sqlite) {
        listing_say(listing, "Undid repair %" PRId64 " in %s.%s", undo->sqlite.repair.id, path,
                    undo->sqlite.triggers_changed_rows
                        ? " The table's triggers have set columns outside the contract."
                        : "");
    } else {
        listing_say(listing, "Wrote the script of the undo.");
        say_psql_commands(listing, path);
    }
    if (undo->is_missing_from_history) {
        listing_say(listing, "%s has no record of this repair, and so gets none of the undo.", history);
    }
}
