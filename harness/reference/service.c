#include "reference/service.h"

#include "base/clock.h"
#include "kafka/admin.h"
#include "kafka/consumer.h"
#include "kafka/producer.h"
#include "reference/checkpoint_log.h"
#include "reference/idleness.h"

enum {
    CHECKPOINT_INTERVAL_MS = 100,
    BUSY_POLL_MS = 2,
    QUIET_POLL_MS = 50,
    POLL_RECORDS = 2048,
    OFFSET_ERROR_RECORDS = 20,
    FLUSH_TIMEOUT_MS = 120000
};

struct service {
    const struct service_options *options;
    int32_t partition_count;
    struct processor *processor;
    struct checkpoint_log *checkpoint_log;
    struct idleness idleness;
    struct consumer *consumer;
    struct producer *producer;
    struct position *positions; /* room for one for each partition */
    int64_t *restored;          /* each partition's offset in the state that we started from */
    int64_t *committed;         /* as the group last took them from us; 0 if it may hold another's */
    int64_t waiting_since_ms;   /* of the oldest entry that no checkpoint holds */
    bool commit_is_pending;
    bool has_joined; /* a static member that commits before then is fenced, which is fatal */
    bool stuck;      /* at a record that the processor refused */
    struct buffer line;
};

static void log_line(struct service *service, struct span line)
{
    fprintf(service->options->log, "%.*s\n", SPAN_ARGS(line));
}

static bool send_output(void *context, int destination, const struct record *record, struct error *error)
{
    struct service *service = context;
    const struct service_options *options = service->options;
    if (destination == DESTINATION_LOG) {
        log_line(service, record->value);
        return true;
    }
    const char *topic = destination >= 0                  ? options->results_topics[destination]
                        : destination == DESTINATION_LATE ? options->late_topic
                                                          : options->dead_letter_topic;
    return topic == NULL || producer_send(service->producer, topic, record, error);
}

/* The checkpoint log is what a restart trusts, so a commit that the group refuses can wait for the next
 * turn. */
static void commit_offsets(struct service *service)
{
    struct error error;
    size_t count = 0;
    if (!service->has_joined) {
        service->commit_is_pending = true;
        return;
    }
    for (int32_t i = 0; i < service->partition_count; i++) {
        if (checkpoint_log_offset(service->checkpoint_log, i) != service->committed[i]) {
            service->positions[count++] = (struct position){
                service->options->input_topic, i, checkpoint_log_offset(service->checkpoint_log, i)};
        }
    }
    bool was_pending = service->commit_is_pending;
    service->commit_is_pending =
        count > 0 && !consumer_commit(service->consumer, service->positions, count, &error);
    for (size_t i = 0; !service->commit_is_pending && i < count; i++) {
        service->committed[service->positions[i].partition] = service->positions[i].offset;
    }
    if (service->commit_is_pending && !was_pending) {
        fprintf(service->options->log, "will commit again: %s\n", error.message);
        fflush(service->options->log);
    }
}

static bool confirm_published(struct service *service, struct error *error)
{
    if (!producer_flush(service->producer, FLUSH_TIMEOUT_MS, error) ||
        !checkpoint_log_mark_published(service->checkpoint_log, error)) {
        return false;
    }
    service->line.length = 0;
    buffer_printf(&service->line, "checkpoint chk-%lld offsets ",
                  (long long)checkpoint_log_checkpoint(service->checkpoint_log));
    checkpoint_log_write_offsets(service->checkpoint_log, &service->line);
    log_line(service, buffer_span(&service->line));
    fflush(service->options->log);
    return true;
}

static bool checkpoint(struct service *service, struct error *error)
{
    if (!checkpoint_log_commit(service->checkpoint_log, error) ||
        !processor_publish(service->processor, (struct record_output){send_output, service}, error) ||
        !confirm_published(service, error)) {
        return false;
    }
    commit_offsets(service);
    return true;
}

/* Two defects keep offsets apart from the state, so that a restart reads on from the wrong place. A real
 * pipeline is off by whatever was in flight; these are off by a fixed count, so that a drill repeats. */
static int64_t resuming_offset(const struct service *service, int32_t partition)
{
    int64_t offset = checkpoint_log_offset(service->checkpoint_log, partition);
    bool rewinds =
        service->options->defect == DEFECT_REPLAY_AFTER_RESTART && offset == service->restored[partition];
    return rewinds ? offset - OFFSET_ERROR_RECORDS : offset;
}

static bool is_skipped(const struct service *service, const struct record *record)
{
    int64_t restored = service->restored[record->partition];
    return service->options->defect == DEFECT_COMMIT_EARLY && restored > 0 &&
           record->offset < restored + OFFSET_ERROR_RECORDS;
}

static bool on_record(void *context, const char *topic, const struct record *record, struct error *error)
{
    (void)topic;
    struct service *service = context;
    if (is_skipped(service, record)) {
        checkpoint_log_add_offset(service->checkpoint_log, record->partition, record->offset + 1);
        return processor_skip(service->processor, record, error);
    }
    if (!processor_take(service->processor, record, error)) {
        service->stuck = true;
        return false;
    }
    checkpoint_log_add_record(service->checkpoint_log, record);
    idleness_hear(&service->idleness, record->partition, clock_steady_ms());
    return true;
}

static void on_end(void *context, const struct position *end)
{
    struct service *service = context;
    if (end->partition < service->partition_count) {
        idleness_reach_end(&service->idleness, end->partition);
        checkpoint_log_add_offset(service->checkpoint_log, end->partition, end->offset);
    }
}

static bool on_assign(void *context, struct position *positions, size_t count, struct error *error)
{
    struct service *service = context;
    service->has_joined = true;
    for (int32_t i = 0; i < service->partition_count; i++) {
        idleness_forget_end(&service->idleness, i);
        service->committed[i] = 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (positions[i].partition >= service->partition_count) {
            return error_environment(error, "the input has grown past the %d partitions that it began with",
                                     service->partition_count);
        }
        int64_t offset = resuming_offset(service, positions[i].partition);
        positions[i].offset = offset > 0 ? offset : OFFSET_BEGINNING;
    }
    /* Its state cannot move, so its watermark waits for the partitions that another member holds. */
    fprintf(service->options->log, count == (size_t)service->partition_count
                                       ? "partitions assigned\n"
                                       : "waiting for the partitions that another member holds\n");
    fflush(service->options->log);
    return true;
}

static bool count_partitions(struct service *service, struct error *error)
{
    const struct service_options *options = service->options;
    struct admin *admin = NULL;
    bool ok = admin_new(&admin, options->settings, NULL, error) &&
              admin_count_partitions(admin, options->input_topic, &service->partition_count, error);
    admin_free(admin);
    return ok && (service->partition_count > 0 ||
                  error_environment(error, "the input topic %s does not exist", options->input_topic));
}

static bool start_reading(struct service *service, struct error *error)
{
    const struct service_options *options = service->options;
    struct consumer_options callbacks = {.group = options->group,
                                         .instance = options->joins_group ? "reference" : NULL,
                                         .context = service,
                                         .on_record = on_record,
                                         .on_end = on_end,
                                         .on_assign = on_assign};
    if (!consumer_new(&service->consumer, options->settings, &callbacks, error)) {
        return false;
    }
    if (options->joins_group) {
        return consumer_subscribe(service->consumer, options->input_topic, error);
    }
    size_t count = (size_t)service->partition_count;
    for (int32_t i = 0; i < service->partition_count; i++) {
        service->positions[i] = (struct position){options->input_topic, i};
    }
    return on_assign(service, service->positions, count, error) &&
           consumer_assign(service->consumer, service->positions, count, error);
}

static bool start(struct service *service, struct error *error)
{
    const struct service_options *options = service->options;
    if (!count_partitions(service, error)) {
        return false;
    }
    service->positions = memory_new((size_t)service->partition_count, sizeof *service->positions);
    service->committed = memory_new((size_t)service->partition_count, sizeof *service->committed);
    idleness_init(&service->idleness, service->partition_count, options->idle_timeout_ms);
    if (!processor_new(&service->processor, options->contract, options->defect, service->partition_count,
                       error) ||
        !producer_new(&service->producer, options->settings,
                      &(struct producer_options){.compression = "zstd"}, error) ||
        !checkpoint_log_open(&service->checkpoint_log, options->state_folder, service->partition_count,
                             error) ||
        !checkpoint_log_resume(service->checkpoint_log, service->processor,
                               (struct record_output){send_output, service}, error)) {
        return false;
    }
    service->restored = memory_new((size_t)service->partition_count, sizeof *service->restored);
    for (int32_t i = 0; i < service->partition_count; i++) {
        service->restored[i] = checkpoint_log_offset(service->checkpoint_log, i);
    }
    service->commit_is_pending = checkpoint_log_checkpoint(service->checkpoint_log) > 0;
    return (!service->commit_is_pending || confirm_published(service, error)) &&
           start_reading(service, error);
}

static void skip_idle_partitions(struct service *service)
{
    for (int32_t i = 0; i < service->partition_count; i++) {
        if (idleness_has_timed_out(&service->idleness, i) && !processor_is_idle(service->processor, i)) {
            processor_set_idle(service->processor, i);
            checkpoint_log_add_idle(service->checkpoint_log, i);
            fprintf(service->options->log, "partition %d is idle\n", i);
        }
    }
}

static bool poll_once(struct service *service, struct error *error)
{
    size_t taken = 0;
    bool had_uncommitted = checkpoint_log_has_uncommitted(service->checkpoint_log);
    if (!consumer_poll(service->consumer, had_uncommitted ? BUSY_POLL_MS : QUIET_POLL_MS, POLL_RECORDS,
                       &taken, error)) {
        return false;
    }
    /* While records are queued, a partition may seem silent only because it is waiting its turn. */
    if (taken < POLL_RECORDS) {
        skip_idle_partitions(service);
    }
    if (!had_uncommitted && checkpoint_log_has_uncommitted(service->checkpoint_log)) {
        service->waiting_since_ms = clock_steady_ms();
    }
    if (checkpoint_log_has_uncommitted(service->checkpoint_log)) {
        return (taken > 0 && clock_steady_ms() - service->waiting_since_ms < CHECKPOINT_INTERVAL_MS) ||
               checkpoint(service, error);
    }
    if (service->commit_is_pending) {
        commit_offsets(service);
    }
    return true;
}

void service_run(const struct service_options *options, struct error *error)
{
    struct service service = {.options = options};
    bool running = start(&service, error);
    while (running) {
        running = clock_check(error) && poll_once(&service, error);
    }
    /* Leave the group's offset at the record that stopped us, for whoever looks into it. */
    struct error later;
    if (service.stuck && checkpoint_log_has_uncommitted(service.checkpoint_log) &&
        !checkpoint(&service, &later)) {
        log_line(&service, span_of(later.message));
    }
    fflush(options->log);
    consumer_free(service.consumer);
    producer_free(service.producer);
    checkpoint_log_close(service.checkpoint_log);
    processor_free(service.processor);
    idleness_free(&service.idleness);
    buffer_free(&service.line);
    free(service.positions);
    free(service.restored);
    free(service.committed);
}
