#include "base/sorter.h"

enum {
    RUNS_PER_MERGE = 16
};

struct sorter_run {
    struct spool spool;
    int level; /* how many merges its rows have been through */
    struct spool_reader reader;
    struct sorted_row row; /* the next; its key is null at the end */
};

struct sorter {
    struct spill *spill;
    struct buffer gathered; /* packed rows, in the order added */
    size_t gathered_count;
    LIST(struct sorter_run) runs; /* the oldest first */
    bool is_reading;
    struct sorter_run *taken; /* whose row was given last */
};

struct sorter *sorter_new(struct spill *spill)
{
    struct sorter *sorter = memory_new(1, sizeof *sorter);
    sorter->spill = spill;
    return sorter;
}

static void drop_runs(struct sorter *sorter, size_t first)
{
    while (sorter->runs.count > first) {
        struct sorter_run *run = &sorter->runs.items[--sorter->runs.count];
        spool_reader_close(&run->reader);
        spool_clear(&run->spool);
    }
}

void sorter_free(struct sorter *sorter)
{
    if (sorter != NULL) {
        drop_runs(sorter, 0);
        free(sorter->runs.items);
        buffer_free(&sorter->gathered);
        free(sorter);
    }
}

static void pack_row(struct buffer *out, struct sorted_row row)
{
    pack_span(out, row.key);
    pack_span(out, row.value);
}

static struct sorted_row unpack_row(struct unpacker *in)
{
    struct span key = unpack_span(in);
    return (struct sorted_row){key, unpack_span(in)};
}

static void advance(struct sorter *sorter, struct sorter_run *run)
{
    run->row =
        spill_next_row(sorter->spill, &run->reader) ? unpack_row(&run->reader.in) : (struct sorted_row){0};
}

static void begin_merge(struct sorter *sorter, size_t first)
{
    for (size_t i = first; i < sorter->runs.count; i++) {
        sorter->runs.items[i].reader.spool = &sorter->runs.items[i].spool;
        advance(sorter, &sorter->runs.items[i]);
    }
    sorter->taken = NULL;
}

static bool next_merged(struct sorter *sorter, size_t first, struct sorted_row *row)
{
    if (sorter->taken != NULL) {
        advance(sorter, sorter->taken);
    }
    struct sorter_run *least = NULL;
    for (size_t i = first; i < sorter->runs.count; i++) {
        struct sorter_run *run = &sorter->runs.items[i];
        if (run->row.key.data != NULL && (least == NULL || span_compare(run->row.key, least->row.key) < 0)) {
            least = run;
        }
    }
    sorter->taken = least;
    *row = least != NULL ? least->row : (struct sorted_row){0};
    return least != NULL;
}

static void merge_newest(struct sorter *sorter)
{
    size_t first = sorter->runs.count - RUNS_PER_MERGE;
    struct sorter_run merged = {{&sorter->spill->pool}, sorter->runs.items[first].level + 1};
    begin_merge(sorter, first);
    for (struct sorted_row row; next_merged(sorter, first, &row);) {
        pack_row(&merged.spool.open, row);
        spill_end_row(sorter->spill, &merged.spool);
    }
    drop_runs(sorter, first);
    LIST_PUSH(sorter->runs, merged);
}

/* Of rows in one buffer, the one that was added first lies first. */
static int by_key(const void *left, const void *right)
{
    const struct sorted_row *a = left;
    const struct sorted_row *b = right;
    int order = span_compare(a->key, b->key);
    return order != 0 ? order : ORDER(a->key.data, b->key.data);
}

static void write_run(struct sorter *sorter)
{
    struct sorter_run run = {{&sorter->spill->pool}};
    struct sorted_row *rows = memory_new(sorter->gathered_count, sizeof *rows);
    struct unpacker in = unpacker_of(buffer_span(&sorter->gathered));
    for (size_t i = 0; i < sorter->gathered_count; i++) {
        rows[i] = unpack_row(&in);
    }
    memory_sort(rows, sorter->gathered_count, sizeof *rows, by_key);
    for (size_t i = 0; i < sorter->gathered_count; i++) {
        pack_row(&run.spool.open, rows[i]);
        spill_end_row(sorter->spill, &run.spool);
    }
    free(rows);
    sorter->gathered.length = sorter->gathered_count = 0;
    LIST_PUSH(sorter->runs, run);
    while (sorter->runs.count >= RUNS_PER_MERGE &&
           sorter->runs.items[sorter->runs.count - RUNS_PER_MERGE].level ==
               sorter->runs.items[sorter->runs.count - 1].level) {
        merge_newest(sorter);
    }
}

void sorter_add(struct sorter *sorter, struct span key, struct span value)
{
    pack_row(&sorter->gathered, (struct sorted_row){key.data != NULL ? key : span_of(""), value});
    sorter->gathered_count++;
    if (sorter->gathered.length + sorter->gathered_count * sizeof(struct sorted_row) >
        sorter->spill->pool.budget_bytes) {
        write_run(sorter);
    }
}

bool sorter_next(struct sorter *sorter, struct sorted_row *row)
{
    if (!sorter->is_reading) {
        write_run(sorter);
        buffer_free(&sorter->gathered);
        begin_merge(sorter, 0);
        sorter->is_reading = true;
    }
    return next_merged(sorter, 0, row);
}

void sorter_pair(struct sorter *left, struct sorter *right, sorter_pair_visitor *visit, void *context)
{
    struct sorted_row a;
    struct sorted_row b;
    bool has_a = sorter_next(left, &a);
    bool has_b = sorter_next(right, &b);
    while (has_a || has_b) {
        int order = has_a && has_b ? span_compare(a.key, b.key) : has_a ? -1 : 1;
        visit(context, order <= 0 ? &a : NULL, order >= 0 ? &b : NULL);
        has_a = order <= 0 ? sorter_next(left, &a) : has_a;
        has_b = order >= 0 ? sorter_next(right, &b) : has_b;
    }
}

void sorter_key_add_unsigned(struct buffer *key, uint64_t number)
{
    uint64_t bytes = htobe64(number);
    buffer_add(key, (struct span){(const char *)&bytes, sizeof bytes});
}

uint64_t sorter_key_take_unsigned(struct span *key)
{
    uint64_t bytes = 0;
    memcpy(&bytes, key->data, sizeof bytes);
    *key = span_after(*key, sizeof bytes);
    return be64toh(bytes);
}

/* A byte for the sign, one for the place of the first digit, and then the digits, padded to the most that
 * there can be. */
void sorter_key_add_decimal_descending(struct buffer *key, struct decimal number)
{
    uint128 digits = 0;
    int place = 0;
    if (!decimal_is_null(number) && number.units != 0) {
        uint128 least = 1;
        for (int i = 1; i < DECIMAL_DIGITS_MAX; i++) {
            least *= 10;
        }
        place = INT8_MAX - number.scale;
        for (digits = (uint128)decimal_abs(number).units; digits < least; digits *= 10) {
            place--;
        }
    }
    bool is_positive = number.units > 0;
    digits = is_positive ? ~digits : digits;
    buffer_add_char(key, (char)(decimal_is_null(number) ? 3 : 1 - ORDER(number.units, 0)));
    buffer_add_char(key, (char)(is_positive ? INT8_MAX - place : place));
    if (digits != 0) {
        sorter_key_add_unsigned(key, (uint64_t)(digits >> 64));
        sorter_key_add_unsigned(key, (uint64_t)digits);
    }
}
