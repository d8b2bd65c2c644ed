/* The contract: what the right numbers are. Immutable once read; it lives in the reader's arena. */
#ifndef SPEC_CONTRACT_H
#define SPEC_CONTRACT_H

#include "spec/expression.h"
#include "spec/input.h"
#include "spec/query.h"
#include "spec/signal.h"
#include "spec/window_grid.h"

enum {
    METRICS_MAX = 64,
    MEASURES_MAX = 32,
    ALERTS_MAX = 256
};

enum measure_kind {
    MEASURE_COUNT,
    MEASURE_SUM,
    MEASURE_MIN,
    MEASURE_MAX,
    MEASURE_AVG,
    MEASURE_COUNT_DISTINCT
};

extern const char *const measure_kind_names[];

struct measure {
    const char *name;
    enum measure_kind kind;
    int field;                    /* of a count; FIELD_NONE counts events */
    struct expression expression; /* of the other kinds, over field indexes */
    struct amount tolerance;
    bool empty_is_zero; /* over no values it is 0, not null */
    struct filter where;
};

enum lateness_policy {
    LATENESS_DROP,
    LATENESS_RESTATE,
    LATENESS_SIDE_OUTPUT
};

extern const char *const lateness_policy_names[];

struct lateness {
    int64_t allowed_ms;
    enum lateness_policy policy;
    struct amount max_dropped;
    int64_t horizon_ms; /* under restate; 0 for none */
};

/* left OP right, over measure indexes. */
struct assertion {
    const char *text;
    struct expression left, right;
    bool when_less, when_equal, when_greater;
};

enum backpressure {
    BACKPRESSURE_SPILL,
    BACKPRESSURE_DROP,
    BACKPRESSURE_SAMPLE,
    BACKPRESSURE_UNSTATED
};

struct sla {
    bool given;
    int64_t freshness_ms;
    bool states_correctness;
    struct amount correctness;
    int64_t period_ms; /* of event time, over which correctness is taken; 0 for the whole run */
    double availability;
    int64_t restatement_ms;
    int64_t recovery_ms;
};

/* Service levels that every metric of one `class` begins with. */
struct service_class {
    const char *name;
    struct sla sla;
};

enum window_clock {
    CLOCK_EVENT,
    CLOCK_PROCESSING
};

struct metric {
    const char *name;
    const char *definition;
    const char *class_name;
    const struct input *input; /* that its fields are of; for a query, which may read all, the first */
    struct query *query;       /* NULL if it is built in; else it has no windows, groups or measures here */
    struct grid grid;
    struct grid drill_grid;  /* the same; if it has no windows, tumbling ones of its timescale stand in */
    enum window_clock clock; /* processing time is the Kafka timestamp */
    struct field_list group_by;
    struct filter where;
    struct measure *measures;
    size_t measure_count;
    struct lateness lateness;
    struct assertion *asserts;
    size_t assert_count;
    enum backpressure backpressure;
    struct sla sla;
    struct text_list upstream, downstream;
};

struct alert {
    const char *name;
    struct threshold when;
    const char *owner; /* the contract's, unless it names its own; may be NULL */
    struct text_list diagnose;
    const char *action;
};

struct contract {
    const char *name;
    const char *version;
    const char *owner_team;
    const char *owner_contact;
    struct input *inputs;
    size_t input_count;
    struct service_class *classes;
    size_t class_count;
    struct metric *metrics;
    size_t metric_count;
    struct alert *alerts;
    size_t alert_count;
};

extern const struct key contract_keys[];

MUST_USE bool contract_read(struct contract *contract, const struct node *root, struct reader *reader);

/* -1 if there is none of that name. */
int contract_find_metric(const struct contract *contract, struct span name);
int contract_find_input(const struct contract *contract, struct span name);

/* Reads the name of one of its inputs. */
MUST_USE bool contract_read_input_name(const struct contract *contract, struct reader *reader,
                                       const struct node *node, int *index);

bool contract_has_query(const struct contract *contract);

/* A query may read any input. */
static inline bool metric_reads(const struct metric *metric, const struct input *input)
{
    return metric->query != NULL || metric->input->index == input->index;
}

/* "orders, payments". */
const char *contract_input_names(const struct contract *contract, struct arena *arena);

/* The schema registry that its inputs share; NULL if none names one. */
const char *contract_registry(const struct contract *contract);

/* The largest window or timescale, and the smallest allowed lateness. */
struct scale contract_scale(const struct contract *contract);

/* A copy of the contract, with its own metrics and inputs, which the caller may then change. */
struct contract *contract_copy(const struct contract *contract, struct arena *arena);

/* How many of this many events max_dropped allows to be dropped. */
int64_t lateness_drop_budget(const struct lateness *lateness, int64_t events);

/* How long after a window's end the pipeline must still count its events; INT64_MAX for ever. */
static inline int64_t lateness_limit_ms(const struct lateness *lateness)
{
    return lateness->policy != LATENESS_RESTATE ? lateness->allowed_ms
           : lateness->horizon_ms > 0           ? lateness->horizon_ms
                                                : INT64_MAX;
}

#endif
