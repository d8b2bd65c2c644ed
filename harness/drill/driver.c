#include "drill/driver.h"

#include <assert.h>

#include "base/clock.h"
#include "drill/pacing.h"
#include "drill/provenance.h"

enum {
    SENDS_BETWEEN_SERVICES = 256
};

void driver_prepare(struct driver *driver, struct rig *rig)
{
    const struct pipeline *pipeline = rig->pipeline;
    struct crossing crossing = crossing_of(rig->request->setup->contract, pipeline->engine->closes_early_ms);
    assert(rig->request->feed.fault_count <= FAULTS_MAX);
    *driver = (struct driver){
        .rig = rig,
        .disruptor = disruptor_new(rig),
        .waits_at_crossings = !pipeline_waits_for_slowest(pipeline),
        .leading = crossing,
        .bulk = crossing,
        .first_due_ms = TIME_NONE,
    };
}

void driver_record_faults(struct driver *driver)
{
    const struct feed *feed = &driver->rig->request->feed;
    for (size_t i = 0; i < feed->fault_count; i++) {
        struct fault_fact fault = feed->fault(feed->context, i);
        fault.began_ms = driver->faults[i].began_ms;
        fault.ended_ms = driver->faults[i].ended_ms;
        if (disruptor_miss(driver->disruptor, i) != NULL) {
            fault.hits = 0;
            fault.note = disruptor_miss(driver->disruptor, i);
        }
        packet_set_fault(driver->rig->writer, i, &fault);
    }
}

bool driver_checkpoint(struct driver *driver, const char *reason, struct error *error)
{
    struct rig *rig = driver->rig;
    if (!rig_read_committed(rig, error)) {
        return false;
    }
    struct checkpoint_fact checkpoint = {clock_wall_ms(), reason,
                                         provenance_offsets(&rig->arena, rig->committed, rig->inlet_count)};
    checkpoint.id = subject_checkpoint(rig->subject, checkpoint.offsets);
    packet_add_checkpoint(rig->writer, &checkpoint);
    return true;
}

static bool wait_until_due(struct driver *driver, int64_t due_ms, struct error *error)
{
    double speed = driver->rig->request->feed.speed;
    if (speed <= 0 || due_ms == TIME_NONE) {
        return true;
    }
    if (driver->first_due_ms == TIME_NONE) {
        driver->first_due_ms = due_ms;
        driver->first_due_steady_ms = clock_steady_ms();
    }
    double elapsed_ms = LESSER((double)(due_ms - driver->first_due_ms) / speed, (double)TIME_LAST_MS);
    return elapsed_ms <= 0 ||
           pacing_wait_until(driver->rig, driver->first_due_steady_ms + (int64_t)elapsed_ms, error);
}

static bool crosses(struct driver *driver, const struct step *step)
{
    bool leads = crossing_passes(&driver->leading, step->event_time_ms);
    return crossing_passes(&driver->bulk, LESSER(step->event_time_ms, step->due_ms)) || leads;
}

static bool send(struct driver *driver, const struct step *step, struct error *error)
{
    struct rig *rig = driver->rig;
    if (!wait_until_due(driver, step->due_ms, error) ||
        (driver->waits_at_crossings && crosses(driver, step) && !pacing_sync(rig, error)) ||
        !pacing_make_room(rig, &step->record, error)) {
        return false;
    }
    return rig->halted || (rig_send(rig, &step->record, error) &&
                           (rig->sent % SENDS_BETWEEN_SERVICES != 0 || rig_serve(rig, 0, error)));
}

/* All that the pipeline published for the sends so far is seen before the instant, and nothing else is. */
static bool mark_fault(struct driver *driver, size_t index, bool begins, struct error *error)
{
    struct rig *rig = driver->rig;
    const struct feed *feed = &rig->request->feed;
    assert(index < feed->fault_count);
    if (!pacing_sync(rig, error) || !rig_catch_up(rig, error)) {
        return false;
    }
    if (rig->halted && begins) {
        return true;
    }
    clock_sleep(1);
    *(begins ? &driver->faults[index].began_ms : &driver->faults[index].ended_ms) = clock_wall_ms();
    clock_sleep(1);
    driver_record_faults(driver);
    return driver_checkpoint(driver,
                             arena_printf(&rig->arena, "%s %s", begins ? "before" : "after",
                                          feed->fault(feed->context, index).kind),
                             error);
}

static bool restart(struct rig *rig, struct error *error)
{
    bool ok = subject_restart(rig->subject, rig->admin, error);
    rig_watch(rig);
    rig->active_ms = clock_steady_ms();
    return ok;
}

static bool carry_out(struct driver *driver, const struct step *step, struct error *error)
{
    struct rig *rig = driver->rig;
    if (step->kind == STEP_SEND) {
        return send(driver, step, error);
    }
    packet_add_step(rig->writer, &(struct step_fact){rig->sent, step_kind_names[step->kind], step->argument,
                                                     clock_wall_ms()});
    if (step->kind == STEP_SYNC) {
        return pacing_sync(rig, error);
    }
    if (step->kind == STEP_WAIT) {
        return pacing_flush(rig, error) && pacing_wait_until(rig, clock_steady_ms() + step->argument, error);
    }
    if (step->kind == STEP_KILL || step->kind == STEP_STOP) {
        return subject_end(rig->subject, step->kind == STEP_STOP, error);
    }
    if (step->kind == STEP_RESTART) {
        return restart(rig, error);
    }
    if (step->kind == STEP_INJECT || step->kind == STEP_HEAL || step->kind == STEP_SEND_ABORTED) {
        return disruptor_take(driver->disruptor, step, error);
    }
    return mark_fault(driver, (size_t)step->argument, step->kind == STEP_FAULT_BEGIN, error);
}

static bool take_step(void *context, const struct step *step, struct error *error)
{
    struct driver *driver = context;
    driver->declined = driver->rig->halted;
    if (driver->declined) {
        return error_environment(error, "the drill has halted");
    }
    struct step retagged = *step;
    return exchange_retag(driver->rig->exchange, &retagged.record, error) &&
           carry_out(driver, &retagged, error);
}

struct step_sink driver_sink(struct driver *driver)
{
    return (struct step_sink){take_step, driver};
}
