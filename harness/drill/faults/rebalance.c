#include "base/clock.h"
#include "drill/faults/disruption.h"
#include "drill/pacing.h"
#include "kafka/idle_member.h"

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    DISRUPTION_KEY_EVENTS(
        "how many events that count are sent between `at` and the rebalance; 200 by default"),
    DISRUPTION_KEY_HOLD(
        "the wall time that the new member stays at the end of its span; past_idle by default"),
    {0},
};

static void prepare(struct fault *fault)
{
    disruption_prepare(fault);
    ((struct disruption *)fault)->events = 200;
}

enum {
    LOOK_PAUSE_MS = 50,
    SECOND_ROUND_MS = 20000 /* a cooperative group moves partitions in a second rebalance */
};

struct rebalance {
    struct injection injection;
    struct idle_member *idle_member;
};

static bool await_member(struct rebalance *rebalance, enum idle_member_state *state, struct error *error)
{
    struct drill_state *drill = rebalance->injection.drill;
    int64_t deadline_ms = clock_steady_ms() + drill->pipeline->drain_timeout_ms;
    do {
        if (!idle_member_advance(rebalance->idle_member, state, error)) {
            return false;
        }
        if (*state == MEMBER_UNASSIGNED) {
            deadline_ms = LESSER(deadline_ms, clock_steady_ms() + SECOND_ROUND_MS);
        } else if (*state != MEMBER_JOINING) {
            return true;
        }
        if (!pacing_wait_until(drill, clock_steady_ms() + LOOK_PAUSE_MS, error)) {
            return false;
        }
    } while (!drill->halted && clock_steady_ms() < deadline_ms);
    return true;
}

static bool heal(struct injection *injection, struct error *error)
{
    (void)error;
    idle_member_free(((struct rebalance *)injection)->idle_member);
    injection->in_force = false;
    return true;
}

static bool inject(struct injection *injection, struct error *error)
{
    struct rebalance *rebalance = (struct rebalance *)injection;
    struct drill_state *drill = injection->drill;
    const char *group = drill->topics.group;
    if (group == NULL) {
        return injection_miss(injection, "the pipeline file names no `group`");
    }
    enum idle_member_state state = MEMBER_JOINING;
    rebalance->idle_member = idle_member_new(
        cluster_settings(drill->cluster), group,
        drill->topics.items[fault_first_input(&injection->options->fault)->input->index].name);
    injection->in_force = true;
    if (!await_member(rebalance, &state, error)) {
        return false;
    }
    switch (state) {
    case MEMBER_REBALANCED:
        return true;
    case MEMBER_ALONE:
        (void)injection_miss(
            injection, "the group %s shows no member, as when a pipeline assigns its own partitions", group);
        break;
    case MEMBER_CANNOT_JOIN:
        (void)injection_miss(injection,
                             "the group %s uses the assignor '%s', which only its own kind can join; start a "
                             "second instance with a `command` fault",
                             group, idle_member_protocol(rebalance->idle_member));
        break;
    case MEMBER_OTHER_PROTOCOL:
        (void)injection_miss(injection,
                             "the group %s uses a protocol that no plain consumer can join, such as "
                             "group.protocol=streams; start a second instance with a `command` fault",
                             group);
        break;
    case MEMBER_UNASSIGNED:
        (void)injection_miss(injection, "no partition moved in the group %s; raise traffic.partitions",
                             group);
        break;
    case MEMBER_JOINING:
        (void)injection_miss(injection, "the group %s did not settle with a new member within drain.timeout",
                             group);
        break;
    }
    if (state == MEMBER_ALONE) {
        drill->cannot_apply =
            "its consumer group shows no member, as when a pipeline assigns its own partitions";
    } else if (state == MEMBER_CANNOT_JOIN || state == MEMBER_OTHER_PROTOCOL) {
        drill->cannot_apply = "only a second instance of the pipeline could join its consumer group";
    }
    return heal(injection, error);
}

static bool observe(struct injection *injection, struct error *error)
{
    return pacing_flush(injection->drill, error) && drill_state_sample(injection->drill, error);
}

static const struct disruption_method method = {
    .size = sizeof(struct rebalance),
    .blockage = BLOCKAGE_CERTAIN,
    .not_embedded = "cannot describe a consumer group, as rebalance needs",
    .inject = inject,
    .observe = observe,
    .heal = heal,
};

const struct fault_kind fault_rebalance = {
    .name = "rebalance",
    .summary = "A member joins the pipeline's consumer group, takes partitions away, and leaves again.",
    .keys = keys,
    .size = sizeof(struct disruption),
    .order = ORDER_WATCHES,
    .no_hits_note = DISRUPTION_NO_HITS,
    .prepare = prepare,
    .begin = disruption_begin,
    .take = disruption_take,
    .end = disruption_end,
    .disruption = &method,
};
