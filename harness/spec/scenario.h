/* The scenario: what to do to a pipeline. The options of its faults and its script are read by traffic/. */
#ifndef SPEC_SCENARIO_H
#define SPEC_SCENARIO_H

#include "spec/pipeline.h"

enum {
    FAULTS_MAX = 64,
    PARTITIONS_MAX = 1024
};

/* `start: now`, until the runner reads the clock. */
#define START_NOW TIME_NONE

enum kafka_timestamp {
    TIMESTAMP_SEND,
    TIMESTAMP_EVENT
};

struct traffic {
    int64_t events;
    int64_t span_ms;
    int64_t start_ms;
    bool start_given;
    int32_t partitions[INPUTS_MAX]; /* by input */
    int64_t disorder_ms;
    int64_t stragglers;
    double speed; /* event time per wall time; 0 for as fast as possible */
    enum kafka_timestamp timestamp;
    bool closing;
    const char *from[INPUTS_MAX]; /* a file for each input; all are NULL, or none is */
    const struct node *script;
};

enum expected_verdict {
    EXPECT_FAIL,
    EXPECT_INCONCLUSIVE,
    EXPECT_PASS
};

extern const char *const expected_verdict_names[];

struct expectation {
    bool given;
    enum expected_verdict verdict;
    struct text_list causes; /* of the failures, all of them; empty for any */
    const struct node *cause_node;
};

/* What a scenario requires of one of the contract's alerts. */
enum alert_requirement {
    REQUIRE_FIRES,
    REQUIRE_CLEARS, /* it fires, and has cleared by the end */
    REQUIRE_QUIET,
    REQUIRE_NONE
};

struct scenario {
    const char *name;
    const char *description;
    const char *not_in_gate;        /* why the gate leaves it out, or NULL */
    struct text_list commands_from; /* spec/setup follows these */
    int64_t seed;
    struct traffic traffic;
    const struct node *faults; /* a list, or NULL */
    struct expectation expect;
    enum alert_requirement *alert_requirements; /* one for each of the contract's alerts */
    struct threshold_list abort_when;
    const char *on_alert_command, *on_fail_command; /* in place of the pipeline's */
    struct scale scale;
};

/* Whether the traffic keeps pace with the wall clock. */
static inline bool traffic_is_real_time(const struct traffic *traffic)
{
    return traffic->speed == 1;
}

/* Whether its events are those of a script or of files, and are not generated. */
static inline bool traffic_is_given(const struct traffic *traffic)
{
    return traffic->script != NULL || traffic->from[0] != NULL;
}

extern const struct key scenario_keys[];

MUST_USE bool scenario_read(struct scenario *scenario, const struct contract *contract,
                            const struct pipeline *pipeline, const struct node *root, struct reader *reader);

/* A `--set` for a command line that we print: without its value, if it names a key that holds a command. */
const char *scenario_repeat_override(struct arena *arena, const char *assignment);

#endif
