/* Each engine's watermark: which events it may have dropped, and which windows it must have closed.
 * tests/engines/test_real_watermarks.py shows on the real engines that they act so. */
#include "support/judge.h"

#define OTHER_PARTITION "s0-34 x,at=590,amount=1234.56,partition=1 s35-119", "* -x"

static const struct judge_case scopes[] = {
    {"max", OTHER_PARTITION, "complete; pipeline.watermark.scope=max", "fail; found: late_dropped exact x"},
    {"min, with an idle timeout", OTHER_PARTITION,
     "complete; pipeline.watermark={scope: min, idle_timeout: 1s}", "fail; found: late_dropped exact x"},
    {"key", OTHER_PARTITION, "complete; pipeline.watermark.scope=key", "fail; found: late_dropped exact x"},
    {"min", OTHER_PARTITION, "complete; pipeline.watermark.scope=min",
     "fail; found: events_missing exact x; /findings/0/detail has slowest partition"},
    {"partition", OTHER_PARTITION, "complete; pipeline.watermark.scope=partition",
     "fail; found: events_missing exact x; /findings/0/detail has slowest partition"},
};

#define ENGINE(name)                                                                                         \
    "metric.lateness.max_dropped=9; results.window_start=window_start; results.key_format=plain; "           \
    "results.group={till: till}; pipeline.engine=" name
#define FIRST "first,at=10,amount=100 "
#define BEHIND " behind,at=20,amount=31"

/* A record dated far ahead comes between two sales. The second may be dropped if that moved the watermark. */
#define LEADER(name, record, rows, engine, verdict)                                                          \
    {                                                                                                        \
        engine ": " name, FIRST record BEHIND, rows, "complete; " ENGINE(engine),                            \
            verdict "; /cells/mismatched: 1"                                                                 \
    }
#define LEADERS(engine, filtered, copy, malformed)                                                           \
    LEADER("a counted event", "ahead,at=2000,amount=7", "first ahead", engine, "pass"),                      \
        LEADER("a filtered event", "ahead,at=2000,amount=7,kind=test", "first", engine, filtered),           \
        LEADER("a copy", "first,at=2000,amount=7", "first", engine, copy),                                   \
        LEADER("a malformed record", "ahead,at=2000,amount=n/a", "first", engine, malformed)

static const struct judge_case leaders[] = {
    LEADERS("generic", "pass", "pass", "pass"),
    LEADERS("flink-sql", "pass", "pass", "pass"),
    LEADERS("flink", "pass", "pass", "pass"),
    LEADERS("spark", "fail", "pass", "fail"),
    LEADERS("kafka-streams", "fail", "fail", "fail"),
    LEADERS("ksqldb", "fail", "fail", "fail"),
    LEADERS("quix", "fail", "fail", "fail"),
    LEADERS("quix; pipeline.watermark.after=filter", "fail", "pass", "fail"),
    LEADERS("spark; pipeline.watermark.after=source", "pass", "pass", "pass"),
    LEADERS("flink; pipeline.watermark.after=dedup", "fail", "fail", "fail"),
};

/* The second window's row is missing, and only the last event is past its end and lateness. */
#define THREE_WINDOWS "x,at=0,amount=100 y,at=700,amount=31 z,at=1210,amount=5 ahead,at=1300,amount=7"
#define CLOSED "fail; /cells/compared: 2"
#define STILL_OPEN "pass; /cells/compared: 1"
#define CLOSING(engine, filtered)                                                                            \
    {engine ": a counted event closes a window", THREE_WINDOWS, "x", ENGINE(engine), CLOSED},                \
    {                                                                                                        \
        engine ": a filtered event may", THREE_WINDOWS ",kind=test", "x", ENGINE(engine), filtered           \
    }

static const struct judge_case closing[] = {
    CLOSING("generic", CLOSED),   CLOSING("flink-sql", CLOSED),         CLOSING("flink", CLOSED),
    CLOSING("spark", STILL_OPEN), CLOSING("kafka-streams", STILL_OPEN), CLOSING("ksqldb", STILL_OPEN),
    CLOSING("quix", STILL_OPEN),
};

#define OVERTAKEN(engine, by, verdict)                                                                       \
    {                                                                                                        \
        engine ": overtaken by " by, FIRST "ahead,at=2000,amount=7," by BEHIND, "first ahead",               \
            "complete; keyed_by_id; " ENGINE(engine), verdict                                                \
    }

/* Till a has no row for the second window, and both partitions then go past it with events of one till. */
#define PUBLISHED                                                                                            \
    "e0-3,step=1,amount=1 e4-7,at=4,step=1,amount=5,till=b f0-1,at=700,step=1,amount=2,till=b "              \
    "~e1-7/2,partition=1 ~f1,partition=1 "
#define PASSED(engine, scope, till, verdict)                                                                 \
    {                                                                                                        \
        engine ": passed by till " till,                                                                     \
            PUBLISHED "unpublished,at=710,amount=31 ahead0-1,at=1300,amount=7,till=" till                    \
                      " ~ahead1,partition=1",                                                                \
            "e0-7 f0-1", "keyed_by_id; " ENGINE(engine) "; pipeline.watermark.scope=" scope, verdict         \
    }

static const struct judge_case after_re_keying[] = {
    OVERTAKEN("quix", "till=a,partition=1", "pass"),
    OVERTAKEN("quix", "till=b,partition=0", "fail"),
    OVERTAKEN("ksqldb", "till=a,partition=1", "pass"),
    OVERTAKEN("ksqldb", "till=b,partition=0", "pass"),
    OVERTAKEN("ksqldb", "till=b,partition=1", "fail"),
    OVERTAKEN("kafka-streams", "till=a,partition=1", "fail"),
    PASSED("quix", "key", "a", "fail"),
    PASSED("quix", "key", "b", "pass"),
    PASSED("ksqldb", "partition", "a", "fail"),
    PASSED("ksqldb", "partition", "b", "pass"),
    PASSED("kafka-streams", "max", "a", "fail"),
    PASSED("kafka-streams", "max", "b", "pass"),
};

int main(void)
{
    return RUN_CASES(scopes) + RUN_CASES(leaders) + RUN_CASES(closing) + RUN_CASES(after_re_keying);
}
