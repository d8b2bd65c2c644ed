/* Which cell a delete means, when it gives only a key: the Kafka key, or in a changelog that has none, the
 * columns of the primary key. */
#ifndef COMPARE_ROW_INDEX_H
#define COMPARE_ROW_INDEX_H

#include "compare/comparison.h"

/* Beside INTERNER_ABSENT, which stands for a row that was never seen. */
#define ROW_INDEX_AMBIGUOUS (UINT32_MAX - 1)

/* Zero it and set the comparison. */
struct row_index {
    const struct comparison *comparison;
    struct interner names;      /* Kafka keys, and columns with their values */
    PAGED_LIST(uint32_t) cells; /* in the pager of the names */
    struct buffer name;
    struct arena scratch;
};

void row_index_add(struct row_index *index, const struct row *row, const struct record *record,
                   uint32_t cell);
uint32_t row_index_find(struct row_index *index, const struct row *row, const struct record *record);
void row_index_free(struct row_index *index);

/* Debezium fills the columns that a delete does not give with nulls, zeros and empty text. */
bool row_index_is_filler(const struct value *value);

#endif
