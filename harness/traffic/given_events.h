/* Traffic that is given, not generated: a scenario's script, or a file of real events. It is read whole
 * before the run, so that a mistake in it is found before anything is sent. */
#ifndef TRAFFIC_GIVEN_EVENTS_H
#define TRAFFIC_GIVEN_EVENTS_H

#include "events/change_stream.h"
#include "events/schema_encoder.h"
#include "traffic/plan_state.h"

/* Zero it, and set the plan state and the spool's pool. */
struct given_events {
    struct plan_state *plan;
    struct spool steps; /* as step_pack writes them */
    int64_t sends;
    int32_t partition_counts[INPUTS_MAX]; /* one more than the greatest that is used */
    bool has_times;
    int64_t first_ms;
    int64_t latest_ms;
    const struct node *begins[FAULTS_MAX]; /* where a script begins each fault; NULL if it does not */
    struct schema_encoder encoders[INPUTS_MAX];
    struct change_stream changes[INPUTS_MAX]; /* of files */
    struct buffer scratch;
};

struct given_events_needs {
    bool key;    /* the contract's */
    bool format; /* it is a plain event, to be written as the contract's topic holds them */
};

/* Gives the record those, and a timestamp and a partition if it lacks them. One with a key and no partition
 * is left so, to be placed when the topic is known. */
MUST_USE bool given_events_add(struct given_events *given, struct record record,
                               struct given_events_needs needs, struct error *error);
MUST_USE bool given_events_add_action(struct given_events *given, enum step_kind kind, int64_t argument,
                                      struct error *error);
MUST_USE bool given_events_read_files(struct given_events *given, struct error *error);
void given_events_free(struct given_events *given);

#endif
