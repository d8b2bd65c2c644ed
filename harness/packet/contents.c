#include "packet/contents.h"

enum {
    COLUMNS_MAX = 9
};

enum column_type {
    COLUMN_INTEGER,
    COLUMN_TEXT,
    COLUMN_OPTIONAL_TEXT
};

struct fact_column {
    const char *name;
    enum column_type type;
    size_t offset;
};

/* Its rows are the items of a list, in the order of their `id`. The other columns follow in this order. */
struct fact_table {
    const char *name;
    size_t list_offset;
    size_t item_size;
    struct fact_column columns[COLUMNS_MAX];
};

/* Any of the lists in struct facts. */
struct any_list {
    void *items;
    size_t count;
    size_t capacity;
};

#define TABLE(name, type) #name, offsetof(struct facts, name), sizeof(struct type)
#define COLUMN(type, member, kind) #member, COLUMN_##kind, offsetof(struct type, member)

static const struct fact_table fact_tables[TABLE_COUNT] = {
    {TABLE(meta, meta_fact), {{COLUMN(meta_fact, name, TEXT)}, {COLUMN(meta_fact, value, OPTIONAL_TEXT)}}},
    {TABLE(streams, stream_fact), {{COLUMN(stream_fact, name, TEXT)}, {COLUMN(stream_fact, source, TEXT)}}},
    {TABLE(faults, fault_fact),
     {{COLUMN(fault_fact, kind, TEXT)},
      {COLUMN(fault_fact, partition, INTEGER)},
      {COLUMN(fault_fact, hits, INTEGER)},
      {COLUMN(fault_fact, note, OPTIONAL_TEXT)},
      {COLUMN(fault_fact, began_ms, INTEGER)},
      {COLUMN(fault_fact, ended_ms, INTEGER)},
      {COLUMN(fault_fact, pauses, INTEGER)},
      {COLUMN(fault_fact, input, INTEGER)}}},
    {TABLE(steps, step_fact),
     {{COLUMN(step_fact, position, INTEGER)},
      {COLUMN(step_fact, kind, TEXT)},
      {COLUMN(step_fact, argument, INTEGER)},
      {COLUMN(step_fact, at_ms, INTEGER)}}},
    {TABLE(partitions, partition_fact),
     {{COLUMN(partition_fact, partition, INTEGER)},
      {COLUMN(partition_fact, start_offset, INTEGER)},
      {COLUMN(partition_fact, end_offset, INTEGER)},
      {COLUMN(partition_fact, committed, INTEGER)},
      {COLUMN(partition_fact, whole, INTEGER)},
      {COLUMN(partition_fact, input, INTEGER)}}},
    {TABLE(checkpoints, checkpoint_fact),
     {{COLUMN(checkpoint_fact, at_ms, INTEGER)},
      {COLUMN(checkpoint_fact, reason, TEXT)},
      {COLUMN(checkpoint_fact, offsets, TEXT)},
      {"checkpoint", COLUMN_OPTIONAL_TEXT, offsetof(struct checkpoint_fact, id)}}},
    {TABLE(lags, lag_fact),
     {{COLUMN(lag_fact, at_ms, INTEGER)},
      {COLUMN(lag_fact, signal, TEXT)},
      {COLUMN(lag_fact, partition, INTEGER)},
      {COLUMN(lag_fact, value, INTEGER)},
      {COLUMN(lag_fact, input, INTEGER)}}},
    {TABLE(logs, log_fact),
     {{COLUMN(log_fact, at_ms, INTEGER)}, {COLUMN(log_fact, source, TEXT)}, {COLUMN(log_fact, line, TEXT)}}},
};

static void read_fact(char *fact, const struct fact_table *table, struct rows *rows)
{
    memset(fact, 0, table->item_size);
    rows->column = 1;
    for (const struct fact_column *column = table->columns;
         column->name != NULL && rows->column < sqlite3_column_count(rows->statement); column++) {
        void *member = fact + column->offset;
        if (column->type == COLUMN_INTEGER) {
            *(int64_t *)member = rows_integer(rows);
        } else {
            const char *text = rows_text(rows);
            *(const char **)member = text == NULL && column->type == COLUMN_TEXT ? "" : text;
        }
    }
}

static void read_facts(struct facts *facts, const struct fact_table *table, struct database *database)
{
    if (database_integer(database, "SELECT 1 FROM sqlite_master WHERE name = ?", WITH(TEXT(table->name)),
                         0) == 0) {
        return;
    }
    struct any_list list = {0};
    struct rows rows = database_query(
        database, database_format(database, "SELECT * FROM %s ORDER BY id", table->name), NULL);
    while (rows_next(&rows)) {
        list.items = memory_reserve(list.items, &list.capacity, list.count + 1, table->item_size);
        read_fact((char *)list.items + list.count++ * table->item_size, table, &rows);
    }
    memcpy((char *)facts + table->list_offset, &list, sizeof list);
}

void packet_contents_read(struct packet_contents *contents, struct database *database)
{
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        struct rows rows = database_query(database, "SELECT text FROM documents WHERE name = ?",
                                          WITH(TEXT(document_names[i])));
        while (rows_next(&rows)) {
            contents->documents[i] = rows_text(&rows);
        }
    }
    struct rows rows = database_query(database, "SELECT ifnull(name, ''), content FROM library", NULL);
    while (rows_next(&rows)) {
        const char *name = rows_text(&rows);
        attachments_put(&contents->attachments, name, rows_bytes(&rows));
    }
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        read_facts(&contents->facts, &fact_tables[i], database);
    }
}

void packet_contents_free(struct packet_contents *contents)
{
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        struct any_list list;
        memcpy(&list, (char *)&contents->facts + fact_tables[i].list_offset, sizeof list);
        free(list.items);
    }
    setup_free(contents->with_commands);
    attachments_free(&contents->attachments);
    arena_free(&contents->arena);
}

struct setup_request packet_contents_request(const struct packet_contents *contents)
{
    static const char *const names[DOCUMENT_COUNT] = {"the packet's scenario", "the packet's pipeline",
                                                      "the packet's contract"};
    struct setup_request request = {
        .attachments = &contents->attachments,
        .untrusted = true,
        .commands = contents->with_commands != NULL ? &contents->with_commands->commands : NULL};
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        const char *text = contents->documents[i];
        request.sources[i] = (struct document_source){text != NULL ? names[i] : NULL, text};
    }
    return request;
}

void packet_contents_write_fact(struct database *database, enum fact_table_id table, int64_t id,
                                const void *fact)
{
    struct buffer sql = {0};
    struct sql_value values[COLUMNS_MAX + 1] = {INTEGER(id < 0 ? TIME_NONE : id)};
    struct sql_value *value = values + 1;
    buffer_printf(&sql, "INSERT OR REPLACE INTO %s VALUES (?", fact_tables[table].name);
    for (const struct fact_column *column = fact_tables[table].columns; column->name != NULL; column++) {
        const void *member = (const char *)fact + column->offset;
        *value++ = column->type == COLUMN_INTEGER ? INTEGER(*(const int64_t *)member)
                                                  : TEXT(*(const char *const *)member);
        buffer_add_text(&sql, ", ?");
    }
    buffer_add_char(&sql, ')');
    database_execute(database, buffer_text(&sql), values);
    buffer_free(&sql);
}
