/* A scenario as the sends and actions that it stands for. Planning reads no clock: the same setup gives the
 * same steps. They are made one at a time, so memory does not grow with the traffic. */
#ifndef TRAFFIC_PLAN_H
#define TRAFFIC_PLAN_H

#include "packet/facts.h"
#include "spec/setup.h"
#include "wire/record.h"

enum step_kind {
    STEP_SEND,
    STEP_SYNC,        /* wait until the pipeline has taken all that was sent */
    STEP_WAIT,        /* let `argument` milliseconds of wall time pass */
    STEP_FAULT_BEGIN, /* `argument` is the fault's index */
    STEP_FAULT_END,
    STEP_KILL,    /* end the pipeline with no warning */
    STEP_STOP,    /* ask it to end, and wait until it has */
    STEP_RESTART, /* start it again, and wait until it is ready */
    STEP_INJECT,  /* do the disruption of the fault whose index is `argument` */
    STEP_HEAL,
    STEP_SEND_ABORTED, /* `record` is for the transaction of the next STEP_INJECT, and is no send */
    STEP_EDGE_CASE,    /* `text` says what is sent to the windows from the event time `argument` on */
};

/* "send", "sync", "wait", "fault_begin", "fault_end", "kill", "stop", "restart", "inject", "heal",
 * "send_aborted", "edge_case". */
extern const char *const step_kind_names[];

enum crash_kind {
    CRASH_KILL,
    CRASH_STOP
};

/* "kill", "stop", then NULL. */
extern const char *const crash_kind_names[];

struct step {
    enum step_kind kind;
    int64_t argument;
    /* Of a send: its input, partition, key, value, headers, marks and faults. A timestamp of TIME_NONE means
     * the time of sending. */
    struct record record;
    int64_t event_time_ms; /* the time that the record states; TIME_NONE if it states none */
    int64_t due_ms;        /* where the traffic's own event-time clock stands, for pacing */
    const char *text;
};

struct step_sink {
    bool (*take)(void *context, const struct step *step, struct error *error);
    void *context;
    /* The topics that the sends go to, if they go to any, for placing their keys. */
    int32_t partition_counts[INPUTS_MAX];
    bool (*serialize)(void *context, struct record *record,
                      struct error *error); /* to the bytes that are sent */
};

struct fault;
struct plan;

/* Checks the faults and the script, with errors that name the file and line. Sends nothing. `now_ms` stands
 * in for `start: now`. The setup must outlive the plan. */
MUST_USE bool plan_new(struct plan **out, const struct setup *setup, int64_t now_ms, struct error *error);
void plan_free(struct plan *plan);

/* Gives every step to the sink, closing events last. Call it once. */
MUST_USE bool plan_run(struct plan *plan, struct step_sink sink, struct error *error);

/* How many partitions the input needs. A fixed key may land on any that the sink's topic has. */
int32_t plan_partition_count(const struct plan *plan, size_t input);

/* About how many sends there will be; 0 if unknown. */
int64_t plan_expected_sends(const struct plan *plan);

/* Each fault's kind, partition, hits so far and note. The driver adds the wall times. */
size_t plan_fault_count(const struct plan *plan);
struct fault_fact plan_fault(const struct plan *plan, size_t index);

/* Whether the fault sends what cannot be taken back from a topic that others use. */
bool plan_fault_is_irreversible(const struct plan *plan, size_t index);

/* Reads only the faults, and gives a plan that cannot be run. It needs no file of events, so it serves for a
 * packet's setup too. The counts are by input. */
MUST_USE bool plan_read_faults(struct plan **out, const struct setup *setup, const int32_t *partition_counts,
                               struct error *error);

/* See traffic/fault.h. It lives as long as the plan. */
const struct fault *plan_fault_at(const struct plan *plan, size_t index);

/* Likewise gives each fault as YAML that `faults` could list, with those that `random` draws in its place. */
MUST_USE bool plan_write_faults(const struct setup *setup, const int32_t *partition_counts,
                                struct arena *arena, const char **texts, struct error *error);

#endif
