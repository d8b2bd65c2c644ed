/* The topics and the consumer group of a drill or a capture: their names, which we may write to, and which
 * are ours to delete. */
#ifndef CAPTURE_TOPICS_H
#define CAPTURE_TOPICS_H

#include "kafka/cluster.h"
#include "spec/setup.h"

struct topic {
    const char *name;   /* NULL if it is not watched */
    const char *stream; /* the packet's name for its records */
    const char *key;    /* where a pipeline file names it */
    const char *prefix; /* of an input; see struct input */
    int32_t partitions; /* 0 until it is looked up, and if it does not exist */
    bool unique;        /* we made its name up */
    bool owned;
    bool polled; /* its rows come from a query or a command, so it has no name */
};

enum {
    TOPIC_INPUT /* the first input's */
};

/* The inputs come first, by their index. Then the dead letters, the late events, and the results of each
 * metric, of which two may have the same name. */
struct topics {
    struct topic *items;
    size_t count;
    size_t input_count;
    const char *group; /* NULL if it is not known */
    bool group_is_unique;
    struct topics *chain; /* for each later job of a chain: its group, and its topic as the only item */
    size_t chain_count;
    bool pipeline_is_attached; /* otherwise we start it, and so are responsible for what it writes */
    const char *prefix; /* of the names that we made up, which no other run has; NULL if there are none */
    const char *state_folder; /* the pipeline's, which is made and deleted with the topics */
    struct arena arena;
};

static inline size_t topics_dead_letter(const struct topics *topics)
{
    return topics->input_count;
}

static inline size_t topics_late(const struct topics *topics)
{
    return topics->input_count + 1;
}

static inline size_t topics_first_results(const struct topics *topics)
{
    return topics->input_count + 2;
}

/* The index of the input that this topic holds, or -1. */
int topics_find_input(const struct topics *topics, const char *name);

/* What the user lets a drill do to a topic that was there before it. */
struct permissions {
    struct text_list topics;
    bool irreversible;
    bool any_topic; /* for a dry run */
};

/* What a drill will do to its input topics. */
struct intent {
    int32_t partitions[INPUTS_MAX]; /* for each input */
    const char *irreversible_fault; /* the kind of one that cannot be taken back, or NULL */
};

/* The names that the pipeline file gives. With `invent`, the others get names that no other run has. */
void topics_name(struct topics *topics, const struct setup *setup, bool invent);
void topics_free(struct topics *topics);

/* These two concern the topics from `first` up to `end`. The input and the results must be named. */
MUST_USE bool topics_check_named(const struct topics *topics, size_t first, size_t end, struct error *error);
MUST_USE bool topics_check_present(const struct topics *topics, size_t first, size_t end,
                                   struct error *error);

MUST_USE bool topics_look_up(struct topics *topics, struct cluster *cluster, struct admin *admin,
                             struct error *error);

/* Whether a drill may send to the input, and start a pipeline that writes to the others, as they were looked
 * up. */
MUST_USE bool topics_check_writable(const struct topics *topics, const struct intent *intent,
                                    const struct permissions *permissions, struct error *error);

/* Makes those that were not found. */
MUST_USE bool topics_create(struct topics *topics, const struct intent *intent, struct cluster *cluster,
                            struct admin *admin, struct error *error);

/* Makes the topics that the pipeline has named after a name that we made up keep their records. Kafka Streams
 * dates a window store's changelog by event time, so a broker deletes that of a drill within seconds. */
MUST_USE bool topics_keep_derived(struct topics *topics, struct cluster *cluster, struct admin *admin,
                                  struct error *error);

/* Deletes the topics that we made, those that the pipeline named after a name that we made up, and the group
 * if it is the run's own. */
MUST_USE bool topics_delete(struct topics *topics, struct cluster *cluster, struct admin *admin,
                            struct error *error);

/* A position at offset 0 for each partition of the topics from `first` up to `end`, each name once. */
struct position *topics_positions(const struct topics *topics, size_t first, size_t end, struct arena *arena,
                                  size_t *count);

#endif
