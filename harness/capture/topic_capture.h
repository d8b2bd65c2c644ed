/* Records the wanted part of one live topic into a packet, with the gaps in it: see packet/gaps.h. */
#ifndef CAPTURE_TOPIC_CAPTURE_H
#define CAPTURE_TOPIC_CAPTURE_H

#include "capture/topics.h"
#include "packet/writer.h"

/* No record of the partition before the offset concerns an event time at or after `from_ms`. */
struct resume_offset {
    const char *stream, *topic;
    int64_t partition, offset;
    int64_t from_ms;
    int64_t at_ms; /* the wall time at which that was found */
};

struct resume_offsets {
    const struct resume_offset *items;
    size_t count;
};

/* What is wanted of every topic, and where it goes. */
struct capture_job {
    const struct setup *setup;
    const struct settings *settings;
    struct admin *admin;
    struct packet_writer *writer;
    int64_t from_ms; /* a Kafka timestamp; TIME_NONE for the start */
    int64_t
        beyond_ms; /* input that is later in both Kafka and event time is not wanted; INT64_MAX for none */
    int64_t read_at_ms;
    struct resume_offsets resume;
    struct record_sink aborted; /* of all inputs; zeroed until one has such records */
    struct arena arena;
};

/* Each array has one position for every partition, by its number. */
struct topic_capture {
    struct capture_job *job;
    const struct topic *topic;
    size_t count;
    const struct input *input; /* NULL for any other topic */
    struct position *starts, *ends;
    struct position *high_watermarks; /* taken before the ends, so past them only if a transaction is open */
    struct position *unsettled;       /* of an input: records from here on get MARK_UNSETTLED */
    struct position *committed;       /* of an input: the offsets of the pipeline's group */
};

/* `time_ms` is for OFFSETS_AT_TIME. The answer is in the job's arena. */
MUST_USE bool topic_capture_ask(const struct topic_capture *capture, enum offset_kind kind, int64_t time_ms,
                                struct position **answer, struct error *error);

/* Fixes where the reading will end: at what is committed by now. */
MUST_USE bool topic_capture_take_ends(struct topic_capture *capture, struct error *error);

/* Sets the starts, and lowers the ends of an input to what is wanted. */
MUST_USE bool topic_capture_read(struct topic_capture *capture, struct record_sink sink, struct error *error);

#endif
