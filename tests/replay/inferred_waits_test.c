#include "replay/inferred_waits.h"

#include "support/instant.h"
#include "support/rows.h"
#include "support/setup.h"

/* Partition 0 closes the window of 10:00, and then partition 1 brings an event for that window. */
static const struct row {
    const char *name;
    const char *pipeline;
    bool needs_sync;
} rows[] = {
    {"one watermark for all partitions", "watermark: {scope: max}", true},
    {"a watermark for each partition", "watermark: {scope: partition}", false},
    {"a watermark for each Kafka key", "watermark: {scope: key}", false},
    {"Quix re-keys by group", "engine: quix", true},
    {"ksqlDB re-keys by group", "engine: ksqldb", true},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct arena arena = {0};
    struct setup *setup = setup_from_texts(
        "traffic: {events: 3}", arena_printf(&arena, "{command: job, %s}", row->pipeline),
        "{contract: c, events: {time: at}, metrics: [{name: m, group_by: [store], measures: {n: count}, "
        "window: {size: 1h}, lateness: {allowed: 10m, policy: drop}}]}");
    struct inferred_waits *waits = inferred_waits_new(setup);
    inferred_waits_add(waits, 0, 1, instant_ms("2026-03-01 10:20"), TIME_NONE);
    inferred_waits_add(waits, 0, 0, instant_ms("2026-03-01 11:12"), TIME_NONE);
    inferred_waits_add(waits, 0, 1, instant_ms("2026-03-01 10:30"), TIME_NONE);

    size_t count = 0;
    int64_t holds = 0;
    const struct step_fact *steps = inferred_waits_steps(waits, &count, &holds);
    assert_int_equal(count, row->needs_sync);
    if (row->needs_sync) {
        assert_string_equal(steps[0].kind, "sync");
        assert_int_equal(steps[0].position, 2);
    }
    inferred_waits_free(waits);
    setup_free(setup);
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
