/* The ledger's entries by columns, a few hundred at a time. What every metric needs is stored once, and each
 * metric's own columns apart, so that a metric costs the same however many others there are. */
#ifndef RECOMPUTE_ENTRY_COLUMNS_H
#define RECOMPUTE_ENTRY_COLUMNS_H

#include "base/int_column.h"
#include "events/event.h"
#include "spec/contract.h"

enum record_column {
    COLUMN_HEAD, /* see entry_head */
    COLUMN_FAULTS,
    COLUMN_PARTITION, /* 0 in a plain file */
    COLUMN_OFFSET,    /* -1 if the record has no real one */
    COLUMN_KEY,       /* the number of the Kafka key plus one, if keys are numbered; else 0 */
    COLUMN_EVENT_TIME,
    COLUMN_KAFKA_TIME,
    RECORD_COLUMN_COUNT
};

enum metric_column {
    /* Twice the group's number plus two, and one more if the entry passes the filters. It is 0, like the
     * values, for an entry that has no event time or is of another input. */
    COLUMN_GROUP,
    COLUMN_VALUES /* then three for each measure */
};

enum value_column {
    VALUE_COLUMN_SCALE,
    VALUE_COLUMN_LOW,
    VALUE_COLUMN_HIGH, /* 0 if the units fit in 64 bits */
    VALUE_COLUMN_COUNT
};

enum {
    METRIC_COLUMNS_MAX = COLUMN_VALUES + VALUE_COLUMN_COUNT * MEASURES_MAX
};

static inline size_t metric_column_count(const struct metric *metric)
{
    return metric->query != NULL ? 0 : COLUMN_VALUES + VALUE_COLUMN_COUNT * metric->measure_count;
}

/* What varies most comes lowest, which keeps the column narrow. */
static inline int64_t entry_head(enum event_class class, enum operation operation,
                                 const struct record *record)
{
    return (int64_t)record->marks << 10 | record->input << 6 | operation << 3 | class;
}

_Static_assert(EVENT_CLASS_COUNT <= 8 && OPERATION_COUNT <= 8 && INPUTS_MAX <= 16, "entry_head has no room");

static inline enum event_class entry_head_class(int64_t head)
{
    return (enum event_class)(head & 7);
}

static inline enum operation entry_head_operation(int64_t head)
{
    return (enum operation)(head >> 3 & 7);
}

static inline uint32_t entry_head_input(int64_t head)
{
    return (uint32_t)(head >> 6 & 15);
}

static inline uint32_t entry_head_marks(int64_t head)
{
    return (uint32_t)(head >> 10);
}

/* `columns` are a measure's three. */
ALWAYS_INLINE void value_columns_set(struct int_column *columns, size_t row, const struct decimal *value)
{
    int64_t low = (int64_t)value->units;
    columns[VALUE_COLUMN_SCALE].rows[row] = value->scale;
    columns[VALUE_COLUMN_LOW].rows[row] = low;
    columns[VALUE_COLUMN_HIGH].rows[row] = (int64_t)(value->units >> 64) ^ (low >> 63);
}

ALWAYS_INLINE struct decimal value_columns_get(const struct int_column *columns, size_t row)
{
    int64_t low = columns[VALUE_COLUMN_LOW].rows[row];
    uint64_t high = (uint64_t)(columns[VALUE_COLUMN_HIGH].rows[row] ^ (low >> 63));
    return (struct decimal){(int128)((uint128)high << 64 | (uint64_t)low),
                            (int)columns[VALUE_COLUMN_SCALE].rows[row]};
}

#endif
