/* Records a running pipeline's topics into a packet. It only reads: it joins no group and commits nothing. */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include "capture/topic_capture.h"
#include "kafka/cluster.h"
#include "packet/writer.h"

struct capture_request {
    const struct setup *setup;
    const struct time_range *windows; /* by metric; TIME_NONE and INT64_MAX for no limit */
    bool read_events;
    bool read_results;    /* also the dead-letter and late topics, if the pipeline names them */
    bool complete;        /* the user says that the pipeline has finished, so nothing is waited for */
    int64_t read_from_ms; /* a Kafka timestamp to read from, if the windows need no earlier; else INT64_MAX */
    struct resume_offsets resume;
};

/* The time from which records are needed to judge the metric's windows from `since_ms` on; or TIME_NONE. */
int64_t capture_lead_in_ms(const struct metric *metric, int64_t since_ms);

/* Whether the pipeline file names the topics that the request needs. Touches no cluster. */
MUST_USE bool capture_check(const struct capture_request *request, struct error *error);

/* Adds the streams, the partitions, a checkpoint and the cluster's facts. The caller finishes the packet. */
MUST_USE bool capture_run(const struct capture_request *request, struct cluster *cluster,
                          struct packet_writer *writer, struct error *error);

/* Gives the sink the newest records of each partition of one topic: about `most` in all. */
MUST_USE bool capture_sample(struct cluster *cluster, const char *topic, int64_t most,
                             struct record_sink sink, struct error *error);

#endif
