/* The pipeline file: what is tested, and how to read what it publishes. */
#ifndef SPEC_PIPELINE_H
#define SPEC_PIPELINE_H

#include "spec/contract.h"
#include "spec/engine.h"

/* The bugs that can be planted in the reference pipeline. The judge never reads this. */
enum defect {
    DEFECT_NONE,
    DEFECT_NO_DEDUP,
    DEFECT_DROP_LATE,
    DEFECT_FALSE_ZERO,
    DEFECT_CRASH_ON_MALFORMED,
    DEFECT_PROCESSING_TIME,
    DEFECT_HALF_LATENESS,
    DEFECT_COMMIT_EARLY,
    DEFECT_REPLAY_AFTER_RESTART,
    DEFECT_SHED_LOAD,
    DEFECT_IGNORE_CORRECTIONS,
    DEFECT_IGNORE_DELETES,
    DEFECT_INCLUSIVE_END
};

extern const char *const defect_names[];
extern const char *const watermark_scope_names[];

/* By librdkafka's names. The first is Java's default. */
enum partitioner {
    PARTITIONER_MURMUR2,
    PARTITIONER_MURMUR2_RANDOM,
    PARTITIONER_CONSISTENT,
    PARTITIONER_CONSISTENT_RANDOM,
    PARTITIONER_FNV1A,
    PARTITIONER_FNV1A_RANDOM
};

enum value_format {
    VALUE_FORMAT_FIELDS, /* JSON, or a wire format */
    VALUE_FORMAT_INT64,
    VALUE_FORMAT_DOUBLE,
    VALUE_FORMAT_TEXT
};
enum delivery {
    DELIVERY_EXACTLY_ONCE,
    DELIVERY_AT_LEAST_ONCE
};
enum version_scope {
    VERSION_PER_WINDOW,
    VERSION_PER_CELL
};

struct time_range {
    int64_t since_ms;
    int64_t until_ms;
};

/* Where rows are read if not from a topic: a command's output, or a query's over an SQLite file. */
struct polling {
    const char *command;
    const char *file;
    const char *query;
    int64_t every_ms; /* from the end of one reading to the start of the next */
    int64_t timeout_ms;
};

/* Where and how a query's column is published, if not in the usual way. */
struct column_path {
    const char *name;
    const char *path;          /* NULL for its own name */
    const struct node *node;   /* of the name */
    bool states_format;        /* or a zone */
    struct time_format format; /* of a time */
};

/* How one metric's rows are laid out. A NULL path means the contract's name, or the engine's place. */
struct layout {
    const char *topic;
    struct polling polling;
    enum result_mode mode;
    bool states_mode, states_zone; /* the layout itself, and no default */
    enum key_format key_format;
    enum value_format value_format;
    struct wire wire; /* of a plain or windowed key, and of a value with fields */
    enum delivery delivery;
    const char *time_path;
    bool time_is_end;
    struct time_format time_format;
    const char **group_paths;   /* one for each of the metric's group_by */
    const char **measure_paths; /* one for each of its measures */
    struct column_path *columns;
    size_t column_count;
    const char *status_path;
    const char *version_path;
    enum version_scope version_scope;
    struct time_range *rebuilt; /* ranges whose rows must all have one version */
    size_t rebuilt_count;
};

static inline bool layout_is_polled(const struct layout *layout)
{
    return layout->polling.command != NULL || layout->polling.query != NULL;
}

static inline bool layout_has_windowed_key(const struct layout *layout)
{
    return key_format_has_window(layout->key_format);
}

/* Whether the value is one number or text, with no fields. */
static inline bool layout_has_bare_value(const struct layout *layout)
{
    return layout->value_format != VALUE_FORMAT_FIELDS;
}

static inline bool layout_has_json_value(const struct layout *layout)
{
    return !layout_has_bare_value(layout) && layout->wire.value.format == NULL;
}

/* The key that gives a polled layout's rows. */
static inline const char *layout_polling_key(const struct layout *layout)
{
    return layout->polling.command != NULL ? "command" : "sqlite.query";
}

struct readiness {
    const char *log;
    const char *command;
    bool group;
    int64_t timeout_ms;
};

enum {
    CHAIN_MAX = 8
};

/* A job that reads what the one before it writes. The topic and the group are NULL unless the file names
 * them. */
struct chained_job {
    const char *name;
    const char *topic;
    const char *group;
};

struct pipeline {
    const char *name;
    const char *folder; /* where its commands run */
    const struct engine *engine;
    const char *command;
    const char *setup_command, *teardown_command;
    const char *stop_command;
    const char *alive_command;
    const char *restart_command;
    const char *freeze_command, *thaw_command; /* both or neither */
    const char *on_alert_command, *on_fail_command, *on_inconclusive_command, *on_error_command;
    bool is_reference;
    enum defect defect;
    struct readiness ready;
    enum watermark_scope scope;
    enum watermark_place watermark_after;
    int64_t idle_timeout_ms; /* 0 for none */
    int64_t settle_ms;
    int64_t drain_timeout_ms;
    bool commits_offsets;
    const char *version_command;
    const char *checkpoint_command;
    const char *group;
    struct chained_job chain[CHAIN_MAX]; /* the jobs after the first, in order */
    size_t chain_count;
    const char *registry;                 /* in place of the contract's */
    enum partitioner partitioner;         /* of the input's producers */
    const char *input_topics[INPUTS_MAX]; /* for each input; all are NULL if the file names none */
    const char *dead_letter_topic;
    const char *late_topic;
    struct layout *results;   /* one for each metric */
    struct layout *baselines; /* one for each metric */
};

extern const struct key pipeline_keys[];

MUST_USE bool pipeline_read(struct pipeline *pipeline, const struct contract *contract,
                            const struct node *root, struct reader *reader);

/* Whether it is already running, so that we neither start it nor own its topics. */
static inline bool pipeline_is_attached(const struct pipeline *pipeline)
{
    return pipeline->command == NULL && !pipeline->is_reference;
}

static inline bool pipeline_can_restart(const struct pipeline *pipeline)
{
    return !pipeline_is_attached(pipeline) || pipeline->restart_command != NULL;
}

/* A signal reaches only a pipeline that is our child. */
static inline bool pipeline_can_freeze(const struct pipeline *pipeline)
{
    return pipeline->freeze_command != NULL ||
           (!pipeline_is_attached(pipeline) && pipeline->alive_command == NULL);
}

/* Whether events reach their windows keyed by their group. An engine that keeps time by partition follows the
 * fastest one only because the pipeline re-keys. */
static inline bool pipeline_keys_by_group(const struct pipeline *pipeline)
{
    return pipeline->engine->keys_by_group ||
           (pipeline->engine->scope == SCOPE_PARTITION && pipeline->scope == SCOPE_MAX);
}

/* Whether its slowest partition always holds its watermark back, and is never skipped as idle. */
static inline bool pipeline_waits_for_slowest(const struct pipeline *pipeline)
{
    return pipeline->scope == SCOPE_MIN && pipeline->idle_timeout_ms == 0;
}

#endif
