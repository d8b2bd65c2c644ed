/* Questions to a cluster about topics, offsets and one consumer group; making and deleting topics. Each call
 * waits for its answer, and retries for up to ADMIN_TIMEOUT_MS. */
#ifndef KAFKA_ADMIN_H
#define KAFKA_ADMIN_H

#include "kafka/config/settings.h"
#include "kafka/position.h"

enum {
    ADMIN_TIMEOUT_MS = 10000
};

enum offset_kind {
    OFFSETS_START,     /* the oldest record that is kept */
    OFFSETS_STABLE,    /* the last stable offset: the end, or where the oldest open transaction begins */
    OFFSETS_END,       /* the high watermark */
    OFFSETS_COMMITTED, /* the group's; OFFSET_NONE where it has none */
    OFFSETS_AT_TIME,   /* given a Kafka timestamp as the offset: the first record from then on, or OFFSET_NONE
                        */
};

struct topic_request {
    const char *name;
    int32_t partitions;
};

struct admin;

/* Fails unless a broker answers. `group` may be NULL; it is never joined. The settings must outlive the
 * admin. */
MUST_USE bool admin_new(struct admin **out, const struct settings *settings, const char *group,
                        struct error *error);
void admin_free(struct admin *admin);

/* How long its questions are retried: ADMIN_TIMEOUT_MS, unless a fault may make the cluster fail over. */
int64_t admin_timeout_ms(const struct admin *admin);
void admin_set_timeout(struct admin *admin, int64_t timeout_ms);

/* Whether a broker answers within the timeout. */
bool admin_probe(const struct settings *settings, int64_t timeout_ms);

/* 0 if there is no such topic. Asking makes none, except on the embedded cluster. */
MUST_USE bool admin_count_partitions(struct admin *admin, const char *topic, int32_t *count,
                                     struct error *error);

/* The same, but it gives up at once if the cluster is slow to answer. */
MUST_USE bool admin_peek_partitions(struct admin *admin, const char *topic, int32_t *count);

/* Every topic that we may see. The list and its names are in the arena. A signal does not stop it. */
MUST_USE bool admin_list_topics(struct admin *admin, struct arena *arena, struct topic_request **topics,
                                size_t *count, struct error *error);

/* Sets the offset of each position. */
MUST_USE bool admin_offsets(struct admin *admin, enum offset_kind kind, struct position *positions,
                            size_t count, struct error *error);

/* The embedded cluster can do none of the following: see kafka/cluster.h. */

/* Whether the group has members, and is not rebalancing. */
MUST_USE bool admin_group_is_stable(struct admin *admin, bool *stable, struct error *error);

/* A member that was killed counts until its session times out. */
MUST_USE bool admin_group_has_members(struct admin *admin, bool *has_members, struct error *error);

/* The topic's settings, as `name=value` lines after a newline. */
MUST_USE bool admin_describe_topic(struct admin *admin, const char *topic, struct buffer *settings,
                                   struct error *error);

/* These read what admin_describe_topic gave. A setting that is absent is empty, and a limit that is absent or
 * negative is INT64_MAX. */
struct span admin_topic_setting(struct buffer *settings, const char *name);
int64_t admin_topic_limit(struct buffer *settings, const char *name);
bool admin_topic_is_compacted(struct buffer *settings);

/* If the topic has a retention.ms of its own, that becomes for ever. Its other settings stay. */
MUST_USE bool admin_keep_records(struct admin *admin, const char *topic, struct error *error);

/* The topic keeps its records for ever, and takes any timestamp. `made` is false if it was there already. */
MUST_USE bool admin_create_topic(struct admin *admin, const struct topic_request *topic, bool *made,
                                 struct error *error);

/* These two are part of cleaning up, so a signal does not stop them. */
MUST_USE bool admin_delete_topics(struct admin *admin, const char *const *names, size_t count,
                                  struct error *error);
void admin_delete_group(struct admin *admin);

#endif
