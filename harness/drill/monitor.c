#include "drill/monitor.h"

#include "base/clock.h"
#include "drill/pager.h"
#include "drill/rig.h"
#include "watch/diagnosis.h"

struct monitor {
    struct rig *rig;
    const struct contract *contract;
    struct tracker *tracker;
    struct sample sample;
    struct diagnosis diagnosis;
    size_t spells_told;
    LIST(struct alarm) alarms; /* the contract's alerts, then the limits of abort_when */
    const char *command;       /* on_alert; may be NULL */
    struct pager *pager;       /* NULL until it is needed */
    struct position *ends;
    int64_t offset_ms; /* TIME_NONE unless the clock runs by itself */
    struct tracker_clock clock;
};

bool monitor_new(struct monitor **out, struct rig *rig, struct error *error)
{
    const struct drill_request *request = rig->request;
    const struct setup *setup = request->setup;
    struct tracker *tracker = NULL;
    if (!tracker_new(&tracker, setup, rig->inlet_count, error)) {
        return false;
    }
    struct monitor *monitor = memory_new(1, sizeof *monitor);
    *monitor = (struct monitor){
        rig,
        setup->contract,
        tracker,
        .diagnosis = diagnosis_of(setup->contract, setup->pipeline, request->feed.is_real_time),
        .ends = arena_copy(&rig->arena, rig->committed, rig->inlet_count, sizeof *rig->committed),
        .offset_ms = TIME_NONE,
        .clock = {TIME_NONE, INT64_MAX},
    };
    for (size_t i = 0; i < setup->contract->alert_count; i++) {
        LIST_PUSH(monitor->alarms, alarm_of(&setup->contract->alerts[i].when));
    }
    if (request->acts_on_signals) {
        const struct scenario *scenario = setup->scenario;
        monitor->command = scenario->on_alert_command != NULL ? scenario->on_alert_command
                                                              : setup->pipeline->on_alert_command;
        for (size_t i = 0; i < scenario->abort_when.count; i++) {
            LIST_PUSH(monitor->alarms, alarm_of(&scenario->abort_when.items[i]));
        }
    }
    *out = monitor;
    return true;
}

void monitor_free(struct monitor *monitor)
{
    if (monitor == NULL) {
        return;
    }
    pager_free(monitor->pager);
    for (size_t i = 0; i < monitor->alarms.count; i++) {
        alarm_free(&monitor->alarms.items[i]);
    }
    free(monitor->alarms.items);
    free(monitor->sample.partitions.items);
    diagnosis_free(&monitor->diagnosis);
    tracker_free(monitor->tracker);
    free(monitor);
}

struct tracker *monitor_tracker(struct monitor *monitor)
{
    return monitor->tracker;
}

void monitor_start_clock(struct monitor *monitor, int64_t offset_ms)
{
    monitor->offset_ms = offset_ms;
    packet_set_integer(monitor->rig->writer, META_CLOCK_OFFSET, offset_ms);
}

void monitor_move_clock(struct monitor *monitor, int64_t time_ms)
{
    monitor->clock.now_ms = GREATER(monitor->clock.now_ms, time_ms);
}

void monitor_end_traffic(struct monitor *monitor)
{
    if (monitor->offset_ms != TIME_NONE) {
        monitor->clock.ended_ms = LESSER(monitor->clock.ended_ms, clock_wall_ms() - monitor->offset_ms);
    }
}

static bool take_sample(struct monitor *monitor, struct error *error)
{
    struct rig *rig = monitor->rig;
    struct sample *sample = &monitor->sample;
    /* Where others write too, our own reading may stand at one of their open transactions. */
    bool asks_broker = !rig->topics.items[TOPIC_INPUT].owned;
    if (asks_broker && !admin_offsets(rig->admin, OFFSETS_END, monitor->ends, rig->inlet_count, error)) {
        return false;
    }
    sample_reset(sample, GREATER(clock_wall_ms(), sample->at_ms + 1), rig->inlet_count);
    for (size_t i = 0; i < rig->inlet_count; i++) {
        struct partition_sample *partition = &sample->partitions.items[i];
        int64_t committed = rig->committed[i].offset;
        int64_t end = asks_broker
                          ? monitor->ends[i].offset
                          : GREATER(rig->inlets[i].sent_end, observer_input_next(rig->observer, (int32_t)i));
        partition->end_offset = GREATER(end, committed);
        partition->lags[SIGNAL_CONSUMER_BACKLOG] =
            committed >= 0 ? partition->end_offset - committed : NOT_OBSERVED;
        partition->lags[SIGNAL_PRODUCER_TO_BROKER] = rig->inlets[i].delay_ms;
        rig->inlets[i].delay_ms = NOT_OBSERVED;
    }
    if (monitor->offset_ms != TIME_NONE) {
        monitor->clock.now_ms = sample->at_ms - monitor->offset_ms;
    }
    tracker_fill(monitor->tracker, monitor->clock, sample);
    sample->counts[SIGNAL_DEAD_LETTERS] = observer_count_dead_letters(rig->observer);
    return true;
}

static void write_fact(void *context, const struct lag_fact *fact)
{
    packet_add_lag(context, fact);
}

static const char *describe(struct arena *arena, const struct alarm *alarm)
{
    const char *text = arena_printf(arena, "%s, at %s", threshold_text(arena, alarm->threshold),
                                    signal_value_text(arena, alarm->threshold->signal, alarm->episode.peak));
    return alarm->episode.partition < 0
               ? text
               : arena_printf(arena, "%s, worst on partition %d", text, alarm->episode.partition);
}

static void announce(struct monitor *monitor, const struct alert *alert, const struct alarm *alarm)
{
    struct rig *rig = monitor->rig;
    if (alarm->firing) {
        rig_tell(rig, alert, "alert %s fires: %s", alert->name, describe(&rig->arena, alarm));
    } else {
        rig_tell(rig, NULL, "alert %s clears", alert->name);
    }
    if (monitor->command != NULL && monitor->pager == NULL) {
        monitor->pager = pager_new(subject_hooks(rig->subject), monitor->command);
    }
    if (monitor->pager != NULL) {
        pager_add(monitor->pager, alert, alarm);
    }
}

static void react(struct monitor *monitor)
{
    struct rig *rig = monitor->rig;
    diagnosis_take(&monitor->diagnosis, &monitor->sample);
    while (monitor->spells_told < monitor->diagnosis.spells.count) {
        const struct spell *spell = &monitor->diagnosis.spells.items[monitor->spells_told++];
        rig_tell(rig, NULL, "partition %d: %s", spell->partition, trouble_names[spell->trouble]);
    }
    for (size_t i = 0; i < monitor->alarms.count; i++) {
        struct alarm *alarm = &monitor->alarms.items[i];
        enum alarm_change change = alarm_take(alarm, &monitor->sample);
        if (change != ALARM_UNCHANGED && i < monitor->contract->alert_count) {
            announce(monitor, &monitor->contract->alerts[i], alarm);
        } else if (change == ALARM_FIRED && !rig->halted) {
            const char *reason =
                arena_printf(&rig->arena, "abort_when stopped the drill: %s", describe(&rig->arena, alarm));
            rig_tell(rig, NULL, "%s", reason);
            rig_halt(rig, META_UNDRAINED, reason);
        }
    }
    if (monitor->pager != NULL) {
        pager_serve(monitor->pager);
    }
}

bool monitor_sample(struct monitor *monitor, struct error *error)
{
    struct rig *rig = monitor->rig;
    if (!take_sample(monitor, error)) {
        return false;
    }
    sample_write(&monitor->sample, write_fact, rig->writer);
    react(monitor);
    if (rig->request->show != NULL) {
        rig->request->show(rig->request->context,
                           &(struct drill_progress){rig->doing, rig->sent, rig->outputs_seen,
                                                    &monitor->sample, &monitor->diagnosis,
                                                    monitor->alarms.items});
    }
    return true;
}
