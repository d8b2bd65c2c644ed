#include "reference/idleness.h"
#include "support/rows.h"

/* Partition 1 gives one record at time 0. Partition 0 then gives one after each gap. */
static const struct row {
    const char *name;
    int64_t timeout_ms;
    int64_t gap_ms;
    int gaps;
    bool at_end;
    bool idle;
} rows[] = {
    {"silent for the timeout while another is busy", 500, 50, 10, true, true},
    {"silent for less", 500, 50, 9, true, false},
    {"with records still to read", 500, 50, 100, false, false},
    {"after a stall of the whole input", 500, 60000, 1, true, false},
    {"beside a partition that gives records seldom", 500, 60000, 3, true, true},
    {"with no timeout", 0, 50, 100, true, false},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct idleness idleness;
    idleness_init(&idleness, 2, row->timeout_ms);
    idleness_hear(&idleness, 1, 0);
    if (row->at_end) {
        idleness_reach_end(&idleness, 1);
    }
    for (int i = 1; i <= row->gaps; i++) {
        idleness_hear(&idleness, 0, i * row->gap_ms);
        idleness_reach_end(&idleness, 0);
    }
    assert_int_equal(idleness_has_timed_out(&idleness, 1), row->idle);
    assert_false(idleness_has_timed_out(&idleness, 0));
    idleness_free(&idleness);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
