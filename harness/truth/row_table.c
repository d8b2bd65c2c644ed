#include "truth/row_table.h"

#include "truth/row_matching.h"

void row_table_release(struct row_table *table)
{
    free(table->firsts.items);
    free(table->rows.items);
    arena_free(&table->arena);
    *table = (struct row_table){table->columns};
}

int64_t row_table_count(const struct row_table *table, uint32_t key)
{
    int64_t count = 0;
    for (const struct table_row *row = row_table_first(table, key); row != NULL;
         row = row_table_next(table, row)) {
        count += row->copies;
    }
    return count;
}

struct span row_table_column(const struct columns *columns, uint32_t key, const struct table_row *row,
                             size_t column)
{
    size_t key_count = columns->metric.group_by.count;
    struct unpacker in = unpacker_of(column < key_count ? interner_key(&columns->keys, key) : row->values);
    for (size_t i = column < key_count ? 0 : key_count; i < column; i++) {
        (void)unpack_span(&in);
    }
    return unpack_span(&in);
}

/* Numbers go by their value, so that rows which are within a tolerance of each other meet. */
static int by_values(const void *left, const void *right)
{
    struct unpacker a = unpacker_of(*(const struct span *)left);
    struct unpacker b = unpacker_of(*(const struct span *)right);
    int order = 0;
    while (order == 0 && unpacker_more(&a)) {
        struct span texts[] = {unpack_span(&a), unpack_span(&b)};
        struct decimal numbers[2];
        bool is_number[2];
        for (size_t i = 0; i < 2; i++) {
            is_number[i] = texts[i].data != NULL && decimal_parse(texts[i], &numbers[i]) == DECIMAL_OK;
        }
        order = is_number[0] && is_number[1]   ? decimal_compare(numbers[0], numbers[1])
                : is_number[0] != is_number[1] ? ORDER(is_number[0], is_number[1])
                : texts[0].data == NULL || texts[1].data == NULL
                    ? ORDER(texts[0].data != NULL, texts[1].data != NULL)
                    : span_compare(texts[0], texts[1]);
    }
    return order;
}

static struct span *list_sorted(const struct row_table *table, uint32_t key, size_t *count)
{
    LIST(struct span) all = {0};
    for (const struct table_row *row = row_table_first(table, key); row != NULL;
         row = row_table_next(table, row)) {
        for (uint32_t i = 0; i < row->copies; i++) {
            LIST_PUSH(all, row->values);
        }
    }
    LIST_SORT(all, by_values);
    *count = all.count;
    return all.items;
}

static bool lists_agree(const struct row_table *expected, const struct row_table *published, uint32_t key,
                        bool may_repeat)
{
    size_t wanted_count = 0;
    size_t given_count = 0;
    struct span *wanted = list_sorted(expected, key, &wanted_count);
    struct span *given = list_sorted(published, key, &given_count);
    size_t matched = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < given_count; i++) {
        if (matched < wanted_count && columns_agree(expected->columns, wanted[matched], given[i])) {
            matched++;
        } else {
            ok = may_repeat && i > 0 && span_equal(given[i - 1], given[i]);
        }
    }
    /* With one column the order is enough; with several, a row may meet the wrong partner in it. */
    ok = (ok && matched == wanted_count) ||
         (expected->columns->query.value_count > 1 &&
          rows_can_be_matched(expected->columns, (struct sorted_rows){wanted, wanted_count},
                              (struct sorted_rows){given, given_count}, may_repeat));
    free(wanted);
    free(given);
    return ok;
}

bool row_table_agrees(const struct row_table *expected, const struct row_table *published, uint32_t key,
                      bool may_repeat)
{
    const struct table_row *wanted = row_table_first(expected, key);
    const struct table_row *given = row_table_first(published, key);
    if (wanted == NULL || given == NULL) {
        return wanted == given;
    }
    if (wanted->next != 0 || given->next != 0) {
        return lists_agree(expected, published, key, may_repeat);
    }
    return (given->copies == wanted->copies || (may_repeat && given->copies > wanted->copies)) &&
           columns_agree(expected->columns, wanted->values, given->values);
}
