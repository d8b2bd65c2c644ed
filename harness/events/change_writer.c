#include "events/change_writer.h"

#include "wire/json/write.h"
#include "wire/schema_frame.h"

#define DATABASE "paritydrill"

static const char *table_of(const struct input *input)
{
    return input->tables.count > 0 && strcmp(input->tables.items[0], "*") != 0 ? input->tables.items[0]
                                                                               : input->name;
}

static void put_row(struct buffer *out, const char *name, struct span row, bool in_array)
{
    json_put(out, name);
    if (row.data == NULL) {
        buffer_add_text(out, "null");
    } else {
        buffer_printf(out, in_array ? "[%.*s]" : "%.*s", SPAN_ARGS(row));
    }
}

static void write_debezium(struct buffer *out, const struct input *input,
                           const struct change_to_write *change)
{
    put_row(out, "before", change->before, false);
    put_row(out, "after", change->after, false);
    json_open(out, "source", '{');
    json_put_text(out, "db", DATABASE);
    json_put_text(out, "table", table_of(input));
    json_put_integer(out, "ts_ms", change->time_ms);
    json_put_integer(out, "lsn", change->position);
    /* The schema may be MySQL's, and what it requires would else be made up. */
    if (input->wire.value.format != NULL) {
        json_put_text(out, "file", "mysql-bin.000001");
        json_put_integer(out, "pos", change->position);
        json_put_integer(out, "row", 0);
    }
    buffer_add_char(out, '}');
    json_put_span(out, "op",
                  change->operation == OPERATION_INSERT
                      ? span_of("c")
                      : (struct span){operation_names[change->operation], 1});
    json_put_integer(out, "ts_ms", change->time_ms);
}

static void write_maxwell_or_canal(struct buffer *out, const struct input *input,
                                   const struct change_to_write *change)
{
    static const char *const canal_types[] = {
        [OPERATION_INSERT] = "INSERT", [OPERATION_UPDATE] = "UPDATE", [OPERATION_DELETE] = "DELETE"};
    bool is_canal = input->changes == CHANGES_CANAL;
    json_put_text(out, "database", DATABASE);
    json_put_text(out, "table", table_of(input));
    json_put_text(out, "type", (is_canal ? canal_types : operation_names)[change->operation]);
    if (is_canal) {
        json_put_boolean(out, "isDdl", false);
        json_put_integer(out, "id", change->position);
        json_put_integer(out, "es", change->time_ms);
        json_put_integer(out, "ts", change->time_ms);
    } else {
        json_put_integer(out, "ts", change->time_ms / SECOND_MS);
        json_put_integer(out, "xid", change->position);
        json_put_boolean(out, "commit", true);
    }
    put_row(out, "data", change->after.data != NULL ? change->after : change->before, is_canal);
    if (change->operation == OPERATION_UPDATE) {
        put_row(out, "old", change->before, is_canal);
    }
}

struct span change_write_value(struct buffer *out, const struct input *input,
                               const struct change_to_write *change)
{
    if (input->changes == CHANGES_UPSERT) {
        return change->after;
    }
    out->length = 0;
    buffer_add_char(out, '{');
    (input->changes == CHANGES_DEBEZIUM ? write_debezium : write_maxwell_or_canal)(out, input, change);
    buffer_add_char(out, '}');
    return buffer_span(out);
}

struct span change_write_key(struct buffer *out, const struct input *input, const struct value *values)
{
    const struct field_list *key = &input->dedup.by;
    bool is_maxwell = input->changes == CHANGES_MAXWELL;
    bool is_bare = input->wire.key.format != NULL
                       ? input->wire.key.model != NULL && !input->wire.key.model->schema->is_record
                       : input->changes >= CHANGES_CANAL;
    if (is_bare && key->count == 1) {
        return values[key->items[0]].text;
    }
    struct arena arena = {0};
    out->length = 0;
    buffer_add_char(out, '{');
    if (is_maxwell) {
        json_put_text(out, "database", DATABASE);
        json_put_text(out, "table", table_of(input));
    }
    for (size_t i = 0; i < key->count; i++) {
        json_put(out,
                 arena_printf(&arena, "%s%s", is_maxwell ? "pk." : "", input->fields[key->items[i]].path));
        json_write_value(out, &values[key->items[i]]);
    }
    buffer_add_char(out, '}');
    arena_free(&arena);
    return buffer_span(out);
}
