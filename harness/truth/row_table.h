/* The rows that a stream of records leaves, by key. Expected and published rows are both read into one. */
#ifndef TRUTH_ROW_TABLE_H
#define TRUTH_ROW_TABLE_H

#include "results/result_row.h"
#include "truth/columns.h"

struct table_row {
    struct span values; /* packed: the columns that are not in the key */
    int64_t time_ms;    /* TIME_NONE if it has none */
    uint32_t copies;
    uint32_t next;       /* the key's next row, plus one */
    uint32_t record_key; /* a hash of its record's Kafka key */
    bool is_provisional;
};

/* Zero it and set the columns. */
struct row_table {
    struct columns *columns;
    LIST(uint32_t) firsts; /* by the number of a key: its newest row, plus one */
    LIST(struct table_row) rows;
    int64_t row_count;        /* that were set, those since replaced included */
    uint64_t columns_present; /* a bit for each of the first 64 */
    const char *first_record; /* for messages */
    /* If few records replace a row, the place of the first that does so with no Kafka key and no stated mode;
     * or NULL. */
    const char *doubtful_upsert;
    struct decimal greatest_version;
    struct arena arena;
};

void row_table_release(struct row_table *table);

typedef void row_change_visitor(void *context, uint32_t key, struct span values, const struct row *row,
                                const struct record *record);

struct row_fold_request {
    const struct contract *contract;
    const struct layout *layout;
    const struct engine *engine;
    row_visitor *on_unreadable; /* NULL if such a row is an error */
    void *context;
    /* May be NULL. Told of each row that is set, and of each delete that finds one. */
    row_change_visitor *on_change;
};

struct row_fold;

/* The fold's sink takes records in offset order. Finishing frees it, and returns `ok` unless it finds the
 * records ambiguous. */
struct row_fold *row_fold_new(struct row_table *table, const struct row_fold_request *request);
struct record_sink row_fold_sink(struct row_fold *fold);
MUST_USE bool row_fold_finish(struct row_fold *fold, bool ok, struct error *error);

/* The key's newest row, and the one before a row; NULL if there is none. */
static inline const struct table_row *row_table_first(const struct row_table *table, uint32_t key)
{
    uint32_t first = key < table->firsts.count ? table->firsts.items[key] : 0;
    return first > 0 ? &table->rows.items[first - 1] : NULL;
}

static inline const struct table_row *row_table_next(const struct row_table *table,
                                                     const struct table_row *row)
{
    return row->next > 0 ? &table->rows.items[row->next - 1] : NULL;
}

/* One column of a row, counted from the first of the key. */
struct span row_table_column(const struct columns *columns, uint32_t key, const struct table_row *row,
                             size_t column);

int64_t row_table_count(const struct row_table *table, uint32_t key);

/* Whether the published rows of a key are right, if those of `expected` are the truth. With `may_repeat`, an
 * identical row may be published again. */
bool row_table_agrees(const struct row_table *expected, const struct row_table *published, uint32_t key,
                      bool may_repeat);

#endif
