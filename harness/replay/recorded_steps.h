/* A packet's input as the steps that would make it again: each record in its recorded order, and between them
 * what the driver did. A capture has no driver, so its waits are inferred (replay/inferred_waits.h). */
#ifndef REPLAY_RECORDED_STEPS_H
#define REPLAY_RECORDED_STEPS_H

#include "events/decoders.h"
#include "events/schema_encoder.h"
#include "packet/packet.h"
#include "spec/partition_index.h"
#include "traffic/plan.h"

/* A restart that the packet does not record. */
struct added_restart {
    int64_t position;   /* how many sends come before it */
    enum step_kind how; /* STEP_KILL or STEP_STOP */
    const char *cause;  /* of the findings that imply it; NULL if the user asked for it */
    int64_t time_ms;    /* the time that was asked for, or else the event time there; may be TIME_NONE */
};

struct recorded_steps {
    struct packet *packet;
    const struct setup *setup; /* of the pipeline that is to take the steps */
    struct event_decoders decoders;
    struct schema_encoder encoder;
    LIST(struct step_fact) steps;
    LIST(struct added_restart) added_restarts; /* by position */
    int32_t partition_counts[INPUTS_MAX];      /* by input; at least 1 for each that there is */
    struct partition_index partitions;
    int64_t sends;
    int64_t holds;     /* that were inferred */
    int64_t latest_ms; /* the greatest event time but for closing events; TIME_NONE if there is none */
    bool is_capture;
    bool has_closing;
    bool restarts;
    bool omits_aborted; /* the packet has aborted records, and no place to send them at */
};

/* Reads the whole input once, so that what cannot be sent is refused before anything is. Borrows both. Close
 * the recorded steps even if this fails. */
MUST_USE bool recorded_steps_open(struct recorded_steps *recorded, struct packet *packet,
                                  const struct setup *setup, struct error *error);
void recorded_steps_close(struct recorded_steps *recorded);

/* The index, among those of all inputs, of the partition that a record of the input stream is sent to. */
static inline size_t recorded_steps_partition(const struct recorded_steps *recorded,
                                              const struct record *record)
{
    return partition_index_find(&recorded->partitions, record->input, GREATER(record->partition, 0));
}

/* Once the pipeline has taken all before the position, it is ended and started again. A position gets one. */
void recorded_steps_add_restart(struct recorded_steps *recorded, struct added_restart restart);

/* Adds a kill at this time: by when the records arrived or, if it lies outside that span, by event time. */
MUST_USE bool recorded_steps_add_crash(struct recorded_steps *recorded, int64_t time_ms, struct error *error);

/* Sets the time of each added restart to the event time there. */
MUST_USE bool recorded_steps_date_restarts(struct recorded_steps *recorded, struct error *error);

/* Gives every step to the sink. A send's record keeps its timestamp, and has in `seen_ms` when it arrived, as
 * nearly as the packet tells. */
MUST_USE bool recorded_steps_play(struct recorded_steps *recorded, struct step_sink sink,
                                  struct error *error);

#endif
