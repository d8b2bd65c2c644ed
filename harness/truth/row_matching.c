#include "truth/row_matching.h"

#include "base/pack.h"

enum {
    STEPS_FREE = 1000000,
    STEPS_PER_ROW = 64
};

#define NO_ROW SIZE_MAX

struct expected_row {
    size_t partner;
    size_t reached_by;   /* the published row that would take it */
    size_t reached_from; /* the expected row that that one would give up, or NO_ROW */
    size_t search;       /* the last that reached it */
};

struct matching {
    const struct columns *columns;
    struct sorted_rows expected, published;
    struct expected_row *rows;
    LIST(size_t) queue;
    size_t search;
    int64_t steps_left;
};

static struct span first_column(struct span values)
{
    struct unpacker in = unpacker_of(values);
    (void)unpack_span(&in);
    return span_between(values.data, in.at);
}

/* Queues the expected rows that a published one agrees with, and returns one that is free, or NO_ROW. Those
 * whose first column agrees lie in one run, so the search spreads from the row's own place to that run's
 * ends. */
static size_t reach(struct matching *matching, size_t published, size_t from)
{
    struct span given = matching->published.items[published];
    size_t middle = published * matching->expected.count / matching->published.count;
    bool is_open[] = {true, true};
    bool has_found_run = false;
    for (size_t turn = 0; (is_open[0] || is_open[1]) && matching->steps_left-- > 0; turn++) {
        size_t side = turn % 2;
        size_t at = side == 0 ? middle + turn / 2 : middle - 1 - turn / 2;
        is_open[side] &= at < matching->expected.count;
        if (!is_open[side]) {
            continue;
        }
        struct span wanted = matching->expected.items[at];
        struct expected_row *row = &matching->rows[at];
        bool is_near = columns_agree(matching->columns, first_column(wanted), first_column(given));
        is_open[side] = is_near || !has_found_run;
        /* A run that begins away from the middle has nothing on the other side. */
        is_open[1 - side] &= !is_near || has_found_run || turn == 0;
        has_found_run |= is_near;
        if (is_near && row->search != matching->search && columns_agree(matching->columns, wanted, given)) {
            *row = (struct expected_row){row->partner, published, from, matching->search};
            if (row->partner == NO_ROW) {
                return at;
            }
            LIST_PUSH(matching->queue, at);
        }
    }
    return NO_ROW;
}

static bool find_partner(struct matching *matching, size_t published)
{
    matching->search++;
    matching->queue.count = 0;
    size_t found = reach(matching, published, NO_ROW);
    for (size_t i = 0; found == NO_ROW && i < matching->queue.count; i++) {
        size_t taken = matching->queue.items[i];
        found = reach(matching, matching->rows[taken].partner, taken);
    }
    for (size_t at = found; at != NO_ROW; at = matching->rows[at].reached_from) {
        matching->rows[at].partner = matching->rows[at].reached_by;
    }
    return found != NO_ROW;
}

bool rows_can_be_matched(const struct columns *columns, struct sorted_rows expected,
                         struct sorted_rows published, bool may_repeat)
{
    if (published.count < expected.count || (published.count > expected.count && !may_repeat)) {
        return false;
    }
    struct matching matching = {columns, expected, published,
                                memory_new(expected.count, sizeof *matching.rows),
                                .steps_left = STEPS_FREE + STEPS_PER_ROW * (int64_t)published.count};
    for (size_t i = 0; i < expected.count; i++) {
        matching.rows[i].partner = NO_ROW;
    }
    /* A row that has a partner keeps one, so first copies go first. */
    size_t matched = 0;
    bool ok = true;
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; ok && i < published.count; i++) {
            bool is_copy = i > 0 && span_equal(published.items[i - 1], published.items[i]);
            if (is_copy == (round == 1)) {
                bool is_found = matched < expected.count && find_partner(&matching, i);
                matched += is_found;
                ok = is_found || (is_copy && may_repeat);
            }
        }
    }
    free(matching.rows);
    free(matching.queue.items);
    return ok && matched == expected.count;
}
