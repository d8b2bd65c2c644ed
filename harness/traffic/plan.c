#include "traffic/plan.h"

#include "base/random.h"
#include "traffic/bursts.h"
#include "traffic/closing.h"
#include "traffic/join_probes.h"
#include "traffic/lateness_probes.h"
#include "traffic/script.h"

const char *const step_kind_names[] = {"send",         "sync",      "wait",    "fault_begin", "fault_end",
                                       "kill",         "stop",      "restart", "inject",      "heal",
                                       "send_aborted", "edge_case", NULL};

const char *const crash_kind_names[] = {"kill", "stop", NULL};

struct plan {
    struct plan_state state;
    struct chain chain;
    struct stragglers stragglers;
    struct join_probes join_probes;
    struct given_events given;
    bool is_given;
};

static bool read_given(struct plan *plan, struct error *error)
{
    struct plan_state *state = &plan->state;
    struct given_events *given = &plan->given;
    const struct traffic *traffic = state->traffic;
    if (!(traffic->script != NULL ? script_read(given, traffic->script, error)
                                  : given_events_read_files(given, error))) {
        return false;
    }
    plan_state_want_partitions(state, given->partition_counts);
    if (given->has_times && !traffic->start_given) {
        state->start_ms = given->first_ms;
    }
    state->end_ms = given->has_times ? GREATER(given->latest_ms, state->start_ms) : state->start_ms;
    return true;
}

/* Given counts of partitions, it reads no file of events, and cannot be run. */
static bool open_plan(struct plan **out, const struct setup *setup, int64_t now_ms,
                      const int32_t *partition_counts, struct error *error)
{
    const struct traffic *traffic = &setup->scenario->traffic;
    struct plan *plan = memory_new(1, sizeof *plan);
    struct plan_state *state = &plan->state;
    bool ok = plan_state_open(state, setup, traffic->partitions, error);
    if (ok && partition_counts != NULL) {
        plan_state_want_partitions(state, partition_counts);
    }
    plan->join_probes.random = random_seeded((uint64_t)setup->scenario->seed, SEED_STREAM_JOIN_PROBES);
    state->start_ms = traffic->start_ms == START_NOW ? now_ms : traffic->start_ms;
    state->end_ms = state->start_ms + traffic->span_ms;
    plan->given = (struct given_events){.plan = state, .steps.pool = &state->pool};
    plan->is_given = traffic_is_given(traffic);
    if (!ok ||
        (plan->is_given && (partition_counts == NULL || traffic->script != NULL) &&
         !read_given(plan, error)) ||
        !chain_read(&plan->chain, state, error)) {
        plan_free(plan);
        return false;
    }
    for (size_t i = 0; i < FAULTS_MAX; i++) {
        if (plan->given.begins[i] != NULL && !chain_place(&plan->chain, i, plan->given.begins[i], error)) {
            plan_free(plan);
            return false;
        }
    }
    state->clock_ms = state->start_ms;
    stragglers_choose(&plan->stragglers, &plan->chain);
    *out = plan;
    return true;
}

bool plan_new(struct plan **out, const struct setup *setup, int64_t now_ms, struct error *error)
{
    return open_plan(out, setup, now_ms, NULL, error);
}

void plan_free(struct plan *plan)
{
    if (plan != NULL) {
        free(plan->stragglers.rounds.items);
        join_probes_free(&plan->join_probes);
        chain_free(&plan->chain);
        given_events_free(&plan->given);
        plan_state_free(&plan->state);
        free(plan);
    }
}

static bool advance(struct plan *plan, int64_t time_ms, struct error *error)
{
    for (;;) {
        int64_t probe_ms = join_probes_next_ms(&plan->join_probes);
        if (!stragglers_send(&plan->stragglers, &plan->chain, LESSER(probe_ms, time_ms), error) ||
            !chain_advance(&plan->chain, LESSER(probe_ms, time_ms), error)) {
            return false;
        }
        if (probe_ms > time_ms) {
            return true;
        }
        if (!join_probes_send_next(&plan->join_probes, &plan->chain, error)) {
            return false;
        }
    }
}

static bool send_generated(struct plan *plan, struct error *error)
{
    struct plan_state *state = &plan->state;
    const struct traffic *traffic = state->traffic;
    struct random random = random_seeded((uint64_t)state->setup->scenario->seed, SEED_STREAM_DISORDER);
    int64_t earliest_ms = time_round_up(state->precision, state->start_ms);
    struct bursts bursts = bursts_of(state);
    for (int64_t i = 0; i < traffic->events; i++) {
        int64_t due_ms =
            bursts_place(&bursts, &plan->chain,
                         state->start_ms + (int64_t)((int128)traffic->span_ms * i / traffic->events));
        /* Rounding a time down to the format's resolution must not add to its disorder. */
        int64_t behind_ms = (int64_t)random_below(&random, (uint64_t)traffic->disorder_ms + 1) /
                            state->precision.step_ms * state->precision.step_ms;
        struct event_request request = {GREATER(due_ms - behind_ms, earliest_ms), PARTITION_NONE,
                                        .metric = METRIC_ANY};
        struct step send;
        uint64_t metrics = 0;
        if (!advance(plan, due_ms, error) ||
            !generator_make(plan_state_choose_input(state)->generator, &request, &send, &metrics, error) ||
            !join_probes_send_partner(&plan->join_probes, &plan->chain, &send, error)) {
            return false;
        }
    }
    return true;
}

static bool take_given(struct plan *plan, struct step *step, struct error *error)
{
    if (step->kind == STEP_FAULT_BEGIN || step->kind == STEP_FAULT_END) {
        return chain_cross(&plan->chain, (size_t)step->argument, error);
    }
    if (step->kind != STEP_SEND) {
        return plan_state_act(&plan->state, step->kind, step->argument, error);
    }
    return advance(plan, GREATER(step->event_time_ms, plan->state.clock_ms), error) &&
           (step->record.partition != PARTITION_NONE ||
            placement_place(&plan_state_input(&plan->state, step)->placement, &step->record, error)) &&
           chain_send(&plan->chain, step, error);
}

static bool send_given(struct plan *plan, struct error *error)
{
    struct spool_reader reader = {.spool = &plan->given.steps};
    enum read_result result = READ_OK;
    while (result == READ_OK && (result = spool_next_row(&reader, error)) == READ_OK) {
        struct step step = step_unpack(&reader.in);
        bool ok = take_given(plan, &step, error);
        result = ok ? READ_OK : READ_FAILED;
    }
    spool_reader_close(&reader);
    return result == READ_END;
}

/* A few fixed keys may leave a partition empty, and a fault there would hit nothing or misplace a key. */
static void move_faults_to_keys(struct plan *plan)
{
    struct plan_state *state = &plan->state;
    for (size_t i = 0; i < plan->chain.count; i++) {
        struct fault *fault = plan->chain.faults[i];
        int32_t named = (int32_t)fault->partition;
        fault->partition =
            named != PARTITION_NONE ? input_plan_next_with_keys(fault_first_input(fault), named) : named;
        if (fault->partition >= plan_state_count_partitions(state, fault->from) && fault->from == NULL &&
            state->contract->input_count > 1) {
            fault->partition = named; /* which some other input lacks */
        }
        if (fault->partition != named) {
            fault->note = arena_printf(&state->arena, "no key lands on partition %d, so it took partition %d",
                                       named, (int)fault->partition);
        }
    }
}

bool plan_run(struct plan *plan, struct step_sink sink, struct error *error)
{
    struct plan_state *state = &plan->state;
    if (!plan_state_begin(state, sink, error)) {
        return false;
    }
    if (!plan->is_given) {
        move_faults_to_keys(plan);
    }
    /* A fault may follow the last given event, as long as it is within the span. */
    int64_t last_ms = GREATER(state->end_ms, state->start_ms + state->traffic->span_ms);
    return (plan->is_given ? send_given(plan, error) : send_generated(plan, error)) &&
           advance(plan, last_ms, error) &&
           stragglers_send(&plan->stragglers, &plan->chain, INT64_MAX, error) &&
           chain_finish(&plan->chain, error) && (!state->traffic->closing || closing_send(state, error));
}

int32_t plan_partition_count(const struct plan *plan, size_t input)
{
    return plan->state.inputs[input].wanted_count;
}

int64_t plan_expected_sends(const struct plan *plan)
{
    return plan->is_given ? plan->given.sends : plan->state.traffic->events;
}

size_t plan_fault_count(const struct plan *plan)
{
    return plan->chain.count;
}

struct fault_fact plan_fault(const struct plan *plan, size_t index)
{
    const struct fault *fault = plan->chain.faults[index];
    return (struct fault_fact){fault->kind->name,
                               fault->partition,
                               fault->hits,
                               fault->note,
                               .pauses = fault->kind->pauses,
                               .input = (int64_t)fault_first_input(fault)->input->index};
}

const struct fault *plan_fault_at(const struct plan *plan, size_t index)
{
    return plan->chain.faults[index];
}

bool plan_fault_is_irreversible(const struct plan *plan, size_t index)
{
    return plan->chain.faults[index]->irreversible;
}

bool plan_read_faults(struct plan **out, const struct setup *setup, const int32_t *partition_counts,
                      struct error *error)
{
    if (setup->scenario == NULL || setup->scenario->faults == NULL) {
        *out = memory_new(1, sizeof **out);
        return true;
    }
    return open_plan(out, setup, 0, partition_counts, error);
}

bool plan_write_faults(const struct setup *setup, const int32_t *partition_counts, struct arena *arena,
                       const char **texts, struct error *error)
{
    struct plan *plan = NULL;
    if (!plan_read_faults(&plan, setup, partition_counts, error)) {
        return false;
    }
    struct buffer text = {0};
    for (size_t i = 0; i < plan->chain.count; i++) {
        text.length = 0;
        node_write(&text, plan->chain.faults[i]->item);
        texts[i] = arena_text(arena, buffer_span(&text));
    }
    buffer_free(&text);
    plan_free(plan);
    return true;
}
