/* How the pipeline behaved during a run: its lags, troubles, alerts, recoveries and service levels. Like the
 * rest of a judgement it comes from the packet alone. Instants are wall time. */
#ifndef JUDGE_HEALTH_HEALTH_H
#define JUDGE_HEALTH_HEALTH_H

#include "judge/check.h"
#include "spec/scenario.h"
#include "watch/diagnosis.h"
#include "watch/threshold_state.h"

struct lag_point {
    int64_t at_ms;
    int64_t value; /* milliseconds if signal_is_duration(), else records */
};

/* One lag of one input partition. It has no points if it was not observed. */
struct lag_series {
    LIST(struct lag_point) points;
    int64_t greatest; /* NOT_OBSERVED if it has none */
};

enum alert_state {
    ALERT_NOT_OBSERVED,
    ALERT_QUIET,
    ALERT_PENDING, /* it never fired, but was above its threshold when the run ended */
    ALERT_FIRING,
    ALERT_CLEARED
};

/* "not observed", "quiet", "pending", "firing", "cleared". */
extern const char *const alert_state_names[];

struct alert_result {
    const struct alert *alert;
    enum alert_requirement requirement;
    enum alert_state state; /* at the end */

    LIST(struct episode) episodes;
    struct threshold_state threshold;
};

/* How long after one fault ended the lags were back to what they were before the faults. */
struct recovery {
    const struct fault_fact *fault;
    int64_t took_ms; /* NOT_OBSERVED under virtual time, or if the fault never ended */
    bool recovered;  /* if not, took_ms is how long it was watched */
};

enum sla_kind {
    SLA_FRESHNESS,
    SLA_CORRECTNESS,
    SLA_AVAILABILITY,
    SLA_RESTATEMENT,
    SLA_RECOVERY
};

/* "freshness", "correctness", "availability", "restatement", "recovery". */
extern const char *const sla_kind_names[];

/* For "the contract allows 15m", and "the contract requires 99%". */
static inline const char *sla_limit_verb(enum sla_kind kind)
{
    return kind == SLA_AVAILABILITY ? "requires" : "allows";
}

struct sla_result {
    const struct metric *metric;
    enum sla_kind kind;
    enum verdict verdict; /* fail, inconclusive, pass or not observed */
    const char *unit;     /* of the two numbers: "ms", "ratio" (1 is 100%) or "absolute" */
    double limit, observed;
    const char *limit_text;    /* "15m", "0.01% in any 1d" */
    const char *observed_text; /* NULL if it was not observed, and `observed` then means nothing */
    const char *detail;        /* where it was worst, or why it was not observed; may be NULL */
};

struct health {
    bool real_time;                          /* the traffic ran at 1x */
    int64_t clock_offset_ms;                 /* then, wall time less the traffic's event time */
    struct partition_index partitions;       /* every partition here goes by it */
    LIST(struct lag_series) lags[LAG_COUNT]; /* by signal, then partition */
    LIST(struct trouble_period) troubles;
    LIST(struct alert_result) alerts; /* one for each of the contract's */
    LIST(struct recovery) recoveries; /* one for each fault */
    LIST(struct sla_result) slas;     /* one for each level that each metric states */
};

/* The scenario may be NULL. The health borrows from both, and keeps its texts in the arena. Free it even if
 * this fails. */
MUST_USE bool health_assess(struct health *health, const struct analysis *analysis,
                            const struct scenario *scenario, struct arena *arena, struct error *error);
void health_free(struct health *health);

#endif
