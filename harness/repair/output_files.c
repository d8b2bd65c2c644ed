#include "repair/output_files.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "wire/json/write.h"

void output_files_begin(struct output_files *files, const char *path, struct spill *spill)
{
    *files = (struct output_files){path, NULL, spill, {&spill->pool}, {&spill->pool}};
}

static bool write_row(struct spool *text, const struct restatement_plan *restatement,
                      const struct rebuilt_row *row, struct error *error)
{
    const struct repair_columns *columns = restatement->columns;
    struct buffer *out = &text->open;
    struct buffer scratch = {0};
    bool ok = true;
    json_open(out, NULL, '{');
    for (size_t i = 0; ok && i < columns->list.count; i++) {
        struct value value = {0};
        const struct repair_column *column = &columns->list.items[i];
        ok = repair_columns_value(columns, column, row, &scratch, &value, error);
        json_put(out, column->name);
        json_write_value(out, &value);
    }
    buffer_add_char(out, '}');
    spill_settle_text(restatement->rebuild->spill, text);
    buffer_free(&scratch);
    return ok;
}

static bool write_old_rows(struct spool *text, const char *name, const struct restatement_plan *restatement,
                           const struct changes *changes, enum row_change_kind kind, struct error *error)
{
    bool ok = true;
    struct change_cursor cursor = {changes};
    json_open(&text->open, name, '[');
    while (ok && change_cursor_next(&cursor)) {
        const struct present_row *old = &cursor.change.row;
        ok = cursor.change.kind != kind ||
             write_row(text, restatement,
                       &(struct rebuilt_row){old->cell, old->figures, old->version, old->status}, error);
    }
    change_cursor_close(&cursor);
    buffer_add_char(&text->open, ']');
    return ok;
}

static bool write_record(struct spool *text, const struct restatement_plan *restatement,
                         const struct changes *changes, int64_t rows, struct error *error)
{
    struct buffer *out = &text->open;
    struct arena arena = {0};
    struct restatement_field fields[RESTATEMENT_FIELDS];
    restatement_describe(restatement, &arena, fields);
    buffer_add_char(out, '{');
    json_put_time(out, "restated_at", restatement->at_ms);
    for (size_t i = 0; i < RESTATEMENT_FIELDS; i++) {
        if (fields[i].is_windows) {
            json_put(out, fields[i].name);
            restatement_write_windows(restatement, text);
        } else {
            json_put_text(out, fields[i].name, fields[i].text);
        }
    }
    json_put_integer(out, "rows_written", rows);
    bool ok = write_old_rows(text, "replaced", restatement, changes, CHANGE_FIGURES, error) &&
              write_old_rows(text, "removed", restatement, changes, CHANGE_REMOVE, error);
    buffer_add_text(out, "}\n");
    arena_free(&arena);
    return ok;
}

static bool add_line(struct output_files *files, const struct restatement_plan *restatement, uint32_t cell,
                     const struct decimal *figures, struct error *error)
{
    bool ok =
        write_row(&files->text, restatement,
                  &(struct rebuilt_row){cell, figures, restatement->rebuild->version, STATUS_FINAL}, error);
    buffer_add_char(&files->text.open, '\n');
    return ok;
}

/* A window is written whole. Of a query only the new rows are, since its rows may have no key to upsert by.
 */
bool output_files_add_rows(struct output_files *files, const struct restatement_plan *restatement,
                           const struct changes *changes, struct error *error)
{
    const struct rebuild *rebuild = restatement->rebuild;
    bool is_by_key = rebuild_is_by_key(rebuild);
    struct decimal figures[MEASURES_MAX];
    bool ok = true;
    for (size_t i = 0; ok && !is_by_key && i < rebuild->cells.count; i++) {
        uint32_t cell = rebuild->cells.items[i];
        ok = !rebuild_figures(rebuild, cell, figures) || add_line(files, restatement, cell, figures, error);
    }
    struct change_cursor cursor = {changes};
    while (ok && is_by_key && change_cursor_next(&cursor)) {
        const struct row_change *change = &cursor.change;
        ok =
            change->kind > CHANGE_ADD || add_line(files, restatement, change->row.cell, change->after, error);
    }
    change_cursor_close(&cursor);
    int64_t rows =
        is_by_key ? changes->totals.rows[CHANGE_FIGURES] + changes->totals.rows[CHANGE_ADD] : rebuild->rows;
    files->record_path = arena_printf(&files->arena, "%s.restatement.json", files->path);
    return ok && write_record(&files->record, restatement, changes, rows, error);
}

static bool goes_on_with(FILE *file, struct span piece)
{
    struct buffer read = {0};
    read.length = fread(buffer_reserve(&read, piece.length), 1, piece.length, file);
    bool is_same = span_equal(buffer_span(&read), piece);
    buffer_free(&read);
    return is_same;
}

/* A record is this repair's if it differs only in its first field, the time. */
static bool holds(struct output_files *files, FILE *file, const struct spool *text)
{
    enum {
        TIME_FIELD_MAX = 64
    };
    bool skips_time = text == &files->record;
    for (int i = 0; skips_time && i < TIME_FIELD_MAX && getc(file) != ',';) {
        i++;
    }
    struct spool_reader reader = {text};
    bool is_same = true;
    for (struct span piece; is_same && spill_next_text(files->spill, &reader, &piece); skips_time = false) {
        if (skips_time) {
            (void)span_split(&piece, ',');
        }
        is_same = goes_on_with(file, piece);
    }
    spool_reader_close(&reader);
    return is_same && getc(file) == EOF && !ferror(file);
}

static bool holds_or_is_absent(struct output_files *files, const char *path, const struct spool *text,
                               struct error *error)
{
    FILE *file = fopen(path, "rbe");
    bool is_same = file != NULL ? holds(files, file, text) : !file_exists(path);
    if (file != NULL) {
        (void)fclose(file);
    }
    return spill_check(files->spill, error) &&
           (is_same ||
            error_set(error, "%s exists, and is not this repair's; name another file, or remove it", path));
}

bool output_files_compare(struct output_files *files, bool *done, struct error *error)
{
    files->has_text = file_exists(files->path);
    files->has_record = files->record_path == NULL || file_exists(files->record_path);
    *done = files->has_text && files->has_record;
    return holds_or_is_absent(files, files->path, &files->text, error) &&
           (*done || files->record_path == NULL ||
            holds_or_is_absent(files, files->record_path, &files->record, error));
}

static bool cannot_write(const char *path, struct error *error)
{
    return error_environment(error, "cannot write %s: %s", path, strerror(errno));
}

static const char *staged_path(struct output_files *files, const char *path)
{
    return arena_printf(&files->arena, "%s.%d.tmp", path, (int)getpid());
}

static bool stage(struct output_files *files, const char *path, const struct spool *text, struct error *error)
{
    FILE *file = fopen(staged_path(files, path), "wbe");
    if (file == NULL) {
        return cannot_write(path, error);
    }
    struct spool_reader reader = {text};
    bool ok = true;
    for (struct span piece; ok && spill_next_text(files->spill, &reader, &piece);) {
        ok = fwrite(piece.data, 1, piece.length, file) == piece.length;
    }
    spool_reader_close(&reader);
    return ((fclose(file) == 0 && ok) || cannot_write(path, error)) && spill_check(files->spill, error);
}

/* If `ok`, gives the staged file its name. Otherwise removes it. */
static bool finish_staged(struct output_files *files, const char *path, bool ok, struct error *error)
{
    const char *staged = staged_path(files, path);
    ok = ok && (rename(staged, path) == 0 || cannot_write(path, error));
    (void)unlink(staged);
    return ok;
}

/* The rows are written first and named last, so that a kill during a write leaves neither file, and rows are
 * never there without their record. */
bool output_files_write(struct output_files *files, struct error *error)
{
    files->is_written = true;
    bool ok =
        stage(files, files->path, &files->text, error) &&
        (files->has_record || finish_staged(files, files->record_path,
                                            stage(files, files->record_path, &files->record, error), error));
    return finish_staged(files, files->path, ok, error);
}

void output_files_close(struct output_files *files, bool ok)
{
    if (!ok && files->is_written && !files->has_text) {
        (void)unlink(files->path);
    }
    if (!ok && files->is_written && !files->has_record) {
        (void)unlink(files->record_path);
    }
    spool_clear(&files->text);
    spool_clear(&files->record);
    arena_free(&files->arena);
}
