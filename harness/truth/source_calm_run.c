/* The pipeline itself as the truth: a fresh run of it over the accepted events, in time order and with no
 * fault. The workflow runs it, through the setup's calm_runner. */
#include "truth/source.h"
#include "wire/record_list.h"

struct timed_record {
    int64_t time_ms;
    int64_t ordinal;
    struct record record;
};

struct calm_events {
    const struct arrivals *arrivals;
    const struct question *question;
    LIST(struct timed_record) records;
    int64_t next;
    struct arena arena;
};

static bool add_record(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct calm_events *events = context;
    struct timed_record timed = {.ordinal = events->next++, .record = *record};
    const struct arrived_event *arrival = &events->arrivals->items[timed.ordinal];
    int copies = arrival->counts + event_changes_sign(&events->question->changes, timed.ordinal);
    timed.time_ms = arrival->time_ms;
    timed.record.marks &= MARK_CLOSING;
    timed.record.faults = 0;
    timed.record.key = arena_span(&events->arena, record->key);
    timed.record.value = arena_span(&events->arena, record->value);
    timed.record.headers = arena_span(&events->arena, record->headers);
    for (; copies > 0; copies--) {
        LIST_PUSH(events->records, timed);
    }
    return true;
}

static int by_time(const void *left, const void *right)
{
    const struct timed_record *a = left;
    const struct timed_record *b = right;
    int order = ORDER(a->record.marks, b->record.marks);
    order = order != 0 || a->record.marks != 0 ? order : ORDER(a->time_ms, b->time_ms);
    return order != 0 ? order : ORDER(a->ordinal, b->ordinal);
}

static bool answer_calm_run(struct source_state *state, const struct question *question,
                            struct record_sink rows, struct error *error)
{
    const struct calm_runner *runner = &state->setup->calm_runner;
    const struct metric *metric = &state->setup->contract->metrics[state->metric];
    struct calm_events events = {state->arrivals, question};
    struct record_list sorted = {0};
    struct record_sink sink = record_list_sink(&sorted);
    bool ok = state->arrivals->source.read(state->arrivals->source.context,
                                           (struct record_sink){add_record, &events}, error);
    LIST_SORT(events.records, by_time);
    for (size_t i = 0; ok && i < events.records.count; i++) {
        ok = sink.take(sink.context, &events.records.items[i].record, error);
    }
    ok = ok && runner->run(runner->context, &sorted, question->kind == QUESTION_ROWS_AGAIN, state->metric,
                           &rows, error);
    buffer_free(&sorted.packed);
    free(events.records.items);
    arena_free(&events.arena);
    return ok || query_locate(metric->query, metric->name, 0, error);
}

/* Each question is a whole drill. */
const struct truth_source source_calm_run = {.answer = answer_calm_run, .questions_max = 3};
