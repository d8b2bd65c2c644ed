#include "base/clock.h"
#include "drill/faults/disruption.h"
#include "drill/pacing.h"
#include "kafka/replication.h"

struct outage_options {
    struct disruption disruption;
    int64_t partition; /* whose leader goes down */
};

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    DISRUPTION_KEY_EVENTS("how many events that count are sent between `at` and the outage; 200 by default"),
    DISRUPTION_KEY_HOLD(
        "the wall time that passes once the broker is down, before more is sent; past_idle by default"),
    {"partition", read_fault_partition, offsetof(struct outage_options, partition),
     "the input partition whose leader goes down; 0 by default", .most = PARTITION_NUMBER_MAX},
    {0},
};

static void prepare(struct fault *fault)
{
    disruption_prepare(fault);
    ((struct disruption *)fault)->events = 200;
}

enum {
    POLL_MS = 20,
    PROBE_MS = 100,
    FAILOVER_MS = 120000
};

struct outage {
    struct injection injection;
    int32_t broker;
};

static const char *input_of(const struct injection *injection)
{
    return injection->drill->topics.items[fault_first_input(&injection->options->fault)->input->index].name;
}

static int32_t partition_of(const struct injection *injection)
{
    return (int32_t)((const struct outage_options *)injection->options)->partition;
}

/* Unlike pacing_wait_until, it asks the cluster nothing. */
static bool hold(struct injection *injection, struct error *error)
{
    for (int64_t until_ms = clock_steady_ms() + injection->options->hold_ms;
         !injection->drill->halted && clock_steady_ms() < until_ms;) {
        if (!clock_check(error) || !recorder_poll(injection->drill->recorder, POLL_MS, error)) {
            return false;
        }
        drill_state_watch(injection->drill);
    }
    return true;
}

static bool heal(struct injection *injection, struct error *error)
{
    return cluster_start_broker(injection->drill->cluster, ((struct outage *)injection)->broker, error);
}

/* Its one broker is all of it, so nothing can be sent until that is back. */
static bool stop_embedded_broker(struct injection *injection, struct error *error)
{
    struct cluster *cluster = injection->drill->cluster;
    ((struct outage *)injection)->broker = 1;
    injection->in_force = true;
    if (!cluster_stop_broker(cluster, 1, error)) {
        return false;
    }
    if (admin_probe(cluster_settings(cluster), PROBE_MS)) {
        (void)injection_miss(injection, "the embedded broker went on answering");
    }
    if (!hold(injection, error)) {
        return false;
    }
    injection->in_force = false;
    return heal(injection, error);
}

static bool kill_leader(struct injection *injection, struct error *error)
{
    struct outage *outage = (struct outage *)injection;
    struct drill_state *drill = injection->drill;
    struct replication replication;
    if (!replication_find(&replication, cluster_settings(drill->cluster), input_of(injection),
                          partition_of(injection), error)) {
        return false;
    }
    if (replication.leader < 0 || replication.in_sync < BROKERS_MAX) {
        return injection_miss(injection,
                              "the partition has %d of %d replicas in sync, so no broker can be spared",
                              replication.in_sync, BROKERS_MAX);
    }
    const struct owed_heal owed = {
        arena_printf(&drill->arena, "broker %d of the local cluster is down", replication.leader)};
    if (cluster_is_persistent(drill->cluster) &&
        !pending_heal_save(&injection->heal, &owed, &drill->arena, error)) {
        return false;
    }
    outage->broker = replication.leader;
    injection->in_force = true;
    return cluster_stop_broker(drill->cluster, outage->broker, error) && hold(injection, error);
}

static bool inject(struct injection *injection, struct error *error)
{
    struct cluster *cluster = injection->drill->cluster;
    if (cluster_kind(cluster) == CLUSTER_EXTERNAL) {
        return injection_miss(injection,
                              "the drill ends no broker of your own cluster; use a `command` fault, or "
                              "--cluster local");
    }
    if (cluster_kind(cluster) == CLUSTER_EMBEDDED) {
        /* It would store a retried send twice. */
        return pacing_flush(injection->drill, error) && stop_embedded_broker(injection, error);
    }
    if (cluster_count_brokers(cluster) < BROKERS_MAX) {
        return injection_miss(
            injection,
            "it needs three brokers, and the local cluster has %d running; after `paritydrill "
            "cluster down` a drill starts three, as `cluster up --brokers 3` does",
            cluster_count_brokers(cluster));
    }
    return kill_leader(injection, error);
}

/* The hit shows when another broker leads the partition. */
static bool observe(struct injection *injection, struct error *error)
{
    const struct outage *outage = (struct outage *)injection;
    struct drill_state *drill = injection->drill;
    struct replication replication;
    for (int64_t deadline_ms = clock_steady_ms() + FAILOVER_MS; clock_steady_ms() < deadline_ms;) {
        if (!replication_find(&replication, cluster_settings(drill->cluster), input_of(injection),
                              partition_of(injection), error) ||
            !pacing_wait_until(drill, clock_steady_ms() + PROBE_MS, error) || !clock_check(error)) {
            return false;
        }
        if (replication.leader >= 0 && replication.leader != outage->broker) {
            drill_state_note(drill,
                             arena_printf(&drill->arena,
                                          "broker %d was killed, and broker %d took partition %d over",
                                          outage->broker, replication.leader, partition_of(injection)));
            return pacing_flush(drill, error);
        }
    }
    return injection_miss(injection, "no other broker took the partition over");
}

static const struct disruption_method method = {
    .size = sizeof(struct outage),
    .ends_broker = true,
    .may_cause_failover = true,
    .inject = inject,
    .observe = observe,
    .heal = heal,
};

const struct fault_kind fault_broker_outage = {
    .name = "broker_outage",
    .summary = "A broker goes down with events in flight, and comes back.",
    .keys = keys,
    .size = sizeof(struct outage_options),
    .order = ORDER_WATCHES,
    .no_hits_note = DISRUPTION_NO_HITS,
    .prepare = prepare,
    .begin = disruption_begin,
    .take = disruption_take,
    .end = disruption_end,
    .disruption = &method,
};
