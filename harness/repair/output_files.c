#include "repair/output_files.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "wire/json/write.h"

static bool write_row(struct buffer *out, const struct repair_columns *columns, const struct rebuilt_row *row,
                      struct error *error)
{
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
    buffer_free(&scratch);
    return ok;
}

static bool write_old_rows(struct buffer *out, const char *name, const struct restatement_plan *restatement,
                           const struct changes *changes, enum row_change_kind kind, struct error *error)
{
    bool ok = true;
    json_open(out, name, '[');
    for (size_t i = 0; ok && i < changes->list.count; i++) {
        const struct present_row *old = &changes->list.items[i].row;
        ok = changes->list.items[i].kind != kind ||
             write_row(out, restatement->columns,
                       &(struct rebuilt_row){old->cell, old->figures, old->version, old->status}, error);
    }
    buffer_add_char(out, ']');
    return ok;
}

static bool write_record(struct buffer *out, const struct restatement_plan *restatement,
                         const struct changes *changes, int64_t rows, struct error *error)
{
    struct arena arena = {0};
    struct restatement_field fields[RESTATEMENT_FIELDS];
    restatement_describe(restatement, &arena, fields);
    buffer_add_char(out, '{');
    json_put_time(out, "restated_at", restatement->at_ms);
    for (size_t i = 0; i < RESTATEMENT_FIELDS; i++) {
        if (fields[i].is_json) {
            json_put(out, fields[i].name);
            buffer_add_text(out, fields[i].text);
        } else {
            json_put_text(out, fields[i].name, fields[i].text);
        }
    }
    json_put_integer(out, "rows_written", rows);
    bool ok = write_old_rows(out, "replaced", restatement, changes, CHANGE_FIGURES, error) &&
              write_old_rows(out, "removed", restatement, changes, CHANGE_REMOVE, error);
    buffer_add_text(out, "}\n");
    arena_free(&arena);
    return ok;
}

static bool add_line(struct output_files *files, const struct restatement_plan *restatement, uint32_t cell,
                     const struct decimal *figures, struct error *error)
{
    struct buffer line = {0};
    bool ok =
        write_row(&line, restatement->columns,
                  &(struct rebuilt_row){cell, figures, restatement->rebuild->version, STATUS_FINAL}, error);
    buffer_printf(&files->text, "%s\n", buffer_text(&line));
    buffer_free(&line);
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
    for (size_t i = 0; ok && is_by_key && i < changes->list.count; i++) {
        const struct row_change *change = &changes->list.items[i];
        ok =
            change->kind > CHANGE_ADD || add_line(files, restatement, change->row.cell, change->after, error);
    }
    int64_t rows =
        is_by_key ? changes->totals.rows[CHANGE_FIGURES] + changes->totals.rows[CHANGE_ADD] : rebuild->rows;
    files->record_path = arena_printf(&files->arena, "%s.restatement.json", files->path);
    return ok && write_record(&files->record, restatement, changes, rows, error);
}

/* A record is this repair's if it differs only in its first field, the time. */
static struct span after_time(struct span record)
{
    (void)span_split(&record, ',');
    return record;
}

static bool holds_or_is_absent(const char *path, struct span content, bool is_record, struct error *error)
{
    enum {
        TIME_SLACK = 16
    };
    struct buffer present = {0};
    struct error ignored;
    bool ok = !file_exists(path) ||
              (file_read(&present, path, content.length + TIME_SLACK, &ignored) &&
               (is_record ? span_equal(after_time(buffer_span(&present)), after_time(content))
                          : span_equal(buffer_span(&present), content))) ||
              error_set(error, "%s exists, and is not this repair's; name another file, or remove it", path);
    buffer_free(&present);
    return ok;
}

bool output_files_compare(struct output_files *files, bool *done, struct error *error)
{
    files->has_text = file_exists(files->path);
    files->has_record = files->record_path == NULL || file_exists(files->record_path);
    *done = files->has_text && files->has_record;
    return holds_or_is_absent(files->path, buffer_span(&files->text), false, error) &&
           (*done || files->record_path == NULL ||
            holds_or_is_absent(files->record_path, buffer_span(&files->record), true, error));
}

/* The rows are written first and named last, so that a kill during a write leaves neither file, and rows are
 * never there without their record. */
bool output_files_write(struct output_files *files, struct error *error)
{
    const char *staged = arena_printf(&files->arena, "%s.%d.new", files->path, (int)getpid());
    files->is_written = true;
    bool ok = file_write(staged, buffer_span(&files->text), error) &&
              (files->has_record || file_write(files->record_path, buffer_span(&files->record), error)) &&
              (rename(staged, files->path) == 0 ||
               error_environment(error, "cannot write %s: %s", files->path, strerror(errno)));
    (void)unlink(staged);
    return ok;
}

void output_files_close(struct output_files *files, bool ok)
{
    if (!ok && files->is_written && !files->has_text) {
        (void)unlink(files->path);
    }
    if (!ok && files->is_written && !files->has_record) {
        (void)unlink(files->record_path);
    }
    buffer_free(&files->text);
    buffer_free(&files->record);
    arena_free(&files->arena);
}
