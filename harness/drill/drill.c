#include "drill/drill.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/provenance.h"
#include "drill/driver.h"
#include "drill/feed_thread.h"
#include "drill/pacing.h"
#include "reference/processor.h"
#include "traffic/fault.h"

static bool run_plan(void *context, struct step_sink sink, struct error *error)
{
    return plan_run(context, sink, error);
}

static struct fault_fact read_plan_fault(void *context, size_t index)
{
    return plan_fault(context, index);
}

struct feed drill_feed_of_plan(struct plan *plan, const struct scenario *scenario)
{
    struct feed feed = {plan,
                        run_plan,
                        read_plan_fault,
                        plan_fault_count(plan),
                        {{0}},
                        scenario->traffic.speed,
                        traffic_is_real_time(&scenario->traffic),
                        scenario->traffic.start_ms == START_NOW};
    for (size_t i = 0; i < feed.fault_count && feed.intent.irreversible_fault == NULL; i++) {
        feed.intent.irreversible_fault =
            plan_fault_is_irreversible(plan, i) ? plan_fault(plan, i).kind : NULL;
    }
    for (size_t i = 0; i < feed.fault_count; i++) {
        feed.drawn_faults |= (uint64_t)(plan_fault_at(plan, i)->drawn != NULL) << i;
    }
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        feed.intent.partitions[i] = plan_partition_count(plan, i);
    }
    feed.is_plan = true;
    feed.expected_sends = plan_expected_sends(plan);
    feed.name = scenario->name;
    return feed;
}

bool drill_check(const struct drill_request *request, enum cluster_kind kind, struct error *error)
{
    const struct pipeline *pipeline = request->setup->pipeline;
    struct drill_needs needs = {0};
    if (!drill_add_needs(request, &needs, error) || !schema_sync_check(request->setup, error)) {
        return false;
    }
    if (pipeline->is_reference && !processor_check_contract(request->setup->contract, error)) {
        return false;
    }
    if (needs.real_kafka != NULL && kind == CLUSTER_EMBEDDED) {
        return error_set(error, "the embedded cluster %s; use --cluster local", needs.real_kafka);
    }
    if (pipeline->ready.group && kind == CLUSTER_EMBEDDED) {
        return error_set(error, "the embedded cluster cannot describe a consumer group, as ready.group "
                                "needs; use ready.log, or --cluster local");
    }
    if (!pipeline_is_attached(pipeline)) {
        return true;
    }
    if (pipeline->input_topics[0] == NULL) {
        return error_set(
            error,
            "the pipeline '%s' has nothing to drill: give it a `command:` that starts it, or `engine: "
            "reference` for the built-in one, or the `topics.input` of one that is running",
            pipeline->name);
    }
    if (kind == CLUSTER_EMBEDDED) {
        return error_set(error, "a pipeline with no command is already running, so it cannot be on the "
                                "embedded cluster; pass --bootstrap");
    }
    if (pipeline->ready.group && pipeline->group == NULL) {
        return error_set(error, "ready.group needs the `group` of the running pipeline");
    }
    struct topics topics;
    topics_name(&topics, request->setup, false);
    bool ok = topics_check_named(&topics, 0, topics.count, error);
    topics_free(&topics);
    return ok;
}

bool drill_check_topics(const struct drill_request *request, struct cluster *cluster, struct error *error)
{
    const struct pipeline *pipeline = request->setup->pipeline;
    struct topics topics;
    struct admin *admin = NULL;
    topics_name(&topics, request->setup, false);
    bool joins_named_group = pipeline->group != NULL && !pipeline_is_attached(pipeline) &&
                             cluster_kind(cluster) != CLUSTER_EMBEDDED;
    bool names_any = joins_named_group;
    for (size_t i = 0; i < topics.count; i++) {
        names_any |= topics.items[i].name != NULL;
    }
    bool ok = (!names_any || admin_new(&admin, cluster_settings(cluster), pipeline->group, error)) &&
              topics_look_up(&topics, cluster, admin, error) &&
              topics_check_writable(&topics, &request->feed.intent, &request->permissions, error) &&
              (!pipeline_is_attached(pipeline) || topics_check_present(&topics, 0, topics.count, error)) &&
              (!joins_named_group || jobs_check_group(pipeline->group, admin, error)) &&
              jobs_check_chain(&topics, &request->permissions, cluster, error);
    admin_free(admin);
    topics_free(&topics);
    return ok;
}

static void record_origin(const struct setup *setup, const struct cluster *cluster,
                          struct packet_writer *writer)
{
    struct arena arena = {0};
    provenance_record(writer, cluster);
    packet_set_text(writer, META_PIPELINE_FOLDER, file_absolute(&arena, setup->pipeline->folder));
    if (setup->scenario != NULL) {
        packet_set_integer(writer, META_SEED, setup->scenario->seed);
    }
    arena_free(&arena);
}

static void record_missing(struct drill_state *drill, const struct send_order_losses *losses)
{
    struct buffer hole = {0};
    int64_t failed = producer_count(drill->producer, SEND_FAILED);
    if (recorder_gap(drill->recorder) != NULL) {
        buffer_add_text(&hole, recorder_gap(drill->recorder));
    }
    if (failed > 0) {
        buffer_separate(&hole, "; ");
        buffer_printf(&hole, "%" PRId64 " send%s failed (%s)", failed, text_plural(failed),
                      producer_problem(drill->producer));
    }
    if (losses->unread > 0) {
        buffer_separate(&hole, "; ");
        buffer_printf(&hole, "%" PRId64 " acknowledged send%s could not be read back", losses->unread,
                      text_plural(losses->unread));
    }
    if (losses->unresolved > 0) {
        buffer_separate(&hole, "; ");
        buffer_printf(&hole, "%" PRId64 " send%s of unknown fate never turned up", losses->unresolved,
                      text_plural(losses->unresolved));
    }
    if (hole.length > 0) {
        packet_set_text(drill->writer, META_HOLE, buffer_text(&hole));
    }
    buffer_free(&hole);
}

static void record_totals(struct drill_state *drill)
{
    for (enum send_outcome outcome = 0; outcome < SEND_OUTCOME_COUNT; outcome++) {
        packet_set_integer(drill->writer,
                           arena_printf(&drill->arena, META_SENDS "%s", send_outcome_names[outcome]),
                           producer_count(drill->producer, outcome));
    }
    for (size_t i = 0; i < drill->input_partition_count; i++) {
        struct partition_name name = partition_index_name(&drill->partitions, i);
        int64_t start = recorder_input_start(drill->recorder, i);
        packet_set_partition(drill->writer, &(struct partition_fact){
                                                name.number, start, recorder_input_next(drill->recorder, i),
                                                drill->committed[i].offset, start == 0, name.input});
    }
}

static bool finish_reading(struct drill_state *drill, struct error *error)
{
    if (!drill_state_catch_up(drill, error)) {
        return false;
    }
    recorder_close_results(drill->recorder);
    return drill_state_owns_inputs(drill) || drill_state_catch_up(drill, error);
}

static bool play(struct driver *driver, struct error *error)
{
    struct drill_state *drill = driver->drill;
    const struct feed *feed = &drill->request->feed;
    const char *version = hook_version(pipeline_process_hooks(drill->process));
    if (version != NULL) {
        packet_set_text(drill->writer, META_VERSION "pipeline", version);
    }
    driver_record_faults(driver);
    for (size_t i = 0; i <= drill->topics.chain_count; i++) {
        if (!pacing_keep_own_topics(drill, &drill->jobs[i], error)) {
            return false;
        }
    }
    drill->doing = "sending";
    int64_t began_ms = clock_steady_ms();
    if (!feed->run(feed->context, driver_sink(driver), error) && !driver->stopped_feed) {
        return false;
    }
    drill->doing = "draining";
    monitor_end_traffic(drill->monitor);
    if (!disruptor_heal_all(driver->disruptor, error) || !pacing_flush(drill, error)) {
        return false;
    }
    packet_set_integer(drill->writer, META_SENDING, clock_steady_ms() - began_ms);
    if (!pacing_drain(drill, error)) {
        return false;
    }
    pipeline_process_recheck(drill->process);
    drill_state_watch(drill);
    struct send_order_losses losses;
    if (!finish_reading(drill, error) ||
        !send_order_finish(recorder_send_order(drill->recorder), &losses, error)) {
        return false;
    }
    record_missing(drill, &losses);
    return driver_checkpoint(driver, "end", error) && drill_state_sample(drill, error) && clock_check(error);
}

static bool has_entries(const char *folder)
{
    DIR *stream = opendir(folder);
    int count = 0;
    while (stream != NULL && readdir(stream) != NULL) {
        count++;
    }
    if (stream != NULL) {
        (void)closedir(stream);
    }
    return count > 2; /* . and .. */
}

static void report_observations(const struct drill_state *drill, struct drill_observations *observed)
{
    observed->did_work = drill->shows_offsets || drill->outputs_seen > 0;
    observed->used_group = drill->shows_offsets;
    observed->used_state_folder = has_entries(drill->topics.state_folder);
    /* A pipeline that has died or hung looks like one that a fault cannot reach. */
    if (drill->cannot_apply != NULL && !drill->halted) {
        (void)snprintf(observed->cannot_apply, sizeof observed->cannot_apply, "%s", drill->cannot_apply);
    }
}

/* Adds a failure of the clean-up to the packet, and to the error that came first, if one did. */
static void add_cleanup_error(struct packet_writer *writer, const struct error *cleanup_error,
                              struct error *first)
{
    packet_add_notes(writer, clock_wall_ms(), span_of(cleanup_error->message));
    if (first != NULL) {
        struct error before = *first;
        error_write(first, before.kind, "%s\n%s", before.message, cleanup_error->message);
    }
}

static bool run(const struct drill_request *request, struct cluster *cluster, struct packet_writer *writer,
                struct error *error)
{
    struct drill_state drill = {0};
    struct error cleanup_error;
    record_origin(request->setup, cluster, writer);
    bool ok = packet_writer_flush(writer, error) && drill_state_open(&drill, request, cluster, writer, error);
    if (ok) {
        struct driver driver;
        driver_init(&driver, &drill);
        ok = play(&driver, error);
        if (!ok && !disruptor_heal_all(driver.disruptor, &cleanup_error)) {
            add_cleanup_error(writer, &cleanup_error, error);
        }
        producer_abandon(drill.producer);
        driver_record_faults(&driver);
        record_totals(&drill);
        if (request->observed != NULL) {
            report_observations(&drill, request->observed);
        }
        disruptor_free(driver.disruptor);
    }
    if (!ok) {
        /* Written before the clean-up, which a second, harder signal may cut short. */
        packet_set_text(writer, META_STOPPED, error->message);
        (void)!packet_writer_flush(writer, &cleanup_error);
    }
    packet_use_setup(writer, request->setup);
    if (!drill_state_close(&drill, &cleanup_error)) {
        add_cleanup_error(writer, &cleanup_error, ok ? NULL : error);
    }
    return packet_writer_flush(writer, ok ? error : &cleanup_error) && ok;
}

/* With schemas, the place of a key depends on the registry's IDs, which only the drill's thread may ask for.
 */
static bool can_plan_ahead(const struct drill_request *request)
{
    const struct contract *contract = request->setup->contract;
    bool can =
        request->feed.is_plan && request->feed.speed <= 0 && resources_threads(request->setup->resources) > 1;
    for (size_t i = 0; i < contract->input_count; i++) {
        can &= !wire_has_schemas(&contract->inputs[i].wire);
    }
    return can;
}

bool drill_run(const struct drill_request *request, struct cluster *cluster, struct packet_writer *writer,
               struct error *error)
{
    struct drill_request own = *request;
    struct feed_thread *thread = can_plan_ahead(request) ? feed_thread_new(&request->feed) : NULL;
    own.feed = thread != NULL ? feed_thread_feed(thread) : own.feed;
    bool ok = run(&own, cluster, writer, error);
    feed_thread_free(thread);
    return ok;
}
