#include "replay/inferred_waits.h"

#include "drill/window_close.h"
#include "traffic/plan.h"

enum {
    HOLD_SLICES = 10,
    /* A pipeline may wait less than the contract says, so the allowed lateness is crossed in steps. */
    SYNCS_WITHIN_LATENESS = 8
};

/* Other partitions' records, from position `from` up to `to`. */
struct silence {
    int64_t from, to;
    int64_t length_ms;
    int64_t watermark_ms; /* the greatest event time at its end */
};

struct partition_arrivals {
    int64_t next_position; /* past its last record */
    int64_t arrival_ms;
    int64_t greatest_ms;
    struct silence longest; /* of the recent ones; empty once it is held */
};

/* The partitions that one watermark is kept over. */
struct partition_set {
    LIST(struct partition_arrivals) partitions;
    int64_t watermark_ms;
    int64_t synced_watermark_ms;
    struct window_close window_close;
    bool crossed; /* a closing point, since the last sync */
};

struct inferred_waits {
    const struct setup *setup;
    bool has_query;
    struct partition_set sets[INPUTS_MAX];
    LIST(struct step_fact) steps;
    int64_t position;
    int64_t holds;
    int64_t first_arrival_ms;
};

struct inferred_waits *inferred_waits_new(const struct setup *setup)
{
    struct inferred_waits *waits = memory_new(1, sizeof *waits);
    *waits =
        (struct inferred_waits){setup, contract_has_query(setup->contract), .first_arrival_ms = TIME_NONE};
    for (size_t i = 0; i < setup->contract->input_count; i++) {
        waits->sets[i] = (struct partition_set){
            .watermark_ms = TIME_NONE,
            .synced_watermark_ms = TIME_NONE,
            .window_close = window_close_of(setup->contract, setup->pipeline->engine->closes_early_ms)};
    }
    return waits;
}

void inferred_waits_free(struct inferred_waits *waits)
{
    if (waits != NULL) {
        for (size_t i = 0; i < INPUTS_MAX; i++) {
            free(waits->sets[i].partitions.items);
        }
        free(waits->steps.items);
        free(waits);
    }
}

/* `at_ms` keeps the order of steps at one position. */
static void add_step(struct inferred_waits *waits, int64_t position, enum step_kind kind, int64_t argument)
{
    LIST_PUSH(waits->steps,
              (struct step_fact){position, step_kind_names[kind], argument, (int64_t)waits->steps.count});
}

static void hold(struct inferred_waits *waits, struct silence silence)
{
    int64_t hold_ms = LESSER(silence.length_ms, waits->setup->scenario->scale.past_idle_ms);
    int64_t sends = silence.to - silence.from;
    int64_t slices = LESSER(sends, HOLD_SLICES);
    add_step(waits, silence.from, STEP_SYNC, 0);
    for (int64_t i = 0; i < slices; i++) {
        add_step(waits, silence.from + sends * i / slices, STEP_WAIT,
                 hold_ms * (i + 1) / slices - hold_ms * i / slices);
    }
    add_step(waits, silence.to, STEP_SYNC, 0);
    waits->holds++;
}

/* The first end of any window that holds the time, and how long its metric waits beyond that. A query
 * may let go of an event once it is later than allowed. */
static int64_t first_end_ms(const struct contract *contract, uint32_t input, int64_t time_ms,
                            int64_t *allowed_ms)
{
    int64_t first_ms = INT64_MAX;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        int64_t end_ms = metric->query != NULL ? time_ms + metric->lateness.allowed_ms + 1
                                               : grid_end(&metric->grid, grid_first(&metric->grid, time_ms));
        if (metric_reads(metric, &contract->inputs[input]) && end_ms < first_ms) {
            first_ms = end_ms;
            *allowed_ms = metric->query != NULL ? 0 : metric->lateness.allowed_ms;
        }
    }
    return first_ms;
}

static void take_trailing(struct inferred_waits *waits, struct partition_set *set, uint32_t input,
                          struct partition_arrivals *own, struct silence latest, int64_t event_ms)
{
    const struct pipeline *pipeline = waits->setup->pipeline;
    int64_t allowed_ms = 0;
    int64_t end_ms = first_end_ms(waits->setup->contract, input, event_ms, &allowed_ms);
    if (end_ms == INT64_MAX || set->watermark_ms < end_ms - pipeline->engine->closes_early_ms) {
        return;
    }
    int64_t least_ms = pipeline->idle_timeout_ms > 0 ? pipeline->idle_timeout_ms : SECOND_MS;
    struct silence silence =
        own->longest.watermark_ms >= end_ms - pipeline->engine->closes_early_ms ? own->longest : latest;
    if (pipeline->scope == SCOPE_MIN && silence.length_ms >= least_ms &&
        own->greatest_ms < end_ms + allowed_ms) {
        hold(waits, silence);
        own->longest = (struct silence){.watermark_ms = TIME_NONE};
    }
    if (set->crossed || (set->watermark_ms < end_ms + allowed_ms &&
                         set->synced_watermark_ms < set->watermark_ms - allowed_ms / SYNCS_WITHIN_LATENESS)) {
        add_step(waits, waits->position, STEP_SYNC, 0);
        set->synced_watermark_ms = set->watermark_ms;
        set->crossed = false;
    }
}

void inferred_waits_add(struct inferred_waits *waits, uint32_t input, int32_t partition, int64_t event_ms,
                        int64_t arrival_ms)
{
    /* A watermark for each partition or key sees the same order at any speed, unless the pipeline re-keys:
     * then records of several partitions meet in one. */
    const struct pipeline *pipeline = waits->setup->pipeline;
    if ((pipeline->scope == SCOPE_PARTITION || pipeline->scope == SCOPE_KEY) &&
        !pipeline_keys_by_group(pipeline) && !waits->has_query) {
        return;
    }
    struct partition_set *set = &waits->sets[waits->has_query ? 0 : input];
    size_t index = (size_t)partition * waits->setup->contract->input_count + input;
    while (set->partitions.count <= index) {
        LIST_PUSH(set->partitions,
                  (struct partition_arrivals){0, TIME_NONE, TIME_NONE, {.watermark_ms = TIME_NONE}});
    }
    struct partition_arrivals *own = &set->partitions.items[index];
    waits->first_arrival_ms = waits->first_arrival_ms == TIME_NONE ? arrival_ms : waits->first_arrival_ms;
    int64_t since_ms = own->arrival_ms != TIME_NONE ? own->arrival_ms : waits->first_arrival_ms;
    bool measurable = arrival_ms != TIME_NONE && own->next_position < waits->position;
    struct silence latest = {own->next_position, waits->position, measurable ? arrival_ms - since_ms : 0,
                             set->watermark_ms};
    /* The record that ends a silence need not be the late one, so the silence is kept for a while. */
    if (latest.length_ms >= own->longest.length_ms || own->greatest_ms >= own->longest.watermark_ms) {
        own->longest = latest;
    }
    if (event_ms != TIME_NONE && event_ms < set->watermark_ms) {
        take_trailing(waits, set, input, own, latest, event_ms);
    }
    set->crossed |= window_close_passes(&set->window_close, event_ms);
    set->watermark_ms = GREATER(set->watermark_ms, event_ms);
    own->greatest_ms = GREATER(own->greatest_ms, event_ms);
    own->arrival_ms = GREATER(own->arrival_ms, arrival_ms);
    own->next_position = ++waits->position;
}

static int by_position(const void *left, const void *right)
{
    const struct step_fact *a = left;
    const struct step_fact *b = right;
    return a->position != b->position ? ORDER(a->position, b->position) : ORDER(a->at_ms, b->at_ms);
}

const struct step_fact *inferred_waits_steps(struct inferred_waits *waits, size_t *count, int64_t *holds)
{
    LIST_SORT(waits->steps, by_position);
    *count = waits->steps.count;
    *holds = waits->holds;
    return waits->steps.items;
}
