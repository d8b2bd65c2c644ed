/* What a packet records apart from its streams of records. Instants are wall time unless they say otherwise.
 */
#ifndef PACKET_FACTS_H
#define PACKET_FACTS_H

#include "base/calendar.h"
#include "base/memory.h"

/* The names of streams. Results and baselines add the metric's name. */
#define STREAM_INPUT "input" /* the snapshot, in arrival order */
/* Among several inputs, each has a stream of no records, which gives its source and names its gaps. */
#define STREAM_OF_INPUT "input:"
#define STREAM_ABORTED "aborted" /* input records of aborted transactions */
#define STREAM_LATE "late"
#define STREAM_DEAD_LETTER "dead_letter"
#define STREAM_ORIGINAL "original" /* in a replay: the findings of the packet that it replays */
#define STREAM_RESULTS "results:"
#define STREAM_BASELINE "baseline:"
#define STREAM_TRUTH "truth:" /* a query's expected rows and other answers: see truth/truth.c */

/* Named values. One that was never set is NULL. */
#define META_KIND "kind" /* run, reconcile or replay */
#define META_NAME "name"
#define META_CLUSTER "cluster" /* embedded, local or external; unset for files */
#define META_INPUTS "inputs"   /* "orders, payments", in the order of `record.input`; unset for one */
#define META_SEED "seed"
#define META_STARTED "started_ms"
#define META_PIPELINE_FOLDER "pipeline_folder"
#define META_COMMANDS_FROM "commands_from." /* + a number: a file that held the commands */
#define META_REDACTED "redacted"            /* set if `redact` wrote it */
#define META_VERSION                                                                                         \
    "version." /* + harness, pipeline, contract, contract_sha256, librdkafka, broker, tzdata */
/* Event time: only windows that begin in [since, until) are selected. With "." and a metric's name added,
 * each holds for that metric in place of the plain one. */
#define META_SINCE "since_ms"
#define META_UNTIL "until_ms"
#define META_COMPLETE "complete"   /* set if every window is to be judged */
#define META_SAMPLE "sample_ppm"   /* the share of groups that is judged, in millionths */
#define META_UNDRAINED "undrained" /* why the pipeline may have had more to publish */
#define META_HOLE "hole"           /* which records we failed to record, and why */
#define META_DIED "died"           /* how the pipeline ended after it was ready: "exited with status 1" */
#define META_STOPPED "stopped"     /* why the run stopped before its end */
#define META_SENDING "sending_ms"  /* from the first send to the last acknowledgement */
/* Set if a baseline is used in place of the events: the command that would read them. */
#define META_WITH_EVENTS "with_events"
#define META_SENDS "sends." /* + acknowledged, failed, unknown */
/* A bit for each fault that `random` drew, unless the drill failed to carry it out. Unset if there is none.
 */
#define META_DRAWN_FAULTS "drawn_faults"
#define META_EDGE_CASE "edge_case." /* + the event time at which it begins: what was sent, and advice */

/* Of a live capture. Together they say that a topic's stream holds every committed record that was stamped at
 * or after META_READ_FROM and written before META_READ_AT, but for the gaps that are recorded. */
#define META_READ_AT "read.at_ms"     /* when the first ends of the topics were taken */
#define META_READ_FROM "read.from_ms" /* a Kafka timestamp; unset if each topic was read from its start */
/* The Kafka timestamp after which no record of the input has expired, though one may have been deleted by
 * hand. Unset unless the topic is known to delete by age alone. Among several inputs, "." and its name
 * follow. */
#define META_READ_EXPIRED "read.expired_ms"
#define META_GAP "read.gap." /* see packet/gaps.h */

/* Of a drill at 1x. */
#define META_CLOCK_OFFSET "clock.offset_ms" /* wall time less the traffic's event time */
#define META_BEHIND "clock.behind_ms"       /* the most by which the drill itself sent late */

/* Of a replay. */
#define META_REPLAY_OF "replay.of" /* the hash of the original's snapshot */
#define META_REPLAY_SHIFT "replay.shift_ms"
#define META_REPLAY_FAILED "replay.failed"       /* set if the original failed */
#define META_REPLAY_VERSION "replay.version"     /* of the original's pipeline */
#define META_REPLAY_SAME_FILE "replay.same_file" /* set if the pipeline file is the original's */
#define META_REPLAY_DOUBT "replay.doubt"         /* why a finding that does not recur may not be gone */

/* One of the scenario's faults. Record.faults has a bit for each, by index. */
struct fault_fact {
    const char *kind;
    int64_t partition; /* -1 for any */
    int64_t hits;      /* the events that count which it touched */
    const char *note;  /* why it touched none, or could not apply in full; may be NULL */
    int64_t began_ms;  /* 0 if it never began */
    int64_t ended_ms;  /* 0 if it never ended */
    int64_t pauses;    /* 1 if a partition was silent for its length */
    int64_t input;     /* that the partition is of */
};

/* What the judge must know of some kinds of fault. */
enum fault_trait {
    FAULT_OVERLOADS,   /* what it touched is held against `backpressure` */
    FAULT_SKEWS_CLOCK, /* and so may make events late that it never touched */
    FAULT_SENDS_EDGE_CASES
};

bool fault_fact_has(const struct fault_fact *fault, enum fault_trait trait);

/* Something that the driver did between two sends, and that a replay must do at the same place. */
struct step_fact {
    int64_t position; /* how many sends came before it */
    const char *kind;
    int64_t argument;
    int64_t at_ms;
};

struct partition_fact {
    int64_t partition;
    int64_t start_offset; /* of the snapshot */
    int64_t end_offset;
    /* The pipeline's group offset, -1 if not observed: at the end of a drill, and in a capture just before
     * the results' ends were taken, so that the results reflect every record before it. */
    int64_t committed;
    int64_t whole; /* 1 if no record of interest lies before start_offset */
    int64_t input; /* by its index; each has its own partitions, from 0 */
};

struct checkpoint_fact {
    int64_t at_ms;
    const char *reason;  /* "before duplicate_burst", "end" */
    const char *offsets; /* the group's, as a JSON object by partition: {"0":412} or {"orders/0":412} */
    const char *id;      /* the pipeline's own; may be NULL */
};

struct lag_fact {
    int64_t at_ms;
    const char *signal; /* one of signal_names, or end_offset */
    int64_t partition;  /* -1 for a count */
    int64_t value;      /* milliseconds for a delay; a count is the total so far */
    int64_t input;      /* that the partition is of */
};

struct log_fact {
    int64_t at_ms;
    const char *source; /* "pipeline", or "harness" for a note that the report shows */
    const char *line;
};

struct meta_fact {
    const char *name;
    const char *value;
};

/* A stream that was watched, even if nothing came. */
struct stream_fact {
    const char *name;
    const char *source; /* its topic or file */
};

struct facts {
    LIST(struct meta_fact) meta;
    LIST(struct stream_fact) streams;
    LIST(struct fault_fact) faults;
    LIST(struct step_fact) steps;
    LIST(struct partition_fact) partitions;
    LIST(struct checkpoint_fact) checkpoints;
    LIST(struct lag_fact) lags;
    LIST(struct log_fact) logs;
};

const char *facts_text(const struct facts *facts, const char *name);
int64_t facts_integer(const struct facts *facts, const char *name, int64_t otherwise);

/* The value of NAME.METRIC, or else that of NAME. */
int64_t facts_metric_integer(const struct facts *facts, const char *name, const char *metric,
                             int64_t otherwise);

/* Whether the value is a sentence, which may quote a command or its output. */
bool facts_is_sentence(const char *name);

/* NULL if it was not watched. */
const struct stream_fact *facts_stream(const struct facts *facts, const char *name);

/* The stream that gives the source and names the gaps of this input; NULL if no input was watched. */
const struct stream_fact *facts_input(const struct facts *facts, const char *name);

/* How many inputs its records may be of. */
size_t facts_input_count(const struct facts *facts);

#endif
