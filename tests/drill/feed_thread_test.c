#include "drill/feed_thread.h"

#include <stdio.h>

#include "support/rows.h"

enum {
    NEVER = -1,
    MANY = 20000 /* more than the ring holds */
};

/* The feed's second fault has one hit for every three steps made, and one more once all are. */
static const struct row {
    const char *name;
    int64_t steps;
    int64_t feed_fails_at, sink_fails_at;
    int64_t taken, hits;
    const char *message;
} rows[] = {
    {"no steps", 0, NEVER, NEVER, 0, 1},
    {"a few steps", 7, NEVER, NEVER, 7, 3},
    {"many steps", MANY, NEVER, NEVER, MANY, 6667},
    {"the feed fails after the steps that it made", MANY, 9000, NEVER, 9000, 3000, "the feed"},
    {"no hit counts that the sink did not reach", MANY, NEVER, 29, 30, 10, "the sink"},
    {"the sink's failure is first, though the feed's was sooner", 100, 50, 29, 30, 10, "the sink"},
};

struct trial {
    const struct row *row;
    int64_t hits; /* the feed's */
    struct feed threaded;
    int64_t taken, wrong;
};

/* A tombstone, an empty value or the step's number; the text is used again for the next step. */
static struct step make_step(int64_t number, char text[static 32])
{
    (void)snprintf(text, 32, "%lld", (long long)number);
    struct span spans[] = {{0}, {text, 0}, span_of(text)};
    return (struct step){.argument = number,
                         .record = {.key = spans[number % 3],
                                    .headers = spans[(number + 1) % 3],
                                    .value = spans[(number + 2) % 3]},
                         .due_ms = -number,
                         .text = number % 2 == 0 ? text : NULL};
}

static bool run_feed(void *context, struct step_sink sink, struct error *error)
{
    struct trial *trial = context;
    for (int64_t i = 0; i < trial->row->steps; i++) {
        if (i == trial->row->feed_fails_at || sink.partition_counts[1] != 5) {
            return error_set(error, "the feed");
        }
        char text[32];
        struct step step = make_step(i, text);
        trial->hits = (i + 1) / 3;
        if (!sink.take(sink.context, &step, error)) {
            return false;
        }
    }
    trial->hits++;
    return true;
}

static struct fault_fact read_fault(void *context, size_t index)
{
    return (struct fault_fact){"kind", .hits = index == 1 ? ((struct trial *)context)->hits : 0};
}

static bool is_same(struct span a, struct span b)
{
    return a.data == NULL || b.data == NULL ? a.data == b.data : span_equal(a, b);
}

static bool take(void *context, const struct step *step, struct error *error)
{
    struct trial *trial = context;
    char text[32];
    struct step expected = make_step(trial->taken++, text);
    trial->wrong += step->argument != expected.argument || step->due_ms != expected.due_ms ||
                    !is_same(step->record.key, expected.record.key) ||
                    !is_same(step->record.headers, expected.record.headers) ||
                    !is_same(step->record.value, expected.record.value) ||
                    !is_same(span_of(step->text), span_of(expected.text)) ||
                    trial->threaded.fault(trial->threaded.context, 1).hits != trial->taken / 3;
    return expected.argument != trial->row->sink_fails_at || error_set(error, "the sink");
}

static void check_row(void **state)
{
    const struct row *row = *state;
    struct trial trial = {row};
    struct error error = {0};
    struct feed_thread *thread = feed_thread_new(&(struct feed){&trial, run_feed, read_fault, 2});
    struct feed feed = trial.threaded = feed_thread_feed(thread);
    assert_string_equal(feed.fault(feed.context, 0).kind, "kind");
    bool ok = feed.run(feed.context, (struct step_sink){take, &trial, {1, 5}}, &error);
    int64_t hits = feed.fault(feed.context, 1).hits;
    feed_thread_free(thread);
    assert_int_equal(ok, row->message == NULL);
    assert_string_equal(error.message, ok ? "" : row->message);
    assert_int_equal(trial.wrong, 0);
    assert_int_equal(trial.taken, row->taken);
    assert_int_equal(hits, row->hits);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
