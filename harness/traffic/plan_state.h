/* What the parts of a plan share, and the far end of its chain:
 *
 *     generated or given events --> stragglers --> fault --> fault --> plan_state_send --> the caller's sink
 *
 * Sends pass through every fault after the part that made them. Other steps go straight to the sink. */
#ifndef TRAFFIC_PLAN_STATE_H
#define TRAFFIC_PLAN_STATE_H

#include "base/spool.h"
#include "events/event.h"
#include "traffic/generator.h"
#include "traffic/seed_streams.h"

/* A key or a group that has been sent, for engines that keep time by it. */
struct timed_key {
    int32_t partition;
    int metric; /* whose group it is; METRIC_ANY for a key */
    struct span key;
    const struct value *fields; /* those that make the key and the group; the others are VALUE_ABSENT */
};

struct partition_state {
    bool has_traffic;
    int pauses; /* in force now */
};

/* One input, and the topic that it goes to. */
struct input_plan {
    const struct input *input;
    struct generator *generator;
    struct event_decoder *decoder;
    struct row_changes *changes; /* NULL unless it is a change stream that is generated */
    int key_field;               /* see generator_key_field */
    struct time_precision precision;
    struct key_placement placement;
    int32_t wanted_count;    /* of partitions, by the scenario */
    int32_t partition_count; /* once the plan has begun: the topic's, if those are more */
    struct partition_state *partitions;
    LIST(struct timed_key) timed_keys;
    struct interner timed_key_names;
};

struct plan_state {
    const struct setup *setup;
    const struct contract *contract;
    const struct traffic *traffic;
    struct input_plan inputs[INPUTS_MAX]; /* as many as the contract has */
    struct partners_list partners;
    struct random choice_of_input;
    struct step_sink sink;
    /* All in event time. */
    int64_t start_ms;
    int64_t end_ms;
    int64_t clock_ms;
    struct time_precision precision; /* the coarsest of the inputs' */
    int64_t latest_ms;               /* the greatest that any send has stated; TIME_NONE before the first */
    int64_t skewed_to_ms;            /* the greatest that a forward skew has stated, or TIME_NONE */
    struct buffer scratch;
    struct spool_pool pool;
    struct arena arena;
};

/* The caller sets its times. It must not be moved, and is to be freed even if this fails. */
MUST_USE bool plan_state_open(struct plan_state *plan, const struct setup *setup,
                              const int32_t *partition_counts, struct error *error);
void plan_state_free(struct plan_state *plan);

/* Raises the count of each input's partitions to this, before the plan begins. */
void plan_state_want_partitions(struct plan_state *plan, const int32_t *partition_counts);

/* How many partitions this input is wanted to have; with NULL, how many all are. */
int32_t plan_state_count_partitions(const struct plan_state *plan, const struct input_plan *from);

/* Takes the sink, and the partitions of its topics if those are more. Call it once, before any step. */
MUST_USE bool plan_state_begin(struct plan_state *plan, struct step_sink sink, struct error *error);

MUST_USE bool plan_state_send(struct plan_state *plan, const struct step *send, struct error *error);

/* The same, past the part that makes updates and deletes. */
MUST_USE bool plan_state_emit(struct plan_state *plan, const struct step *send, struct error *error);

/* Any step but a send. */
MUST_USE bool plan_state_act(struct plan_state *plan, enum step_kind kind, int64_t argument,
                             struct error *error);

static inline struct input_plan *plan_state_input(struct plan_state *plan, const struct step *send)
{
    return &plan->inputs[send->record.input];
}

/* The input of the next event. One that refers to another gets twice the events. */
struct input_plan *plan_state_choose_input(struct plan_state *plan);

/* The event is valid until the next of its input is decoded. */
MUST_USE bool plan_state_decode(struct plan_state *plan, const struct step *send, struct event *event,
                                struct error *error);

/* This partition, or if no generated key lands on it, the next on which one does. */
int32_t input_plan_next_with_keys(const struct input_plan *from, int32_t partition);

/* Whether the partition must get events for the pipeline's watermark to move. */
bool input_plan_paces(const struct plan_state *plan, const struct input_plan *from, int32_t partition);

/* A fresh event that counts, if the filters let any. */
MUST_USE bool input_plan_make(struct input_plan *from, int32_t partition, int64_t time_ms, int metric,
                              struct step *send, struct error *error);

/* Keeps a step for later, and takes it back. Its bytes then point into what `in` reads. */
void step_pack(struct buffer *out, const struct step *step);
struct step step_unpack(struct unpacker *in);

#endif
