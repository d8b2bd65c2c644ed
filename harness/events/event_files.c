#include "events/event_files.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/spool.h"
#include "events/event.h"
#include "wire/field_reader.h"

enum {
    SHOW_EVERY_RECORDS = 4096
};

static bool refuse_name(const char *value, const char *flag, const struct contract *contract,
                        struct error *error)
{
    struct arena arena = {0};
    error_write(error, ERROR_INPUT, "%s %s names none of the contract's inputs (%s); write %s INPUT=FILE",
                flag, value, contract_input_names(contract, &arena), flag);
    arena_free(&arena);
    return false;
}

bool event_files_assign(const char *paths[INPUTS_MAX], struct text_list given, const char *flag,
                        const struct contract *contract, struct error *error)
{
    for (size_t i = 0; i < given.count; i++) {
        struct span path = span_of(given.items[i]);
        struct span name = span_split(&path, '=');
        int input = path.data != NULL ? contract_find_input(contract, name) : -1;
        if (contract->input_count == 1 && (input < 0 || file_exists(given.items[i]))) {
            if (path.data != NULL && !file_exists(given.items[i]) && file_is_regular(path.data)) {
                return refuse_name(given.items[i], flag, contract, error);
            }
            input = 0;
            path = span_of(given.items[i]);
        }
        if (input < 0) {
            return refuse_name(given.items[i], flag, contract, error);
        }
        if (paths[input] != NULL || path.length == 0) {
            return error_set(error, "%s needs exactly one file for the input %s", flag,
                             contract->inputs[input].name);
        }
        paths[input] = path.data;
    }
    size_t standard_inputs = 0;
    for (size_t i = 0; i < contract->input_count; i++) {
        standard_inputs += span_is(span_of(paths[i]), "-");
    }
    return standard_inputs < 2 || error_set(error, "only one file can be standard input (-)");
}

bool event_files_require(const char *const *paths, const char *flag, const struct contract *contract,
                         struct error *error)
{
    for (size_t i = 0; i < contract->input_count; i++) {
        const char *name = contract->inputs[i].name;
        if (paths[i] == NULL) {
            return error_set(error, "%s names no file for the input %s; add %s %s=FILE", flag, name, flag,
                             name);
        }
    }
    return true;
}

static bool read_file(const struct event_files *files, size_t input, struct record_sink sink,
                      struct error *error)
{
    const struct setup *setup = files->setup;
    struct dump_request request = {.path = files->paths[input],
                                   .resources = setup->resources,
                                   .encoding = setup->encoding,
                                   .hints = files->hints};
    dump_request_events(&request, &setup->contract->inputs[input]);
    bool ok = request.path == NULL || dump_read(&request, sink, error);
    buffer_add(files->notes, buffer_span(&request.notes));
    dump_request_free(&request);
    return ok;
}

struct queue_cursor {
    struct spool_reader reader;
    struct record_trail trail;
    struct record record;
};

/* One file's records, waiting for the other files to be read. */
struct file_queue {
    const struct input *input;
    struct spool spool;
    struct record_trail trail;
    int64_t count;
    bool lacks_timestamps;
    struct field_reader *time_reader; /* NULL if records go by their Kafka timestamps */
    struct queue_cursor head, next;
    int64_t previous_ms, head_ms,
        next_ms; /* TIME_NONE if unreadable, so that the record waits for no other */
};

static bool enqueue(void *context, const struct record *record, struct error *error)
{
    struct file_queue *queue = context;
    struct record own = *record;
    own.input = (uint32_t)queue->input->index;
    queue->count++;
    queue->lacks_timestamps |= record->timestamp_ms == TIME_NONE;
    record_pack(&queue->spool.open, &own, &queue->trail);
    return spool_end_row(&queue->spool, error);
}

static enum read_result move_cursor(struct queue_cursor *cursor, struct error *error)
{
    enum read_result result = spool_next_row(&cursor->reader, error);
    if (result == READ_OK) {
        record_unpack(&cursor->reader.in, &cursor->record, &cursor->trail);
    }
    return result;
}

/* A record that cannot be read is reported when it is decoded in full. */
static int64_t time_of(const struct file_queue *queue, const struct record *record)
{
    if (queue->time_reader == NULL) {
        return GREATER(LESSER(record->timestamp_ms, TIME_LAST_MS), TIME_FIRST_MS);
    }
    struct value *values = NULL;
    const char *problem = NULL;
    struct decimal time = DECIMAL_NULL;
    if (field_reader_read(queue->time_reader, record, &values, &problem) == FIELDS_READ) {
        (void)event_type_value(&queue->input->fields[queue->input->time], values, &time);
    }
    return decimal_is_null(time) ? TIME_NONE : (int64_t)time.units;
}

static enum read_result look_ahead(struct file_queue *queue, struct error *error)
{
    enum read_result result = move_cursor(&queue->next, error);
    queue->next_ms = result == READ_OK ? time_of(queue, &queue->next.record) : TIME_NONE;
    return result;
}

/* A lone record from a clock that is days ahead would hold its file back until the others had ended. It is
 * known by the next one, which goes on from where the one before it was. */
static enum read_result advance(struct file_queue *queue, struct error *error)
{
    queue->previous_ms = queue->head_ms;
    queue->head_ms = queue->next_ms;
    if (look_ahead(queue, error) == READ_FAILED) {
        return READ_FAILED;
    }
    if (queue->next_ms != TIME_NONE && queue->head_ms > queue->next_ms + DAY_MS &&
        queue->previous_ms <= queue->next_ms + HOUR_MS) {
        queue->head_ms = queue->next_ms;
    }
    return move_cursor(&queue->head, error);
}

static enum read_result begin(struct file_queue *queue, bool by_event_time, struct error *error)
{
    if (by_event_time) {
        const struct field *time = &queue->input->fields[queue->input->time];
        queue->time_reader = field_reader_new(0);
        field_reader_expect(queue->time_reader, field_reader_add(queue->time_reader, time->path),
                            (struct field_request){time->type, &time->format});
        field_reader_set_wire(queue->time_reader, &queue->input->wire);
    }
    queue->head.reader.spool = queue->next.reader.spool = &queue->spool;
    queue->head_ms = TIME_NONE;
    return look_ahead(queue, error) != READ_FAILED ? advance(queue, error) : READ_FAILED;
}

static bool merge(const struct setup *setup, struct file_queue *queues, struct record_sink sink,
                  struct error *error)
{
    size_t count = setup->contract->input_count;
    bool by_event_time = false;
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        by_event_time |= queues[i].lacks_timestamps;
        total += queues[i].count;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = begin(&queues[i], by_event_time, error) != READ_FAILED;
    }
    for (int64_t given = 0; ok && given < total; given++) {
        if (given % SHOW_EVERY_RECORDS == 0) {
            resources_show(setup->resources, "ordering", "records", given, total);
        }
        struct file_queue *first = queues;
        for (struct file_queue *queue = queues + 1; queue < queues + count; queue++) {
            first =
                first->count == 0 || (queue->count > 0 && queue->head_ms < first->head_ms) ? queue : first;
        }
        first->count--;
        ok = clock_check(error) && sink.take(sink.context, &first->head.record, error) &&
             advance(first, error) != READ_FAILED;
    }
    return ok;
}

bool event_files_read(const struct event_files *files, struct record_sink sink, struct error *error)
{
    const struct contract *contract = files->setup->contract;
    if (contract->input_count == 1) {
        return read_file(files, 0, sink, error);
    }
    struct spool_pool pool = {.budget_bytes = resources_share(files->setup->resources, SHARE_ARRIVAL)};
    struct file_queue queues[INPUTS_MAX] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < contract->input_count; i++) {
        queues[i] = (struct file_queue){&contract->inputs[i], {.pool = &pool}};
        ok = read_file(files, i, (struct record_sink){enqueue, &queues[i]}, error);
    }
    ok = ok && merge(files->setup, queues, sink, error);
    for (size_t i = 0; i < contract->input_count && queues[i].input != NULL; i++) {
        spool_reader_close(&queues[i].head.reader);
        spool_reader_close(&queues[i].next.reader);
        spool_clear(&queues[i].spool);
        field_reader_free(queues[i].time_reader);
    }
    spool_pool_close(&pool);
    return ok;
}
