/* One field of a sample: its values, and what they and its name suggest. */
#ifndef INFER_SAMPLE_COLUMN_H
#define INFER_SAMPLE_COLUMN_H

#include <math.h>

#include "base/interner.h"
#include "spec/input.h"

struct sample_value {
    double number;     /* NAN if it is none */
    double last_place; /* 0.01 for 12.50; 0 for a whole number */
    int64_t time_ms;   /* TIME_NONE if it is none */
};

struct sample_column {
    const char *path; /* as a contract spells it */
    const char *leaf; /* its last name */
    struct interner values;
    LIST(uint32_t) cells; /* by record: a value's number. Read them with sample_column_cell */
    size_t filled, numbers, booleans, keys; /* how many records have a value, of that kind, or as their key */
    /* Set by sample_column_settle. */
    enum field_type type;       /* never a timestamp; FIELD_ANY if the values disagree */
    struct decimal least, most; /* of a numeric one */
    bool is_time;
    bool is_local_time;          /* it names no zone */
    struct sample_value *parsed; /* for each of the values */
    struct time_format format;
};

/* Once all its values are added. */
void sample_column_settle(struct sample_column *column, struct arena *arena);

/* Null where the record has no value. */
struct span sample_column_cell(const struct sample_column *column, size_t record);

/* The number of the record's value, or INTERNER_ABSENT. */
static inline uint32_t sample_column_value(const struct sample_column *column, size_t record)
{
    return record < column->cells.count ? column->cells.items[record] : INTERNER_ABSENT;
}

static inline struct sample_value sample_column_parsed(const struct sample_column *column, size_t record)
{
    uint32_t value = sample_column_value(column, record);
    return value != INTERNER_ABSENT ? column->parsed[value]
                                    : (struct sample_value){(double)NAN, 0, TIME_NONE};
}

static inline int64_t sample_column_time(const struct sample_column *column, size_t record)
{
    return sample_column_parsed(column, record).time_ms;
}

/* The time as a window's bound. Some engines give a window's last millisecond as its end. */
int64_t sample_column_bound(const struct sample_column *column, size_t record);

/* Whether a name has one of these words, in snake_case or camelCase. They are parted by spaces. */
bool sample_name_says(const char *name, const char *words);

static inline bool sample_column_says(const struct sample_column *column, const char *words)
{
    return sample_name_says(column->leaf, words);
}

/* Whether its name is that of an ID: order_id, orderId, orderid, invoice_no. */
bool sample_column_is_code(const struct sample_column *column);

/* Whether its name says that it describes a published row, and is no part of the metric. */
bool sample_column_is_bookkeeping(const struct sample_column *column);

static inline bool sample_column_is_numeric(const struct sample_column *column)
{
    return column->type == FIELD_INTEGER || column->type == FIELD_DECIMAL;
}

/* A sample may hold some bad records, so what nine values in ten agree on is taken as the rule. */
static inline bool event_sample_is_most(size_t part, size_t whole)
{
    return whole > 0 && part * 10 >= whole * 9;
}

#endif
