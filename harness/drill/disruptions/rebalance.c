#include "base/clock.h"
#include "drill/disruptions/method.h"
#include "drill/pacing.h"
#include "kafka/intruder.h"

enum {
    LOOK_PAUSE_MS = 50,
    SECOND_ROUND_MS = 20000 /* a cooperative group moves partitions in a second rebalance */
};

struct rebalance {
    struct act act;
    struct intruder *intruder;
};

static bool await_intrusion(struct rebalance *rebalance, enum intrusion *state, struct error *error)
{
    struct rig *rig = rebalance->act.rig;
    int64_t deadline_ms = clock_steady_ms() + rig->pipeline->drain_timeout_ms;
    do {
        if (!intruder_advance(rebalance->intruder, state, error)) {
            return false;
        }
        if (*state == INTRUSION_IDLE) {
            deadline_ms = LESSER(deadline_ms, clock_steady_ms() + SECOND_ROUND_MS);
        } else if (*state != INTRUSION_PENDING) {
            return true;
        }
        if (!pacing_wait_until(rig, clock_steady_ms() + LOOK_PAUSE_MS, error)) {
            return false;
        }
    } while (!rig->halted && clock_steady_ms() < deadline_ms);
    return true;
}

static bool heal(struct act *act, struct error *error)
{
    (void)error;
    intruder_free(((struct rebalance *)act)->intruder);
    act->in_force = false;
    return true;
}

static bool inject(struct act *act, struct error *error)
{
    struct rebalance *rebalance = (struct rebalance *)act;
    struct rig *rig = act->rig;
    const char *group = rig->topics.group;
    if (group == NULL) {
        return act_miss(act, "the pipeline file names no `group`");
    }
    enum intrusion state = INTRUSION_PENDING;
    rebalance->intruder =
        intruder_new(cluster_settings(rig->cluster), group, rig->topics.items[TOPIC_INPUT].name);
    act->in_force = true;
    if (!await_intrusion(rebalance, &state, error)) {
        return false;
    }
    switch (state) {
    case INTRUSION_DONE:
        return true;
    case INTRUSION_EMPTY:
        (void)act_miss(act,
                       "the group %s shows no member, as when a pipeline assigns its own partitions or uses "
                       "group.protocol=consumer",
                       group);
        break;
    case INTRUSION_FOREIGN:
        (void)act_miss(act,
                       "the group %s uses the assignor '%s', which only its own kind can join; start a "
                       "second instance with a `command` fault",
                       group, intruder_protocol(rebalance->intruder));
        break;
    case INTRUSION_IDLE:
        (void)act_miss(act, "no partition moved in the group %s; raise traffic.partitions", group);
        break;
    case INTRUSION_PENDING:
        (void)act_miss(act, "the group %s did not settle with a new member within drain.timeout", group);
        break;
    }
    return heal(act, error);
}

static bool observe(struct act *act, struct error *error)
{
    return pacing_flush(act->rig, error) && rig_sample(act->rig, error);
}

const struct method method_rebalance = {
    .size = sizeof(struct rebalance),
    .hindrance = HINDRANCE_CERTAIN,
    .not_embedded = "cannot describe a consumer group, as rebalance needs",
    .inject = inject,
    .observe = observe,
    .heal = heal,
};
