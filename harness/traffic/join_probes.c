#include "traffic/join_probes.h"

#define PROBED_SHARE 0.05

enum {
    WAITING_MAX = 1024
};

enum edge {
    EDGE_JUST_BEFORE,
    EDGE_SAME_TIME,
    EDGE_OVERTAKES, /* later than its partner, by as much as the partner is out of order */
    EDGE_LAST,
    EDGE_JUST_AFTER,
    EDGE_COUNT
};

void join_probes_free(struct join_probes *probes)
{
    for (size_t i = 0; i < probes->waiting.count; i++) {
        buffer_free(&probes->waiting.items[i].text);
    }
    free(probes->waiting.items);
    buffer_free(&probes->partner);
}

/* Frees it too, but only afterwards: the send's key may be its text. */
static bool send_probe(struct join_probe *probe, struct chain *chain, uint32_t marks, struct error *error)
{
    const struct partner_value partner = {probe->partners->field, {probe->kind, buffer_span(&probe->text)}};
    const struct event_request request = {probe->time_ms, PARTITION_NONE, .must_count = true,
                                          .metric = METRIC_ANY, .partner = &partner};
    struct step send = {0};
    uint64_t metrics = 0;
    bool ok = generator_make(chain->plan->inputs[probe->partners->input->index].generator, &request, &send,
                             &metrics, error);
    send.record.marks |= marks;
    ok = ok && chain_send(chain, &send, error);
    buffer_free(&probe->text);
    return ok;
}

static int64_t edge_time_ms(const struct plan_state *plan, const struct partners *partners, enum edge edge,
                            int64_t partner_ms)
{
    int64_t within_ms = partners->refers->within_ms;
    int64_t last_ms = within_ms > 0 ? partner_ms + within_ms : plan->clock_ms;
    const int64_t times_ms[EDGE_COUNT] = {
        partner_ms - 1, partner_ms, LESSER(plan->clock_ms, last_ms), last_ms,
        time_round_up(plan->inputs[partners->input->index].precision, last_ms + 1)};
    return times_ms[edge];
}

static void add_waiting(struct join_probes *probes, struct join_probe probe)
{
    size_t i = probes->waiting.count;
    LIST_PUSH(probes->waiting, probe);
    for (; i > 0 && probes->waiting.items[i - 1].time_ms <= probe.time_ms; i--) {
        probes->waiting.items[i] = probes->waiting.items[i - 1];
    }
    probes->waiting.items[i] = probe;
}

static bool send_before_partner(struct join_probes *probes, struct join_probe *probe, struct chain *chain,
                                const struct step *partner, struct error *error)
{
    /* The partner's bytes may be those of the probe's own generator. */
    probes->partner.length = 0;
    step_pack(&probes->partner, partner);
    struct unpacker in = unpacker_of(buffer_span(&probes->partner));
    struct step kept = step_unpack(&in);
    /* It is then further behind than the traffic's disorder allows. */
    bool is_behind = probe->time_ms < partner->event_time_ms && probe->time_ms < chain->plan->latest_ms;
    return send_probe(probe, chain, is_behind ? MARK_LATE_ON_PURPOSE : 0, error) &&
           chain_send(chain, &kept, error);
}

bool join_probes_send_partner(struct join_probes *probes, struct chain *chain, const struct step *send,
                              struct error *error)
{
    struct plan_state *plan = chain->plan;
    for (size_t i = 0; i < plan->partners.count; i++) {
        struct partners *partners = &plan->partners.items[i];
        if (partners->refers->input != send->record.input || !random_chance(&probes->random, PROBED_SHARE)) {
            continue;
        }
        enum edge edge = (enum edge)random_below(&probes->random,
                                                 partners->refers->within_ms > 0 ? EDGE_COUNT : EDGE_LAST);
        struct join_probe probe = {edge_time_ms(plan, partners, edge, send->event_time_ms), partners};
        bool fits = probe.time_ms >= plan->start_ms && probe.time_ms < plan->end_ms &&
                    (edge < EDGE_LAST || probes->waiting.count < WAITING_MAX);
        const struct partner *partner = fits ? partners_take_latest(partners) : NULL;
        if (partner == NULL) {
            continue;
        }
        probe.kind = partner->kind;
        buffer_add(&probe.text, buffer_span(&partner->text));
        if (edge < EDGE_LAST) {
            return send_before_partner(probes, &probe, chain, send, error);
        }
        add_waiting(probes, probe);
    }
    return chain_send(chain, send, error);
}

int64_t join_probes_next_ms(const struct join_probes *probes)
{
    return probes->waiting.count > 0 ? probes->waiting.items[probes->waiting.count - 1].time_ms : INT64_MAX;
}

bool join_probes_send_next(struct join_probes *probes, struct chain *chain, struct error *error)
{
    return send_probe(&probes->waiting.items[--probes->waiting.count], chain, 0, error);
}
