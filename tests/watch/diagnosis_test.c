#include "watch/diagnosis.h"

#include "support/rows.h"

enum {
    SAMPLES = 7
};

/* One sample a second. The story has the first letter of the trouble after each. */
static const struct row {
    const char *name;
    int64_t ends[SAMPLES], committed[SAMPLES], lags_s[SAMPLES];
    const char *story;
} rows[] = {
    {"all is well", {10, 20, 30, 40, 50, 60, 70}, {8, 18, 28, 38, 48, 58, 68}, {0}, "nnnnnnn"},
    {"the source falls silent",
     {10, 10, 10, 10, 10, 60, 70},
     {10, 10, 10, 10, 10, 60, 70},
     {0, 1, 2, 3, 4},
     "nniiinn"},
    {"the consumer stands still",
     {10, 20, 30, 40, 50, 60, 70},
     {10, 10, 10, 10, 10, 60, 70},
     {0, 1, 2, 3, 4},
     "nnnssnn"},
    {"a stall is no silence, though the source stops too",
     {10, 20, 20, 20, 20, 20, 20},
     {10, 10, 10, 10, 10, 10, 10},
     {0, 1, 2, 3, 4, 5, 6},
     "nnnssss"},
    {"old events are taken at once",
     {10, 20, 30, 40, 50, 60, 70},
     {10, 20, 30, 40, 50, 60, 70},
     {0, 90, 90, 90, 90, 0},
     "nnnllnn"},
    {"the drill's traffic has ended",
     {10, 10, 10, 10, 10, 10, 10},
     {10, 10, 10, 10, 10, 10, 10},
     {3, 3, 3, 3, 3, 3, 3},
     "nnnnnnn"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct diagnosis diagnosis = {
        .patience_ms = 2000, .silence_ms = 2000, .idle_lag_ms = 2000, .behind_lag_ms = MINUTE_MS};
    struct sample sample = {0};
    char story[SAMPLES + 1] = {0};
    for (int i = 0; i < SAMPLES; i++) {
        sample_reset(&sample, (i + 1) * SECOND_MS, 1);
        struct partition_sample *partition = sample.partitions.items;
        partition->end_offset = row->ends[i];
        partition->lags[SIGNAL_CONSUMER_BACKLOG] = row->ends[i] - row->committed[i];
        partition->lags[SIGNAL_WATERMARK] = row->lags_s[i] * SECOND_MS;
        diagnosis_take(&diagnosis, &sample);
        story[i] = trouble_names[diagnosis_trouble(&diagnosis, 0)][0];
    }
    diagnosis_free(&diagnosis);
    free(sample.partitions.items);
    assert_string_equal(story, row->story);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
