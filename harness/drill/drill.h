/* One drill: make the topics, start the pipeline, carry out a feed of steps, record all that happens, and
 * clean up. It runs on one thread, which serves the producer, the readers and the packet whenever it
 * waits. A plan may make its steps on another (drill/feed_thread.h). */
#ifndef DRILL_DRILL_H
#define DRILL_DRILL_H

#include "capture/topics.h"
#include "packet/writer.h"
#include "traffic/plan.h"

/* Where the steps come from: a plan, or anything else that can give them. */
struct feed {
    void *context;
    bool (*run)(void *context, struct step_sink sink, struct error *error);
    struct fault_fact (*fault)(void *context, size_t index); /* as it stands now */
    size_t fault_count;
    struct intent intent;
    double speed;           /* event time per wall time; 0 for as fast as the pipeline allows */
    bool is_real_time;      /* its steps are due at event times, which pass as wall time does */
    bool starts_now;        /* and they are the wall clock's own */
    const char *name;       /* marks its records on a topic that others read */
    uint64_t drawn_faults;  /* a bit for each that `random` chose */
    bool is_plan;           /* its steps depend on nothing that happens in the drill */
    int64_t expected_sends; /* 0 if unknown */
};

struct drill_progress {
    const char *doing; /* "starting the pipeline", "sending", "draining" */
    int64_t sent;
    int64_t published;
    /* All NULL before the first sample. */
    const struct sample *sample;
    const struct diagnosis *diagnosis;
    const struct threshold_state *alarms; /* one for each of the contract's alerts */
};

/* What a drill has seen of its pipeline, apart from the verdict. It holds no pointer. */
struct drill_observations {
    bool did_work; /* it committed an offset, or published */
    bool used_group, used_state_folder;
    char cannot_apply[400]; /* why one of the faults can never be done to it; or empty */
};

struct drill_request {
    const struct setup *setup;
    struct feed feed;
    struct permissions permissions;
    bool acts_on_signals; /* by on_alert and abort_when, which a replay must not */
    /* Called when a fault begins or ends, a trouble is recognised, or an alert clears or fires; `alert` is
     * set for the last. May be NULL. */
    void (*tell)(void *context, const char *news, const struct alert *alert);
    /* Called about four times a second. May be NULL. */
    void (*show)(void *context, const struct drill_progress *progress);
    void *context;
    struct drill_observations *observed; /* is filled in; may be NULL */
};

/* The plan must outlive the feed. */
struct feed drill_feed_of_plan(struct plan *plan, const struct scenario *scenario);

/* What a drill's faults ask of its cluster. */
struct drill_needs {
    const char *real_kafka; /* what the embedded cluster "cannot ..." for one of them; NULL if it will do */
    bool ends_broker;       /* so a local cluster needs three, and no other drill on it at the time */
};

/* Adds this drill's needs to those of others. */
MUST_USE bool drill_add_needs(const struct drill_request *request, struct drill_needs *needs,
                              struct error *error);

/* Refuses what no cluster of this kind can do. Touches none. */
MUST_USE bool drill_check(const struct drill_request *request, enum cluster_kind kind, struct error *error);

/* Refuses what is not allowed on this cluster. Changes nothing there. Call it for all of a run's drills
 * before the first begins: a pipeline that has just been killed is still a member of its group. */
MUST_USE bool drill_check_topics(const struct drill_request *request, struct cluster *cluster,
                                 struct error *error);

/* True if the packet is fit to be finished and judged, as it is when the pipeline died or never drained.
 * Otherwise the packet says why it stopped, and is flushed. Either way no process or topic of ours is left,
 * or the packet or the error names it. */
MUST_USE bool drill_run(const struct drill_request *request, struct cluster *cluster,
                        struct packet_writer *writer, struct error *error);

#endif
