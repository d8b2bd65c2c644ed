/* The reference pipeline's logic, apart from Kafka, the disk and the wall clock. What it publishes depends
 * only on the sequence of these calls, so making them again rebuilds it exactly. */
#ifndef REFERENCE_PROCESSOR_H
#define REFERENCE_PROCESSOR_H

#include "spec/pipeline.h"
#include "wire/record.h"

/* A destination of 0 or more is the results of that metric. A log record's value is one line. */
enum {
    DESTINATION_DEAD_LETTER = -1,
    DESTINATION_LATE = -2,
    DESTINATION_LOG = -3
};

struct record_output {
    bool (*send)(void *context, int destination, const struct record *record, struct error *error);
    void *context;
};

struct processor;

/* Refuses a contract that has a query, or several inputs. */
MUST_USE bool processor_check_contract(const struct contract *contract, struct error *error);

MUST_USE bool processor_new(struct processor **out, const struct contract *contract, enum defect defect,
                            int32_t partition_count, struct error *error);
void processor_free(struct processor *processor);

/* Fails on a record that the pipeline cannot go past. */
MUST_USE bool processor_take(struct processor *processor, const struct record *record, struct error *error);

/* For a defect that skips a record: only logs it, if it would have counted. */
MUST_USE bool processor_skip(struct processor *processor, const struct record *record, struct error *error);

/* The partition stops holding the watermark back, until its next record. */
void processor_set_idle(struct processor *processor, int32_t partition);
bool processor_is_idle(const struct processor *processor, int32_t partition);

/* Gives all the output since the last call. An output with no `send` discards it. */
MUST_USE bool processor_publish(struct processor *processor, struct record_output output,
                                struct error *error);

#endif
