/* One field of a batch of records. Work on a batch goes a field at a time, in short loops that decide what to
 * do once for all the rows. */
#ifndef WIRE_FIELD_COLUMN_H
#define WIRE_FIELD_COLUMN_H

#include "base/int_column.h"
#include "wire/value.h"

enum {
    BATCH_ROWS = INT_COLUMN_ROWS
};

struct field_column {
    struct span texts[BATCH_ROWS]; /* as a value's; a number may have none */
    int64_t units[BATCH_ROWS];     /* of a number or a time */
    int16_t scales[BATCH_ROWS];    /* negative if there are no units */
    uint16_t kinds[BATCH_ROWS];    /* of enum value_kind */
};

ALWAYS_INLINE void field_column_set(struct field_column *column, size_t row, enum value_kind kind,
                                    struct span text)
{
    column->kinds[row] = (uint16_t)kind;
    column->texts[row].data = text.data;
    column->texts[row].length = text.length;
}

/* Requires units that fit 64 bits. */
ALWAYS_INLINE void field_column_set_number(struct field_column *column, size_t row,
                                           const struct decimal *number)
{
    column->units[row] = (int64_t)number->units;
    column->scales[row] = (int16_t)number->scale;
}

#endif
