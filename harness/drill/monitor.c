#include "drill/monitor.h"

#include "base/clock.h"
#include "drill/drill_state.h"
#include "drill/pipeline/alert_hook.h"
#include "watch/diagnosis.h"

struct monitor {
    struct drill_state *drill;
    const struct contract *contract;
    struct inferred_lags *tracker;
    struct sample sample;
    struct diagnosis diagnosis;
    size_t troubles_told;
    LIST(struct threshold_state) alarms; /* the contract's alerts, then the limits of abort_when */
    const char *command;                 /* on_alert; may be NULL */
    struct alert_hook *alert_hook;       /* NULL until it is needed */
    struct position *ends;
    int64_t offset_ms; /* TIME_NONE unless the clock runs by itself */
    struct inferred_lags_clock clock;
};

bool monitor_new(struct monitor **out, struct drill_state *drill, struct error *error)
{
    const struct drill_request *request = drill->request;
    const struct setup *setup = request->setup;
    struct inferred_lags *tracker = NULL;
    if (!inferred_lags_new(&tracker, setup, drill->partitions, error)) {
        return false;
    }
    struct monitor *monitor = memory_new(1, sizeof *monitor);
    *monitor = (struct monitor){
        drill,
        setup->contract,
        tracker,
        .sample.index = drill->partitions,
        .diagnosis = diagnosis_of(setup->contract, setup->pipeline, request->feed.is_real_time),
        .ends = arena_copy(&drill->arena, drill->committed, drill->input_partition_count,
                           sizeof *drill->committed),
        .offset_ms = TIME_NONE,
        .clock = {TIME_NONE, INT64_MAX},
    };
    for (size_t i = 0; i < setup->contract->alert_count; i++) {
        LIST_PUSH(monitor->alarms, threshold_state_of(&setup->contract->alerts[i].when));
    }
    if (request->acts_on_signals) {
        const struct scenario *scenario = setup->scenario;
        monitor->command = scenario->on_alert_command != NULL ? scenario->on_alert_command
                                                              : setup->pipeline->on_alert_command;
        for (size_t i = 0; i < scenario->abort_when.count; i++) {
            LIST_PUSH(monitor->alarms, threshold_state_of(&scenario->abort_when.items[i]));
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
    alert_hook_free(monitor->alert_hook);
    for (size_t i = 0; i < monitor->alarms.count; i++) {
        threshold_state_free(&monitor->alarms.items[i]);
    }
    free(monitor->alarms.items);
    free(monitor->sample.partitions.items);
    diagnosis_free(&monitor->diagnosis);
    inferred_lags_free(monitor->tracker);
    free(monitor);
}

struct inferred_lags *monitor_tracker(struct monitor *monitor)
{
    return monitor->tracker;
}

void monitor_start_clock(struct monitor *monitor, int64_t offset_ms)
{
    monitor->offset_ms = offset_ms;
    packet_set_integer(monitor->drill->writer, META_CLOCK_OFFSET, offset_ms);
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
    struct drill_state *drill = monitor->drill;
    struct sample *sample = &monitor->sample;
    /* Where others write too, our own reading may stand at one of their open transactions. */
    bool asks_broker = !drill_state_owns_inputs(drill);
    if (asks_broker &&
        !admin_offsets(drill->admin, OFFSETS_END, monitor->ends, drill->input_partition_count, error)) {
        return false;
    }
    sample_reset(sample, GREATER(clock_wall_ms(), sample->at_ms + 1), drill->input_partition_count);
    for (size_t i = 0; i < drill->input_partition_count; i++) {
        struct partition_sample *partition = &sample->partitions.items[i];
        int64_t committed = drill->committed[i].offset;
        int64_t end = asks_broker ? monitor->ends[i].offset
                                  : GREATER(drill->input_partitions[i].sent_end,
                                            recorder_input_next(drill->recorder, i));
        partition->end_offset = GREATER(end, committed);
        partition->lags[SIGNAL_CONSUMER_BACKLOG] =
            committed >= 0 ? partition->end_offset - committed : NOT_OBSERVED;
        partition->lags[SIGNAL_PRODUCER_TO_BROKER] = drill->input_partitions[i].delay_ms;
        drill->input_partitions[i].delay_ms = NOT_OBSERVED;
    }
    if (monitor->offset_ms != TIME_NONE) {
        monitor->clock.now_ms = sample->at_ms - monitor->offset_ms;
    }
    inferred_lags_fill(monitor->tracker, monitor->clock, sample);
    sample->counts[SIGNAL_DEAD_LETTERS] = recorder_count_dead_letters(drill->recorder);
    return true;
}

static void write_fact(void *context, const struct lag_fact *fact)
{
    packet_add_lag(context, fact);
}

static const char *describe(struct drill_state *drill, const struct threshold_state *alarm)
{
    struct arena *arena = &drill->arena;
    const char *text = arena_printf(arena, "%s, at %s", threshold_text(arena, alarm->threshold),
                                    signal_value_text(arena, alarm->threshold->signal, alarm->episode.peak));
    return alarm->episode.partition < 0
               ? text
               : arena_printf(arena, "%s, worst on partition %s", text,
                              partition_index_text(&drill->partitions, (size_t)alarm->episode.partition,
                                                   &drill->arena));
}

static void announce(struct monitor *monitor, const struct alert *alert, const struct threshold_state *alarm)
{
    struct drill_state *drill = monitor->drill;
    if (alarm->firing) {
        drill_state_announce(drill, alert, "alert %s fires: %s", alert->name, describe(drill, alarm));
    } else {
        drill_state_announce(drill, NULL, "alert %s clears", alert->name);
    }
    if (monitor->command != NULL && monitor->alert_hook == NULL) {
        monitor->alert_hook = alert_hook_new(pipeline_process_hooks(drill->process), monitor->command);
    }
    if (monitor->alert_hook != NULL) {
        alert_hook_add(monitor->alert_hook, alert, alarm, &drill->partitions);
    }
}

static void react(struct monitor *monitor)
{
    struct drill_state *drill = monitor->drill;
    diagnosis_take(&monitor->diagnosis, &monitor->sample);
    while (monitor->troubles_told < monitor->diagnosis.periods.count) {
        const struct trouble_period *period = &monitor->diagnosis.periods.items[monitor->troubles_told++];
        drill_state_announce(
            drill, NULL, "partition %s: %s",
            partition_index_text(&drill->partitions, (size_t)period->partition, &drill->arena),
            trouble_names[period->trouble]);
    }
    for (size_t i = 0; i < monitor->alarms.count; i++) {
        struct threshold_state *alarm = &monitor->alarms.items[i];
        enum threshold_state_change change = threshold_state_take(alarm, &monitor->sample);
        if (change != THRESHOLD_STATE_UNCHANGED && i < monitor->contract->alert_count) {
            announce(monitor, &monitor->contract->alerts[i], alarm);
        } else if (change == THRESHOLD_STATE_FIRED && !drill->halted) {
            const char *reason =
                arena_printf(&drill->arena, "abort_when stopped the drill: %s", describe(drill, alarm));
            drill_state_announce(drill, NULL, "%s", reason);
            drill_state_halt(drill, META_UNDRAINED, reason);
        }
    }
    if (monitor->alert_hook != NULL) {
        alert_hook_serve(monitor->alert_hook);
    }
}

bool monitor_sample(struct monitor *monitor, struct error *error)
{
    struct drill_state *drill = monitor->drill;
    if (!take_sample(monitor, error)) {
        return false;
    }
    sample_write(&monitor->sample, write_fact, drill->writer);
    react(monitor);
    if (drill->request->show != NULL) {
        drill->request->show(drill->request->context,
                             &(struct drill_progress){drill->doing, drill->sent, drill->outputs_seen,
                                                      &monitor->sample, &monitor->diagnosis,
                                                      monitor->alarms.items});
    }
    return true;
}
