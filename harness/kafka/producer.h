/* Sends records, in order within a partition, and tells what became of each. */
#ifndef KAFKA_PRODUCER_H
#define KAFKA_PRODUCER_H

#include "kafka/config/settings.h"
#include "wire/record.h"

/* An unknown send may be in the log or not. */
enum send_outcome {
    SEND_ACKNOWLEDGED,
    SEND_FAILED,
    SEND_UNKNOWN,
    SEND_OUTCOME_COUNT
};

/* "acknowledged", "failed", "unknown". */
extern const char *const send_outcome_names[SEND_OUTCOME_COUNT];

struct send_report {
    uint64_t number; /* how many sends came before it */
    enum send_outcome outcome;
    int64_t offset; /* negative unless it was acknowledged */
};

/* All may be zero. */
struct producer_options {
    const char *compression; /* lz4, zstd, gzip or snappy */
    bool idempotent;         /* a retry is never stored twice or out of order; the start is slower */
    bool is_embedded;        /* that cluster refuses no request, so none is retried after a later one */
    bool sends_in_bulk;      /* a record may wait longer for its batch to fill, unless it is flushed */
    /* Called once for each send, from within the producer's functions. */
    void (*report)(void *context, const struct send_report *report);
    void *context;
    const char *transaction; /* its transactional.id, which needs `idempotent` */
    int64_t transaction_timeout_ms;
};

struct producer;

/* The settings must outlive the producer. */
MUST_USE bool producer_new(struct producer **out, const struct settings *settings,
                           const struct producer_options *options, struct error *error);

/* Drops what was not flushed, with no report. */
void producer_free(struct producer *producer);

/* Looks the topic up now, so that the first send to it need not. */
MUST_USE bool producer_prepare(struct producer *producer, const char *topic, struct error *error);

/* Copies the record's key, value and headers, and waits if the queue is full. PARTITION_NONE picks by key, as
 * Java does; a timestamp of TIME_NONE means now. A record that is refused is a failed send, not an error. */
MUST_USE bool producer_send(struct producer *producer, const char *topic, const struct record *record,
                            struct error *error);

/* For a producer's one transaction. Aborting one that never began does nothing, and no signal stops it. */
MUST_USE bool producer_begin_transaction(struct producer *producer, struct error *error);
MUST_USE bool producer_abort_transaction(struct producer *producer, struct error *error);

/* Gives the reports that have come, without waiting. */
void producer_poll(struct producer *producer);

/* Sends what is queued at once, and waits for its reports. Returns whether none is outstanding. */
bool producer_wait(struct producer *producer, int64_t timeout_ms);

/* The same, but it is an error unless every send so far was acknowledged. */
MUST_USE bool producer_flush(struct producer *producer, int64_t timeout_ms, struct error *error);

/* Gives up on the outstanding sends, which are reported as failed or unknown. */
void producer_abandon(struct producer *producer);

int64_t producer_count(const struct producer *producer, enum send_outcome outcome);

/* Why the first send that was not acknowledged was not; NULL if there is none. */
const char *producer_problem(const struct producer *producer);

#endif
