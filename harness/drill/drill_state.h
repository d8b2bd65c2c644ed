/* Everything that is running during a drill, and the routine that keeps it all served. Private to drill/. */
#ifndef DRILL_DRILL_STATE_H
#define DRILL_DRILL_STATE_H

#include "drill/drill.h"
#include "drill/jobs.h"
#include "drill/monitor.h"
#include "drill/pipeline/process.h"
#include "drill/recorder.h"
#include "drill/schema_sync.h"
#include "drill/unread_bytes.h"

/* On a topic that others read, it tells our events from theirs. */
#define DRILL_MARKER_HEADER "paritydrill"

/* What we know of one input partition. */
struct input_partition {
    int64_t sent_end; /* past our last acknowledged record; 0 if there is none */
    int64_t delay_ms; /* the longest from send to report since the last sample; -1 if none came */
    struct unread_bytes unread;
};

/* Whether a fault that is in force keeps the pipeline from its input, so that a sync would never end. */
enum blockage {
    BLOCKAGE_NONE,
    BLOCKAGE_POSSIBLE,
    BLOCKAGE_CERTAIN
};

/* Instants are of the steady clock. */
struct drill_state {
    const struct drill_request *request; /* the caller's, but with the setup that schema_sync gives */
    struct schema_sync *schema_sync;
    const struct pipeline *pipeline;
    struct cluster *cluster;
    struct packet_writer *writer;
    struct topics topics;
    struct admin *admin;
    struct producer *producer;
    struct monitor *monitor;
    struct recorder *recorder;
    struct pipeline_process *process;

    struct partition_index partitions; /* of the inputs; the arrays below go by it */
    size_t input_partition_count;
    struct input_partition *input_partitions;
    struct position *committed; /* the pipeline's group's, by partition */
    bool shows_offsets;         /* it has committed at some time */
    bool gave_up_on_offsets;
    struct pipeline_job jobs[1 + CHAIN_MAX];

    int64_t sent;
    int64_t sent_when_synced;
    int64_t sent_when_paused;
    int64_t outputs_seen;
    int64_t active_ms; /* the last sign of work: our sends landed, it committed, or it published */
    int64_t watched_ms;
    int64_t opened_ms, sampled_ms;
    struct buffer headers; /* of the record being sent */
    const char *doing;
    const char *cannot_apply; /* a miss that no drill of this pipeline could avoid, or NULL */
    enum blockage blockage;
    bool halted; /* nothing more is to be sent or waited for, and the packet says why */
    struct arena arena;
};

/* Zero it first. On success the pipeline is ready. Close it even if this fails.
 */
MUST_USE bool drill_state_open(struct drill_state *drill, const struct drill_request *request,
                               struct cluster *cluster, struct packet_writer *writer, struct error *error);

/* Fails if a topic or a subject of ours may be left behind. */
MUST_USE bool drill_state_close(struct drill_state *drill, struct error *error);

static inline size_t drill_state_partition_of(const struct drill_state *drill, const struct record *record)
{
    return partition_index_find(&drill->partitions, record->input, record->partition);
}

/* Whether every input's topic was made by the drill, so that nobody else writes to it. */
bool drill_state_owns_inputs(const struct drill_state *drill);

MUST_USE bool drill_state_send(struct drill_state *drill, const struct record *record, struct error *error);

/* Takes reports and records, waiting up to the timeout for one; watches the pipeline; samples the lags and
 * flushes the packet when that is due. Fails on a signal. */
MUST_USE bool drill_state_serve(struct drill_state *drill, int64_t timeout_ms, struct error *error);

/* Reads every topic to its present end. */
MUST_USE bool drill_state_catch_up(struct drill_state *drill, struct error *error);

/* Halts the drill if the pipeline has ended or a send has failed. */
void drill_state_watch(struct drill_state *drill);

/* Whether other producers have written lately, so that the pipeline need never fall silent. */
bool other_producers_are_active(const struct drill_state *drill);

/* Whether the pipeline's progress may be learnt from its group. */
bool drill_state_follows_offsets(const struct drill_state *drill);
MUST_USE bool drill_state_read_committed(struct drill_state *drill, struct error *error);
MUST_USE bool drill_state_sample(struct drill_state *drill, struct error *error);

/* Sets the packet's value of this name, unless the drill has halted before. */
void drill_state_halt(struct drill_state *drill, const char *name, const char *reason);
void drill_state_note(struct drill_state *drill, const char *note);

/* News for whoever watches the drill. `alert` is NULL unless the news is that it fires. */
void drill_state_announce(struct drill_state *drill, const struct alert *alert, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
