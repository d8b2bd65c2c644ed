/* Wall-clock service levels, on packets whose instants are written by hand. */
#include <stdio.h>

#include "base/file.h"
#include "judge/judgement.h"
#include "packet/writer.h"
#include "support/rows.h"
#include "support/setup.h"

enum {
    EPOCH_S = 1772323200
};

/* Windows of 10 s with 2 s of lateness, and times in seconds. A history is words:
 *
 *     e1,5,6   on partition 1, an event of time 5 arrives at 6
 *     r0,3,7   a row for the window that begins at 0, with a count of 3, is seen at 7
 *     w1,9,8   partition 1 has a watermark lag of 9 at 8
 *     f4,8     a fault lasts from 4 to 8
 *     b5       the drill itself fell 5 behind; `v`: it ran under virtual time */
static const struct example {
    const char *name;
    const char *sla; /* the last level is the one looked at */
    const char *history;
    enum verdict verdict;
    const char *observed;
} rows[] = {
    {"results are oldest just before a row", "freshness: 5s", "e0,0,0 r0,1,1 e0,4,4 r0,2,5 e0,6,6 r0,3,7",
     VERDICT_PASS, "5s"},
    {"one silent partition makes them stale", "freshness: 5s",
     "e1,0,0 e0,0,0 r0,2,0 e0,4,4 r0,3,4 e0,8,8 r0,4,8", VERDICT_FAIL, "8s"},
    {"quick rows for old events are not fresh", "freshness: 5s", "e0,0,60 r0,1,60 e0,1,61 r0,2,61",
     VERDICT_FAIL, "1m1s"},
    {"a pipeline that stops publishing goes stale", "freshness: 5s", "e0,0,0 r0,1,0 e0,3,3 e0,6,6 e0,9,9",
     VERDICT_FAIL, "9s"},
    {"rows from within a backlog are not fresh", "freshness: 5s",
     "e0,0,0 r0,1,0 w0,0,0 e0,4,4 r0,1,4 e0,8,8 r0,3,8 w0,8,8", VERDICT_FAIL, "7s"},
    {"the drill's own delay is not the pipeline's", "freshness: 5s", "b4 e0,0,0 r0,1,0 e0,8,8 r0,2,8",
     VERDICT_INCONCLUSIVE, "8s"},
    {"virtual time has no freshness", "freshness: 5s", "v e0,0,0 r0,1,0 e0,8,8 r0,2,8", VERDICT_NOT_OBSERVED},
    {"no row, and too soon to miss one", "freshness: 5s", "e0,0,0 e0,1,1", VERDICT_NOT_OBSERVED},
    {"two partitions stale at once count once", "freshness: 6s, availability: 75%",
     "e0,0,0 e1,0,0 r0,2,0 e0,8,8 e1,8,8 r0,4,8", VERDICT_PASS, "75%"},
    {"stale for too much of the time", "freshness: 4s, availability: 75%", "e0,0,0 r0,1,0 e0,8,8 r0,2,8",
     VERDICT_FAIL, "50%"},
    {"availability needs freshness", "availability: 75%", "e0,0,0 r0,1,0 e0,8,8 r0,2,8",
     VERDICT_NOT_OBSERVED},
    {"a correction in time, sent twice", "restatement: 3s", "e0,1,1 r0,1,1 e0,12,12 e0,2,20 r0,2,23 r0,2,40",
     VERDICT_PASS, "3s"},
    {"a row without the correction is none", "restatement: 3s",
     "e0,1,1 r0,1,1 e0,12,12 e0,2,20 r0,1,21 r0,2,24", VERDICT_FAIL, "4s"},
    {"a correction that never comes", "restatement: 3s", "e0,1,1 r0,1,1 e0,12,12 e0,2,20 w0,0,30",
     VERDICT_FAIL, "10s"},
    {"one that may yet come", "restatement: 1m", "e0,1,1 r0,1,1 e0,12,12 e0,2,20 w0,0,30",
     VERDICT_INCONCLUSIVE, "10s"},
    {"an event within the lateness corrects nothing", "restatement: 3s", "e0,11,11 e0,2,11 r0,1,20 e0,30,30",
     VERDICT_NOT_OBSERVED},
    {"the slowest partition sets the recovery", "recovery: 3s",
     "f4,8 w0,2,1 w1,0,1 w0,6,9 w1,5,9 w0,3,10 w1,3,10 w0,2,11 w1,1,11", VERDICT_PASS, "3s"},
    {"a slow recovery", "recovery: 3s", "f4,8 w0,0,1 w0,6,9 w0,0,12", VERDICT_FAIL, "4s"},
    {"a run that ends too soon to tell", "recovery: 3s", "f4,8 w0,0,1 w0,6,9", VERDICT_INCONCLUSIVE, "1s"},
};

static int64_t instant_ms(int64_t seconds)
{
    return (EPOCH_S + seconds) * SECOND_MS;
}

static void write_history(struct packet_writer *writer, const char *history)
{
    struct record_sink input = packet_add_stream(writer, STREAM_INPUT, "events");
    struct record_sink results = packet_add_stream(writer, STREAM_RESULTS "m", "rows");
    struct error error;
    packet_set_text(writer, META_CLUSTER, "local");
    if (history[0] != 'v') {
        packet_set_integer(writer, META_CLOCK_OFFSET, 0);
    }
    int64_t offset = 0;
    for (struct span rest = span_of(history); rest.length > 0; offset++) {
        struct span word = span_split(&rest, ' ');
        char kind = word.data[0];
        int64_t n[3] = {0};
        word = span_after(word, 1);
        for (size_t i = 0; i < COUNT_OF(n) && word.length > 0; i++) {
            assert_true(span_to_integer(span_split(&word, ','), &n[i]));
        }
        char value[100];
        struct record record = {
            .offset = offset, .timestamp_ms = instant_ms(n[2]), .seen_ms = instant_ms(n[2])};
        if (kind == 'e') {
            (void)snprintf(value, sizeof value, "{\"at\":%lld}", (long long)instant_ms(n[1]));
            record.partition = (int32_t)n[0];
            record.value = span_of(value);
            assert_ok(input.take(input.context, &record, &error), &error);
        } else if (kind == 'r') {
            (void)snprintf(value, sizeof value, "{\"window_start\":%lld,\"n\":%lld}",
                           (long long)instant_ms(n[0]), (long long)n[1]);
            record.value = span_of(value);
            assert_ok(results.take(results.context, &record, &error), &error);
        } else if (kind == 'w') {
            packet_add_lag(writer, &(struct lag_fact){instant_ms(n[2]), "watermark", n[0], n[1] * SECOND_MS});
        } else if (kind == 'f') {
            packet_set_fault(
                writer, 0, &(struct fault_fact){"command", -1, 1, NULL, instant_ms(n[0]), instant_ms(n[1])});
        } else if (kind == 'b') {
            packet_set_integer(writer, META_BEHIND, n[0] * SECOND_MS);
        }
    }
    assert_ok(packet_writer_finish(writer, &error), &error);
}

static void check_row(void **state)
{
    const struct example *row = *state;
    struct arena arena = {0};
    struct error error;
    const char *folder = NULL;
    assert_ok(file_make_scratch(&folder, &arena, &error), &error);
    const char *path = file_join(&arena, folder, "packet.db");
    struct setup *setup =
        setup_from_texts(NULL, "drain: {settle: 1s}",
                         arena_printf(&arena,
                                      "events: {time: {field: at, format: epoch_ms}}\n"
                                      "metrics: [{name: m, window: {size: 10s}, measures: {n: count}, "
                                      "lateness: {allowed: 2s, policy: restate}, sla: {%s}}]",
                                      row->sla));
    struct packet_writer *writer = NULL;
    struct packet *packet = NULL;
    struct judgement *judgement = NULL;
    assert_ok(packet_writer_new(&writer, path, "run", "test", setup, &error), &error);
    write_history(writer, row->history);
    packet_writer_free(writer);
    assert_ok(packet_open(&packet, path, &error) && judgement_new(&judgement, packet, setup, NULL, &error),
              &error);
    file_remove_tree(folder);
    const struct sla_result *result = &judgement->health.slas.items[judgement->health.slas.count - 1];
    assert_string_equal(result->observed_text != NULL ? result->observed_text : "",
                        row->observed != NULL ? row->observed : "");
    assert_string_equal(verdict_names[result->verdict], verdict_names[row->verdict]);
    assert_true(row->verdict != VERDICT_FAIL || judgement->overall.verdict == VERDICT_FAIL);
    judgement_free(judgement);
    packet_close(packet);
    setup_free(setup);
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
