#include "drill/driver.h"

#include <assert.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/provenance.h"
#include "drill/pacing.h"

enum {
    SENDS_BETWEEN_SERVICES = 256,
    ON_TIME_MS = 100,
    ENDED_WHEN_CAUGHT_UP = 1
};

void driver_init(struct driver *driver, struct drill_state *drill)
{
    const struct pipeline *pipeline = drill->pipeline;
    struct window_close window_close =
        window_close_of(drill->request->setup->contract, pipeline->engine->closes_early_ms);
    assert(drill->request->feed.fault_count <= FAULTS_MAX);
    *driver = (struct driver){
        .drill = drill,
        .disruptor = disruptor_new(drill),
        .waits_at_window_closes = !pipeline_waits_for_slowest(pipeline),
        .leading = window_close,
        .bulk = window_close,
        .late_order = late_order_of(drill->request->setup, drill->input_partition_count, &drill->arena),
        .first_due_ms = TIME_NONE,
    };
}

void driver_record_faults(struct driver *driver)
{
    const struct feed *feed = &driver->drill->request->feed;
    uint64_t drawn = feed->drawn_faults;
    for (size_t i = 0; i < feed->fault_count; i++) {
        struct fault_fact fault = feed->fault(feed->context, i);
        fault.began_ms = driver->faults[i].began_ms;
        fault.ended_ms = driver->faults[i].ended_ms;
        const char *miss =
            driver->pause_misses[i] != NULL ? driver->pause_misses[i] : disruptor_miss(driver->disruptor, i);
        if (miss != NULL) {
            fault.hits = 0;
            fault.note = miss;
            drawn &= ~(UINT64_C(1) << i);
        }
        packet_set_fault(driver->drill->writer, i, &fault);
    }
    if (feed->drawn_faults != 0) {
        packet_set_integer(driver->drill->writer, META_DRAWN_FAULTS, (int64_t)drawn);
    }
}

bool driver_checkpoint(struct driver *driver, const char *reason, struct error *error)
{
    struct drill_state *drill = driver->drill;
    if (!drill_state_read_committed(drill, error)) {
        return false;
    }
    struct checkpoint_fact checkpoint = {
        clock_wall_ms(), reason,
        provenance_offsets(&drill->arena, &drill->topics, drill->committed, drill->input_partition_count)};
    checkpoint.id = pipeline_process_checkpoint(drill->process, checkpoint.offsets);
    packet_add_checkpoint(drill->writer, &checkpoint);
    return true;
}

static void start_clock(struct driver *driver, int64_t due_ms)
{
    const struct feed *feed = &driver->drill->request->feed;
    int64_t ahead_ms = clock_wall_ms() - due_ms;
    driver->first_due_ms = due_ms;
    driver->first_due_steady_ms = clock_steady_ms() - (feed->starts_now ? ahead_ms : 0);
    if (feed->is_real_time) {
        monitor_start_clock(driver->drill->monitor, feed->starts_now ? 0 : ahead_ms);
    }
}

static void note_delay(struct driver *driver, int64_t behind_ms)
{
    driver->waited_for_pipeline = behind_ms > ON_TIME_MS && (driver->waited_for_pipeline ||
                                                             driver->drill->blockage == BLOCKAGE_CERTAIN);
    if (!driver->waited_for_pipeline && behind_ms > driver->behind_ms + ON_TIME_MS) {
        driver->behind_ms = behind_ms;
        packet_set_integer(driver->drill->writer, META_BEHIND, behind_ms + ON_TIME_MS);
    }
}

static bool wait_until_due(struct driver *driver, const struct step *step, struct error *error)
{
    const struct feed *feed = &driver->drill->request->feed;
    if (feed->speed <= 0 || step->due_ms == TIME_NONE) {
        return true;
    }
    if (driver->first_due_ms == TIME_NONE) {
        start_clock(driver, step->due_ms);
    }
    double elapsed_ms =
        LESSER((double)(step->due_ms - driver->first_due_ms) / feed->speed, (double)TIME_LAST_MS);
    int64_t until_ms = driver->first_due_steady_ms + (int64_t)GREATER(elapsed_ms, 0);
    if (!pacing_wait_until(driver->drill, until_ms, error)) {
        return false;
    }
    if (feed->is_real_time && step->kind == STEP_SEND && (step->record.marks & MARK_CLOSING) == 0) {
        note_delay(driver, clock_steady_ms() - until_ms);
    }
    return true;
}

/* At 1x a wait for the pipeline would itself make our events late, so only closing events get one. */
static bool synchronise(struct driver *driver, struct error *error)
{
    driver->sync_is_pending = driver->drill->request->feed.is_real_time;
    return driver->sync_is_pending ? pacing_flush(driver->drill, error) : pacing_sync(driver->drill, error);
}

static bool follow_event_time(struct driver *driver, const struct step *step, struct error *error)
{
    struct drill_state *drill = driver->drill;
    if ((step->record.marks & MARK_CLOSING) == 0) {
        monitor_move_clock(drill->monitor, LESSER(step->event_time_ms, step->due_ms));
        return true;
    }
    monitor_end_traffic(drill->monitor);
    bool sync_is_pending = driver->sync_is_pending;
    driver->sync_is_pending = false;
    return !sync_is_pending || pacing_sync(drill, error);
}

static bool passes_window_close(struct driver *driver, const struct step *step)
{
    bool leads = window_close_passes(&driver->leading, step->event_time_ms);
    return window_close_passes(&driver->bulk, LESSER(step->event_time_ms, step->due_ms)) || leads;
}

/* Whether the pipeline must first take all that was sent, for this record to mean what its place says. */
static bool needs_sync(struct driver *driver, const struct step *step)
{
    const struct drill_state *drill = driver->drill;
    if (drill->request->feed.is_real_time) {
        return false;
    }
    bool races = late_order_needs_sync(&driver->late_order, drill_state_partition_of(drill, &step->record),
                                       step->event_time_ms, pacing_is_synced(drill));
    return (driver->waits_at_window_closes && passes_window_close(driver, step)) ||
           (races && drill->blockage == BLOCKAGE_NONE);
}

static bool send(struct driver *driver, const struct step *step, struct error *error)
{
    struct drill_state *drill = driver->drill;
    if (!wait_until_due(driver, step, error) || (needs_sync(driver, step) && !pacing_sync(drill, error)) ||
        !follow_event_time(driver, step, error) || !pacing_make_room(drill, &step->record, error)) {
        return false;
    }
    return drill->halted ||
           (drill_state_send(drill, &step->record, error) &&
            (drill->sent % SENDS_BETWEEN_SERVICES != 0 || drill_state_serve(drill, 0, error)));
}

/* A partition that others write to is not silent, whatever we hold back. */
static void watch_pause(struct driver *driver, size_t index, const struct fault_fact *fault, bool begins)
{
    struct drill_state *drill = driver->drill;
    if (fault->pauses == 0 || fault->input < 0 || fault->input >= INPUTS_MAX ||
        fault->partition > PARTITION_NUMBER_MAX ||
        !partition_index_has(&drill->partitions, (uint32_t)fault->input, (int32_t)fault->partition)) {
        return;
    }
    size_t partition =
        partition_index_find(&drill->partitions, (uint32_t)fault->input, (int32_t)fault->partition);
    int64_t count = recorder_others(drill->recorder, partition).count - driver->others[index];
    if (begins) {
        driver->others[index] = count;
    } else if (count > 0) {
        driver->pause_misses[index] = arena_printf(
            &drill->arena,
            "other producers wrote %" PRId64
            " record%s to partition %s during the pause; pause one that only the drill writes to",
            count, text_plural(count), partition_index_text(&drill->partitions, partition, &drill->arena));
    }
}

/* All that the pipeline published for the sends so far is seen before the instant, and nothing else is. */
static bool mark_fault(struct driver *driver, size_t index, bool begins, struct error *error)
{
    struct drill_state *drill = driver->drill;
    const struct feed *feed = &drill->request->feed;
    assert(index < feed->fault_count);
    if (!synchronise(driver, error) || !drill_state_catch_up(drill, error)) {
        return false;
    }
    if (drill->halted && begins) {
        return true;
    }
    clock_sleep(1);
    *(begins ? &driver->faults[index].began_ms : &driver->faults[index].ended_ms) = clock_wall_ms();
    clock_sleep(1);
    struct fault_fact fault = feed->fault(feed->context, index);
    watch_pause(driver, index, &fault, begins);
    drill_state_announce(drill, NULL, "%s %s", fault.kind, begins ? "begins" : "ends");
    driver_record_faults(driver);
    return driver_checkpoint(
        driver, arena_printf(&drill->arena, "%s %s", begins ? "before" : "after", fault.kind), error);
}

static bool restart(struct drill_state *drill, struct error *error)
{
    bool ok = pipeline_process_restart(drill->process, drill->admin, error);
    drill_state_watch(drill);
    drill->active_ms = clock_steady_ms();
    return ok;
}

/* What a crash loses depends on how far the pipeline had come. If it had taken all, the step's argument says
 * so, and a replay waits until that is so again. */
static bool prepare_to_end(struct drill_state *drill, int64_t *argument, struct error *error)
{
    if (*argument == ENDED_WHEN_CAUGHT_UP) {
        return pacing_sync(drill, error);
    }
    if (!drill_state_read_committed(drill, error)) {
        return false;
    }
    *argument = pacing_has_committed_all(drill) ? ENDED_WHEN_CAUGHT_UP : 0;
    return true;
}

static bool carry_out(struct driver *driver, const struct step *step, struct error *error)
{
    struct drill_state *drill = driver->drill;
    if (step->kind == STEP_SEND) {
        return send(driver, step, error);
    }
    if (drill->request->feed.is_real_time && !wait_until_due(driver, step, error)) {
        return false;
    }
    if (drill->halted) {
        return true;
    }
    if (step->kind == STEP_EDGE_CASE) {
        packet_set_text(drill->writer, arena_printf(&drill->arena, META_EDGE_CASE "%" PRId64, step->argument),
                        step->text);
        return true;
    }
    bool ends = step->kind == STEP_KILL || step->kind == STEP_STOP;
    int64_t argument = step->argument;
    if (ends && drill->blockage == BLOCKAGE_NONE && !prepare_to_end(drill, &argument, error)) {
        return false;
    }
    driver->waited_for_pipeline |= ends || drill->blockage == BLOCKAGE_CERTAIN;
    packet_add_step(drill->writer,
                    &(struct step_fact){drill->sent, step_kind_names[step->kind], argument, clock_wall_ms()});
    if (step->kind == STEP_SYNC) {
        return synchronise(driver, error);
    }
    if (step->kind == STEP_WAIT) {
        return pacing_flush(drill, error) &&
               pacing_wait_until(drill, clock_steady_ms() + step->argument, error);
    }
    if (ends) {
        return pipeline_process_end(drill->process, step->kind == STEP_STOP, error);
    }
    if (step->kind == STEP_RESTART) {
        return restart(drill, error);
    }
    if (step->kind == STEP_INJECT || step->kind == STEP_HEAL || step->kind == STEP_SEND_ABORTED) {
        return disruptor_take(driver->disruptor, step, error);
    }
    return mark_fault(driver, (size_t)step->argument, step->kind == STEP_FAULT_BEGIN, error);
}

static bool take_step(void *context, const struct step *step, struct error *error)
{
    struct driver *driver = context;
    driver->stopped_feed = driver->drill->halted;
    if (driver->stopped_feed) {
        return error_environment(error, "the drill has halted");
    }
    struct step retagged = *step;
    return schema_sync_retag(driver->drill->schema_sync, &retagged.record, error) &&
           carry_out(driver, &retagged, error);
}

static bool serialize(void *context, struct record *record, struct error *error)
{
    return schema_sync_retag(((struct driver *)context)->drill->schema_sync, record, error);
}

struct step_sink driver_sink(struct driver *driver)
{
    struct step_sink sink = {take_step, driver, .serialize = serialize};
    for (size_t i = 0; i < driver->drill->topics.input_count; i++) {
        sink.partition_counts[i] = driver->drill->topics.items[i].partitions;
    }
    return sink;
}
