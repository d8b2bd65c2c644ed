#include "traffic/script.h"

#include "base/text.h"
#include "wire/json/write.h"

struct item {
    int input;
    int64_t partition;
    int64_t timestamp_ms;
    struct span key, value, headers;
    bool late;
    int64_t wait_ms;
    bool sync;
    enum crash_kind crash;
    int64_t fault; /* from 1 */
};

static struct span keep(struct reader *reader, struct buffer *bytes)
{
    struct span kept = arena_span(reader->arena, buffer_span(bytes));
    buffer_free(bytes);
    return kept;
}

static bool read_bytes(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    (void)key;
    struct buffer json = {0};
    if (node->kind == NODE_MAP || node->kind == NODE_LIST) {
        json_write_node(&json, node);
        *(struct span *)target = keep(reader, &json);
    } else {
        *(struct span *)target = node->kind == NODE_NULL ? (struct span){0} : node->text;
    }
    return true;
}

static bool read_base64(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct span *span = target;
    struct buffer bytes = {0};
    if (span->data != NULL) {
        return node_error(node, reader->error, "give these bytes as text or as %s, not both", key->name);
    }
    bool ok = keys_expect(reader, node, NODE_SCALAR) &&
              (text_add_unbase64(&bytes, node->text) ||
               node_error(node, reader->error, "%s is not base64", key->name));
    *span = keep(reader, &bytes);
    return ok;
}

#define ITEM(member) offsetof(struct item, member)
static const struct key header_keys[] = {
    {"key", read_bytes, ITEM(key), "the header's name"},
    {"value", read_bytes, ITEM(value), "its value"},
    {"key_base64", read_base64, ITEM(key), "a name that is not text"},
    {"value_base64", read_base64, ITEM(value), "a value that is not text"},
    {0},
};

static bool read_listed_header(struct reader *reader, const struct node *node, struct item *header)
{
    return keys_expect(reader, node, NODE_MAP) && keys_read(reader, node, header_keys, header) &&
           (header->key.data != NULL || node_error(node, reader->error, "the header has no key"));
}

static bool read_headers(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct buffer headers = {0};
    bool ok = node->kind == NODE_LIST || keys_expect(reader, node, NODE_MAP);
    for (const struct node *entry = node->first; ok && entry != NULL; entry = entry->next) {
        struct item header = {.key = node->kind == NODE_MAP ? entry->name->text : (struct span){0}};
        ok = node->kind == NODE_MAP ? read_bytes(reader, entry, key, &header.value)
                                    : read_listed_header(reader, entry, &header);
        record_add_header(&headers, header.key, header.value);
    }
    *(struct span *)target = keep(reader, &headers);
    return ok;
}

static bool read_timestamp(struct reader *reader, const struct node *node, const struct key *key,
                           void *target)
{
    return timestamp_parse(&(struct time_format){TIME_AUTO}, node->text, target) ||
           read_instant(reader, node, key, target);
}

static bool read_input(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    (void)key;
    return contract_read_input_name(reader->context, reader, node, target);
}

const struct key script_keys[] = {
    {"input", read_input, ITEM(input), "the input that it is of, if the contract has several"},
    {"partition", read_integer, ITEM(partition), "where it goes; by its key by default",
     .most = PARTITIONS_MAX - 1},
    {"key", read_bytes, ITEM(key), "the Kafka key; the contract's key field by default"},
    {"value", read_bytes, ITEM(value), "a mapping to send as JSON or Avro, text to send as it is, or null"},
    {"key_base64", read_base64, ITEM(key), "a key that is not text"},
    {"value_base64", read_base64, ITEM(value), "a value that is not text"},
    {"headers", read_headers, ITEM(headers), "a mapping of names to values, or a list of {key, value}"},
    {"timestamp", read_timestamp, ITEM(timestamp_ms), "the Kafka timestamp: a time, or epoch milliseconds"},
    {"late", read_boolean, ITEM(late), "whether it is late on purpose, so that a contract may drop it"},
    {"wait", read_duration, ITEM(wait_ms), "in place of a record: wall time to let pass"},
    {"sync", read_boolean, ITEM(sync), "in place of a record: wait until the pipeline has taken all so far"},
    {"crash", read_choice, ITEM(crash), "in place of a record: end the pipeline, and start it again",
     .choices = crash_kind_names},
    {"begin", read_integer, ITEM(fault), "in place of a record: begin this one of the faults, counted from 1",
     .least = 1, .most = FAULTS_MAX},
    {"end", read_integer, ITEM(fault), "in place of a record: end that fault", .least = 1,
     .most = FAULTS_MAX},
    {0},
};

static bool add_wait(struct given_events *given, const struct item *item, const struct node *node,
                     struct error *error)
{
    (void)node;
    return given_events_add_action(given, STEP_WAIT, item->wait_ms, error);
}

static bool add_sync(struct given_events *given, const struct item *item, const struct node *node,
                     struct error *error)
{
    (void)node;
    return !item->sync || given_events_add_action(given, STEP_SYNC, 0, error);
}

static bool add_crash(struct given_events *given, const struct item *item, const struct node *node,
                      struct error *error)
{
    if (!pipeline_can_restart(given->plan->setup->pipeline)) {
        return node_error(node, error,
                          "the pipeline is not started by the drill, and has no `restart:` command");
    }
    return given_events_add_action(given, item->crash == CRASH_KILL ? STEP_KILL : STEP_STOP, 0, error) &&
           given_events_add_action(given, STEP_RESTART, 0, error);
}

static bool add_begin(struct given_events *given, const struct item *item, const struct node *node,
                      struct error *error)
{
    const struct node **begin = &given->begins[item->fault - 1];
    if (*begin != NULL) {
        return node_error(node, error, "fault %d was begun already, on line %d", (int)item->fault,
                          (*begin)->line);
    }
    *begin = node;
    return given_events_add_action(given, STEP_FAULT_BEGIN, item->fault - 1, error);
}

static bool add_end(struct given_events *given, const struct item *item, const struct node *node,
                    struct error *error)
{
    return given->begins[item->fault - 1] != NULL
               ? given_events_add_action(given, STEP_FAULT_END, item->fault - 1, error)
               : node_error(node, error, "fault %d has no `begin` before its `end`", (int)item->fault);
}

static const struct {
    const char *name, *noun;
    bool (*add)(struct given_events *given, const struct item *item, const struct node *node,
                struct error *error);
} actions[] = {
    {"wait", "wait or a sync", add_wait}, {"sync", "wait or a sync", add_sync},
    {"crash", "crash", add_crash},        {"begin", "fault's begin", add_begin},
    {"end", "fault's end", add_end},
};

static bool read_item(struct given_events *given, const struct node *node, struct reader *reader)
{
    struct item item = {.partition = PARTITION_NONE, .timestamp_ms = TIME_NONE};
    if (!keys_expect(reader, node, NODE_MAP) || !keys_read(reader, node, script_keys, &item)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        const struct node *action = node_find(node, actions[i].name);
        if (action != NULL && node->count > 1) {
            return node_error(node, reader->error, "a %s is an item of its own", actions[i].noun);
        }
        if (action != NULL) {
            return action->kind == NODE_NULL ? keys_expect(reader, action, NODE_SCALAR)
                                             : actions[i].add(given, &item, action, reader->error);
        }
    }
    if (item.value.data == NULL && node_find(node, "value") == NULL) {
        return node_error(node, reader->error,
                          "the record has no value; write `value: null` for a tombstone");
    }
    if (given->plan->contract->input_count > 1 && node_find(node, "input") == NULL) {
        return node_error(node, reader->error,
                          "the contract has several inputs, so say which with `input: NAME`");
    }
    struct record record = {(int32_t)item.partition, item.late ? MARK_LATE_ON_PURPOSE : 0,
                            .offset = given->sends,  .timestamp_ms = item.timestamp_ms,
                            .key = item.key,         .value = item.value,
                            .headers = item.headers, .input = (uint32_t)item.input};
    const struct node *value = node_find(node, "value");
    struct given_events_needs needs = {item.key.data == NULL && node_find(node, "key") == NULL,
                                       value != NULL && value->kind == NODE_MAP};
    if (!given_events_add(given, record, needs, reader->error)) {
        node_locate(node, reader->error);
        return false;
    }
    return true;
}

bool script_read(struct given_events *given, const struct node *script, struct error *error)
{
    struct arena arena = {0};
    struct reader reader = {.arena = &arena, .scale = &given->plan->setup->scenario->scale, .error = error};
    reader.context = (void *)given->plan->contract;
    bool ok = true;
    for (const struct node *item = script->first; ok && item != NULL; item = item->next) {
        ok = read_item(given, item, &reader);
        arena_reset(&arena);
    }
    arena_free(&arena);
    return ok;
}
