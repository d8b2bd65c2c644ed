#include "compare/rows/row_probes.h"

#include "base/random.h"

enum {
    /* The share of the events that stands for those before the snapshot. */
    START_SHARE = 10,
    /* Fewer rows that come and go with their events may do so by chance. */
    ADDED_ROWS_MIN = 20
};

/* Takes half of the events away, and with `doubles` counts the others twice. */
static enum read_result ask_of_half(struct row_comparison *rows, bool doubles, struct row_table *answer,
                                    struct error *error)
{
    struct question question = {QUESTION_ROWS};
    for (int64_t i = 0; i < rows->arrivals->count; i++) {
        const struct arrived_event *arrival = &rows->arrivals->items[i];
        int sign = random_mix((uint64_t)i) % 2 == 0 ? -1 : doubles;
        if (arrival->counts && arrival_is_of(arrival, rows->truth->inputs_read) && sign != 0) {
            LIST_PUSH(question.changes, (struct event_change){i, sign});
        }
    }
    enum read_result result = truth_ask(rows->truth, &question, true, answer, error);
    free(question.changes.items);
    return result;
}

/* Whether each of the key's rows in the answer is an expected one, and with `doubles` is there twice or more.
 */
static bool has_only_copies(const struct row_table *answer, const struct row_table *expected, uint32_t key,
                            bool doubles)
{
    for (const struct table_row *row = row_table_first(answer, key); row != NULL;
         row = row_table_next(answer, row)) {
        const struct table_row *own = row_table_first(expected, key);
        while (own != NULL && !columns_agree(expected->columns, own->values, row->values)) {
            own = row_table_next(expected, own);
        }
        if (own == NULL) {
            return false;
        }
    }
    return !doubles || row_table_count(answer, key) != 1;
}

static bool read_number(const struct row_table *table, uint32_t key, size_t column, struct decimal *number)
{
    const struct table_row *row = row_table_first(table, key);
    struct span text =
        row != NULL && row->next == 0 ? row_table_column(table->columns, key, row, column) : (struct span){0};
    return text.data != NULL && decimal_parse(text, number) == DECIMAL_OK;
}

/* The column's total over the rows that the half changes, if it is lower in each and has lost a fair share,
 * which a maximum or an average has not. Otherwise 0. */
static long double weigh_counter(const struct row_table *half, const struct row_table *expected,
                                 size_t column)
{
    long double total = 0;
    long double left = 0;
    for (uint32_t key = 0; key < half->firsts.count; key++) {
        struct decimal before;
        struct decimal after;
        if (row_table_first(expected, key) == NULL || has_only_copies(half, expected, key, false)) {
            continue;
        }
        if (!read_number(expected, key, column, &before) || !read_number(half, key, column, &after) ||
            decimal_compare(after, before) >= 0 || after.units < 0) {
            return 0;
        }
        total += decimal_approximate(before);
        left += decimal_approximate(after);
    }
    return 3 * left <= 2 * total ? total : 0;
}

/* Of a count and some sums, the count is most likely the least of the whole numbers. */
static void find_counter(struct row_comparison *rows, const struct row_table *half)
{
    const struct row_table *expected = &rows->truth->expected;
    struct row_growth *growth = &rows->growth;
    const struct columns *columns = expected->columns;
    size_t first = columns->metric.group_by.count;
    long double least = 0;
    bool is_whole = false;
    for (size_t i = first; columns->is_keyed && i < first + columns->query.value_count; i++) {
        long double total = weigh_counter(half, expected, i);
        bool is_integer = columns->input.fields[i].type == FIELD_INTEGER;
        if (total > 0 && (!growth->has_counter || (is_integer != is_whole ? is_integer : total < least))) {
            growth->has_counter = true;
            growth->counter = i;
            least = total;
            is_whole = is_integer;
        }
    }
    growth->is_counter_a_count = is_whole && least <= (long double)row_comparison_count_events(rows);
    rows->truth->counter = growth->is_counter_a_count ? columns->input.fields[growth->counter].path : NULL;
}

/* Then a further record may take an event back, which no question shows. */
static bool may_be_corrected(const struct row_comparison *rows)
{
    const struct contract *contract = rows->arrivals->contract;
    bool may = false;
    for (size_t i = 0; i < contract->input_count; i++) {
        may |= (rows->truth->inputs_read >> i & 1) != 0 &&
               (contract->inputs[i].changes != CHANGES_NONE || contract->inputs[i].dedup.keep != KEEP_FIRST);
    }
    return may;
}

static enum read_result probe_half(struct row_comparison *rows, bool doubles, struct error *error)
{
    const struct row_table *expected = &rows->truth->expected;
    struct row_growth *growth = &rows->growth;
    struct row_table answer = {0};
    enum read_result result = ask_of_half(rows, doubles, &answer, error);
    int64_t gone = 0;
    bool changes_rows = false;
    for (uint32_t key = 0; result == READ_OK && key < GREATER(answer.firsts.count, expected->firsts.count);
         key++) {
        gone += row_table_first(&answer, key) == NULL ? row_table_count(expected, key) : 0;
        changes_rows = changes_rows || !has_only_copies(&answer, expected, key, doubles);
        growth->removes_rows |=
            row_table_first(&answer, key) != NULL && row_table_first(expected, key) == NULL;
    }
    growth->kind = changes_rows             ? GROWTH_CHANGES_ROWS
                   : gone >= ADDED_ROWS_MIN ? GROWTH_ONLY_ADDS
                                            : GROWTH_UNKNOWN;
    if (changes_rows && !doubles) {
        find_counter(rows, &answer);
    }
    row_table_release(&answer);
    return result;
}

/* A group of one event vanishes with that, as a map's row does. But an event that counts twice gives its rows
 * twice under a map or an inner join, and never in a group. */
bool row_probe_growth(struct row_comparison *rows, struct error *error)
{
    if (rows->growth.kind != GROWTH_NOT_ASKED) {
        return true;
    }
    if (may_be_corrected(rows)) {
        rows->growth = (struct row_growth){GROWTH_CHANGES_ROWS, .removes_rows = true};
        return true;
    }
    enum read_result result = probe_half(rows, false, error);
    if (result == READ_OK && rows->growth.kind != GROWTH_CHANGES_ROWS) {
        result = probe_half(rows, true, error);
    }
    return result != READ_FAILED;
}

bool row_probe_surplus(const struct row_comparison *rows, uint32_t key, bool *has_surplus)
{
    struct decimal expected;
    struct decimal published;
    bool is_known = rows->growth.has_counter &&
                    read_number(&rows->truth->expected, key, rows->growth.counter, &expected) &&
                    read_number(&rows->published, key, rows->growth.counter, &published);
    *has_surplus = is_known && decimal_compare(published, expected) > 0;
    return is_known;
}

bool row_probe_later_start(struct row_comparison *rows, struct start_effect *effect, struct error *error)
{
    const struct arrivals *arrivals = rows->arrivals;
    struct interner partitions = {0};
    LIST(int64_t) left = {0}; /* of each partition's events, less START_SHARE for each that is taken */
    struct question question = {QUESTION_ROWS};
    *effect = (struct start_effect){false, TIME_NONE};
    for (int64_t i = 0; i < 2 * arrivals->count; i++) {
        const struct arrived_event *arrival = &arrivals->items[i % arrivals->count];
        if (!arrival->counts || !arrival_is_of(arrival, rows->truth->inputs_read)) {
            continue;
        }
        int64_t place = arrival_partition_key(arrival);
        uint32_t number = interner_add(&partitions, INTERNER_KEY(place));
        while (number >= left.count) {
            LIST_PUSH(left, 0);
        }
        if (i < arrivals->count) {
            left.items[number]++;
        } else if (left.items[number] > 0) {
            left.items[number] -= START_SHARE;
            LIST_PUSH(question.changes, (struct event_change){i - arrivals->count, -1});
            effect->until_ms = GREATER(effect->until_ms, arrival->time_ms);
        }
    }
    interner_free(&partitions);
    free(left.items);
    struct row_table later = {0};
    enum read_result result = truth_ask(rows->truth, &question, true, &later, error);
    effect->only_removes = result == READ_OK;
    int64_t rows_before = 0;
    for (uint32_t key = 0;
         result == READ_OK && key < GREATER(later.firsts.count, rows->truth->expected.firsts.count); key++) {
        const struct table_row *row = row_table_first(&later, key);
        if (!row_table_agrees(&later, &rows->truth->expected, key, false)) {
            effect->only_removes &=
                row == NULL || row_table_agrees(&later, &rows->truth->expected, key, true);
            row = row != NULL ? row : row_table_first(&rows->truth->expected, key);
            effect->until_ms =
                GREATER(effect->until_ms, row->time_ms != TIME_NONE ? row->time_ms : INT64_MAX);
        }
    }
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        rows_before += row_table_first(&rows->truth->expected, key) == NULL ? 0
                       : rows->times[key] <= effect->until_ms               ? 1
                                                                            : -1;
    }
    effect->until_ms = result != READ_OK || rows_before > 0 || effect->until_ms == INT64_MAX
                           ? INT64_MAX
                           : effect->until_ms + rows->comparison->metric->lateness.allowed_ms;
    row_table_release(&later);
    free(question.changes.items);
    /* The first events may happen to be whole groups. */
    bool ok = result != READ_FAILED;
    if (ok && effect->only_removes && !may_be_corrected(rows)) {
        ok = row_probe_growth(rows, error);
        effect->only_removes = rows->growth.kind != GROWTH_CHANGES_ROWS;
    }
    return ok;
}
