#include "truth/sql_tables.h"

#include <errno.h>
#include <stdio.h>

#include "events/field_tree.h"
#include "wire/json/write.h"

enum {
    FLUSH_BYTES = 1 << 20,
    PLACES_IF_NO_VALUE = 2
};

struct table_file {
    const struct field_node *root;
    struct field_writer writer;
    struct buffer lines;
    const char *path;
    FILE *file;
};

struct table_files {
    const struct arrivals *arrivals;
    struct table_file items[INPUTS_MAX];
    struct arena scratch;
};

static void add_members(const struct field_writer *writer, const struct field_node *parent,
                        const struct event *event)
{
    for (const struct field_node *node = parent->first; node != NULL; node = node->next) {
        json_put_span(writer->out, NULL, node->name);
        buffer_add_char(writer->out, ':');
        if (node->first == NULL) {
            field_writer_add_leaf(writer, node->field, &event->values[node->field],
                                  event->numbers[node->field]);
        } else if (node->is_list) {
            field_writer_add(writer, node, &event->values[node->field]);
        } else {
            buffer_add_char(writer->out, '{');
            add_members(writer, node, event);
            buffer_add_char(writer->out, '}');
        }
    }
}

static bool flush(struct table_file *table, struct error *error)
{
    bool ok =
        fwrite(buffer_text(&table->lines), 1, table->lines.length, table->file) == table->lines.length &&
        fflush(table->file) == 0;
    table->lines.length = 0;
    return ok || error_environment(error, "cannot write %s: %s", table->path, strerror(errno));
}

static bool add_event(void *context, int64_t ordinal, const struct record *record, const struct event *event,
                      struct error *error)
{
    struct table_files *files = context;
    struct table_file *table = &files->items[record->input];
    struct buffer *out = &table->lines;
    arena_reset(&files->scratch);
    buffer_add_char(out, '{');
    add_members(&table->writer, table->root, event);
    buffer_add_text(out, ",\"_partition\":");
    buffer_add_integer(out, GREATER(record->partition, 0));
    buffer_add_text(out, ",\"_offset\":");
    buffer_add_integer(out, record->offset);
    if (calendar_is_time(record->timestamp_ms)) {
        json_put_time(out, "_timestamp", record->timestamp_ms);
    }
    buffer_add_text(out, ",\"_arrival\":");
    buffer_add_integer(out, ordinal);
    buffer_add_text(out, files->arrivals->items[ordinal].counts ? "}\n" : ",\"_left_out\":true}\n");
    return out->length < FLUSH_BYTES || flush(table, error);
}

static void add_type(struct buffer *out, const struct field_writer *writer, const struct field_node *node);

static void add_columns(struct buffer *out, const struct field_writer *writer,
                        const struct field_node *parent)
{
    for (const struct field_node *node = parent->first; node != NULL; node = node->next) {
        duckdb_add_name(out, node->name);
        buffer_add_char(out, ' ');
        add_type(out, writer, node);
        buffer_add_text(out, node->next != NULL ? ", " : "");
    }
}

/* A decimal is as wide as can be, since DuckDB does not widen a narrow one for a product. */
static void add_type(struct buffer *out, const struct field_writer *writer, const struct field_node *node)
{
    static const char *const names[] = {[FIELD_STRING] = "VARCHAR",
                                        [FIELD_INTEGER] = "BIGINT",
                                        [FIELD_BOOLEAN] = "BOOLEAN",
                                        [FIELD_TIMESTAMP] = "TIMESTAMPTZ",
                                        [FIELD_ANY] = "VARCHAR"};
    enum field_type type = writer->input->fields[node->field].type;
    struct number_extent extent = writer->extents[node->field];
    if (node->is_list) {
        add_type(out, writer, node->first);
        buffer_add_text(out, "[]");
    } else if (node->first != NULL) {
        buffer_add_text(out, "STRUCT(");
        add_columns(out, writer, node);
        buffer_add_char(out, ')');
    } else if (type == FIELD_DECIMAL) {
        buffer_printf(out, "DECIMAL(%d, %d)", DECIMAL_DIGITS_MAX,
                      extent.greatest.units > 0 ? extent.scale : PLACES_IF_NO_VALUE);
    } else {
        buffer_add_text(out,
                        type == FIELD_INTEGER && extent.greatest.units > INT64_MAX ? "HUGEINT" : names[type]);
    }
}

static bool open_table(struct table_files *files, const struct input *input, struct duckdb *duckdb,
                       struct arena *arena, struct error *error)
{
    struct table_file *table = &files->items[input->index];
    table->writer =
        (struct field_writer){input, &table->lines, &files->scratch,
                              arena_new(arena, input->field_count, sizeof *table->writer.extents)};
    table->path = duckdb_file(duckdb, arena_printf(arena, "input-%zu.jsonl", input->index));
    table->file = fopen(table->path, "we");
    return (field_tree_build(&table->root, input, arena, error) ||
            error_prefix(error, "the input %s", input->name)) &&
           (table->file != NULL ||
            error_environment(error, "cannot write %s: %s", table->path, strerror(errno)));
}

static bool check_widths(const struct field_writer *writer, struct error *error)
{
    for (size_t i = 0; i < writer->input->field_count; i++) {
        struct decimal widest;
        if (!decimal_rescale(writer->extents[i].greatest, writer->extents[i].scale, &widest)) {
            return error_set(
                error,
                "%s has a value with %d decimal places and one as large as %.3Lg, and no DECIMAL of %d "
                "digits holds both. Leave one of them out with `where`, or use a `command`",
                writer->input->fields[i].path, writer->extents[i].scale,
                decimal_approximate(writer->extents[i].greatest), DECIMAL_DIGITS_MAX);
        }
    }
    return true;
}

static void add_load(struct buffer *out, const struct table_file *table)
{
    size_t index = table->writer.input->index;
    buffer_printf(out, "CREATE TABLE records.input_%zu (", index);
    add_columns(out, &table->writer, table->root);
    buffer_printf(out,
                  ", _partition INTEGER, _offset BIGINT, _timestamp TIMESTAMPTZ, _arrival BIGINT, _left_out "
                  "BOOLEAN);\nCOPY records.input_%zu FROM ",
                  index);
    duckdb_add_text(out, span_of(table->path));
    buffer_add_text(out, " (FORMAT json);\n");
}

bool sql_tables_prepare(struct buffer *statements, struct duckdb *duckdb, const struct contract *contract,
                        const struct arrivals *arrivals, uint32_t inputs, struct error *error)
{
    struct table_files files = {arrivals};
    struct arena arena = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < contract->input_count; i++) {
        ok = (inputs >> i & 1) == 0 || open_table(&files, &contract->inputs[i], duckdb, &arena, error);
    }
    ok = ok && (arrivals == NULL || arrivals_walk(arrivals, inputs, add_event, &files, error));
    buffer_add_text(statements, "CREATE SCHEMA records;\n");
    for (size_t i = 0; i < contract->input_count; i++) {
        struct table_file *table = &files.items[i];
        if (table->file != NULL) {
            ok = ok && flush(table, error) && check_widths(&table->writer, error);
            (void)fclose(table->file); /* It has been flushed. */
            if (ok) {
                add_load(statements, table);
            }
        }
        buffer_free(&table->lines);
    }
    arena_free(&files.scratch);
    arena_free(&arena);
    return ok;
}

/* Adds a table of the ordinals that have this sign, unless there are none. */
static bool add_ordinals(struct buffer *out, const char *name, const struct event_changes *changes, int sign)
{
    bool any = false;
    for (size_t i = 0; i < changes->count; i++) {
        if (changes->items[i].sign != sign) {
            continue;
        }
        if (!any) {
            buffer_printf(out, "CREATE OR REPLACE TABLE records.%s AS SELECT unnest(string_split('", name);
        }
        buffer_add_text(out, any ? "," : "");
        buffer_add_integer(out, changes->items[i].ordinal);
        any = true;
    }
    buffer_add_text(out, any ? "', ','))::BIGINT;\n" : "");
    return any;
}

void sql_tables_add_views(struct buffer *statements, const struct contract *contract, uint32_t inputs,
                          const struct question *question)
{
    bool removes = add_ordinals(statements, "removed", &question->changes, -1);
    bool adds = add_ordinals(statements, "added", &question->changes, 1);
    for (size_t i = 0; i < contract->input_count; i++) {
        if ((inputs >> i & 1) == 0) {
            continue;
        }
        bool is_reversed = question->kind == QUESTION_ROWS_AGAIN;
        if (is_reversed) {
            buffer_printf(statements,
                          "CREATE OR REPLACE TABLE records.reversed_%zu AS FROM records.input_%zu ORDER BY "
                          "_arrival DESC;\n",
                          i, i);
        }
        buffer_add_text(statements, "CREATE OR REPLACE VIEW ");
        duckdb_add_name(statements, span_of(contract->inputs[i].name));
        buffer_printf(statements,
                      " AS SELECT * EXCLUDE (_left_out) FROM records.%s_%zu WHERE _left_out IS NULL%s",
                      is_reversed ? "reversed" : "input", i,
                      removes ? " AND _arrival NOT IN (FROM records.removed)" : "");
        if (adds) {
            buffer_printf(statements,
                          " UNION ALL SELECT * EXCLUDE (_left_out) FROM records.input_%zu WHERE _arrival IN "
                          "(FROM records.added)",
                          i);
        }
        buffer_add_text(statements, ";\n");
    }
}
