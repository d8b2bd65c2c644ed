#include "traffic/script.h"

#include "base/text.h"
#include "codec/json_write.h"

struct item {
    int64_t partition;
    int64_t timestamp_ms;
    struct span key, value, headers;
    bool late;
    int64_t wait_ms;
    bool sync;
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

static bool read_headers(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct buffer headers = {0};
    bool ok = keys_expect(reader, node, NODE_MAP);
    for (const struct node *header = node->first; ok && header != NULL; header = header->next) {
        struct span value;
        ok = read_bytes(reader, header, key, &value);
        record_add_header(&headers, header->name->text, value);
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

#define ITEM(member) offsetof(struct item, member)
const struct key script_keys[] = {
    {"partition", read_integer, ITEM(partition), "where it goes; by its key by default",
     .most = PARTITIONS_MAX - 1},
    {"key", read_bytes, ITEM(key), "the Kafka key; the contract's key field by default"},
    {"value", read_bytes, ITEM(value), "a mapping to send as JSON, text to send as it is, or null"},
    {"key_base64", read_base64, ITEM(key), "a key that is not text"},
    {"value_base64", read_base64, ITEM(value), "a value that is not text"},
    {"headers", read_headers, ITEM(headers), "a mapping of names to values"},
    {"timestamp", read_timestamp, ITEM(timestamp_ms), "the Kafka timestamp: a time, or epoch milliseconds"},
    {"late", read_boolean, ITEM(late), "whether it is late on purpose, so that a contract may drop it"},
    {"wait", read_duration, ITEM(wait_ms), "in place of a record: wall time to let pass"},
    {"sync", read_boolean, ITEM(sync), "in place of a record: wait until the pipeline has taken all so far"},
    {0},
};

static bool read_item(struct recording *recording, const struct node *node, struct reader *reader)
{
    struct item item = {.partition = PARTITION_NONE, .timestamp_ms = TIME_NONE};
    if (!keys_expect(reader, node, NODE_MAP) || !keys_read(reader, node, script_keys, &item)) {
        return false;
    }
    bool waits = node_find(node, "wait") != NULL;
    if (waits || node_find(node, "sync") != NULL) {
        if (node->count > 1) {
            return node_error(node, reader->error, "a wait or a sync is an item of its own");
        }
        return (!waits && !item.sync) ||
               recording_add_action(recording, waits ? STEP_WAIT : STEP_SYNC, item.wait_ms, reader->error);
    }
    if (item.value.data == NULL && node_find(node, "value") == NULL) {
        return node_error(node, reader->error,
                          "the record has no value; write `value: null` for a tombstone");
    }
    struct record record = {(int32_t)item.partition,
                            item.late ? MARK_LATE_ON_PURPOSE : 0,
                            .offset = recording->sends,
                            .timestamp_ms = item.timestamp_ms,
                            .key = item.key,
                            .value = item.value,
                            .headers = item.headers};
    if (!recording_add(recording, record, item.key.data == NULL && node_find(node, "key") == NULL,
                       reader->error)) {
        node_locate(node, reader->error);
        return false;
    }
    return true;
}

bool script_read(struct recording *recording, const struct node *script, struct error *error)
{
    struct arena arena = {0};
    struct reader reader = {
        .arena = &arena, .scale = &recording->scene->setup->scenario->scale, .error = error};
    bool ok = true;
    for (const struct node *item = script->first; ok && item != NULL; item = item->next) {
        ok = read_item(recording, item, &reader);
        arena_reset(&arena);
    }
    arena_free(&arena);
    return ok;
}
