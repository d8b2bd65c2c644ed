#include "compare/side_topics.h"

#include "base/text.h"
#include "wire/json/scan.h"

enum side_naming {
    BY_PLACE,
    BY_UNSURE_PLACE,
    BY_BYTES,
    BY_FIELDS /* under the event's ID, or failing that its time */
};

/* A side record as one input's contract reads it. */
struct side_event {
    const uint64_t *fields; /* a hash of each, 0 where it says nothing; NULL if it holds no event */
    bool has_time;          /* so it is surely the event, and no envelope with an ID of its own */
};

struct side_record {
    struct side_event *events; /* for each input */
    bool has_time;             /* for some input */
    bool claimed;
};

struct side_link {
    uint32_t side_record;
    uint32_t next;
};

struct side_chain {
    uint32_t first;
    uint32_t unclaimed; /* the first link that may be */
    uint32_t last;
    bool is_input; /* an input record has this place or these bytes */
};

struct source_offset {
    int64_t partition, offset; /* -1 if not stated */
    int64_t input;             /* -1 if it may be any of several */
};

struct side_topic_reader {
    struct side_topic *topic;
    struct event_decoders *decoders;
    const char *input_topics[INPUTS_MAX]; /* each may be NULL */
    struct interner placed;               /* the place and bytes of each side record that has a place */
    struct buffer decoded;
    struct arena scratch;
};

static uint64_t hash_field(struct side_topic *topic, const struct event *event, int field)
{
    topic->scratch.length = 0;
    event_pack_fields(&topic->scratch, event->input, event, &(struct field_list){&field, 1});
    buffer_add_char(&topic->scratch, (char)event->input->index);
    return span_hash(buffer_span(&topic->scratch)) | 1;
}

/* Tells null from empty. */
static uint64_t hash_bytes(struct span bytes)
{
    return bytes.data == NULL ? 0 : span_hash(bytes);
}

static int naming_field(const struct input *input)
{
    return input->id != FIELD_NONE ? input->id : input->time;
}

/* Files the newest side record under a key. */
static void add_key(struct side_topic *topic, enum side_naming naming, uint64_t hash)
{
    const uint64_t key[] = {naming, hash};
    uint32_t number = interner_add(&topic->keys, INTERNER_KEY(key));
    uint32_t link = (uint32_t)topic->links.count;
    LIST_PUSH(topic->links, (struct side_link){(uint32_t)topic->side_records.count - 1, NO_SIDE_RECORD});
    if (number == topic->chains.count) {
        LIST_PUSH(topic->chains, (struct side_chain){link, link, link});
    } else {
        topic->links.items[topic->chains.items[number].last].next = link;
        topic->chains.items[number].last = link;
    }
}

static void add_event(struct side_topic_reader *reader, const struct record *record,
                      struct side_event *side_event)
{
    struct side_topic *topic = reader->topic;
    const struct input *input = &reader->decoders->contract->inputs[record->input];
    struct event event;
    struct error ignored;
    if (!event_decoders_decode(reader->decoders, record, &event, &ignored) ||
        !value_is_scalar(&event.values[naming_field(input)]) ||
        (input->id == FIELD_NONE && event.class != EVENT_ACCEPTED)) {
        return;
    }
    uint64_t *fields = arena_new(&topic->arena, input->field_count, sizeof *fields);
    for (int i = 0; i < (int)input->field_count; i++) {
        /* A record gets a new key and timestamp on the way, and may have its time written anew. */
        bool unreadable_time = input->fields[i].type == FIELD_TIMESTAMP && decimal_is_null(event.numbers[i]);
        if (input->fields[i].path[0] != '@' && event.values[i].kind != VALUE_ABSENT && !unreadable_time) {
            fields[i] = hash_field(topic, &event, i);
        }
    }
    *side_event = (struct side_event){fields, fields[input->time] != 0};
    add_key(topic, BY_FIELDS, hash_field(topic, &event, naming_field(input)));
}

/* Reads it as each input that has found no event in the side record yet. */
static void add_events(struct side_topic_reader *reader, struct record record,
                       struct side_record *side_record)
{
    for (record.input = 0; record.input < reader->decoders->contract->input_count; record.input++) {
        struct side_event *side_event = &side_record->events[record.input];
        if (side_event->fields == NULL) {
            add_event(reader, &record, side_event);
            side_record->has_time |= side_event->has_time;
        }
    }
}

static bool ends_with(struct span name, const char *word)
{
    size_t length = strlen(word);
    return name.length >= length && span_is_folded(span_after(name, name.length - length), word);
}

static void add_members(struct side_topic_reader *reader, const struct record *record,
                        const struct value *envelope, struct side_record *side_record)
{
    struct json_items items = json_items_of(envelope);
    struct record inner = *record;
    struct value item;
    for (struct span name; json_items_next(&items, &name, &item, &reader->scratch);) {
        inner.value = item.kind == VALUE_NULL ? (struct span){0} : item.text;
        if (inner.value.length == 0 && ends_with(name, "key")) {
            continue;
        }
        add_key(reader->topic, BY_BYTES, hash_bytes(inner.value));
        reader->decoded.length = 0;
        if (inner.value.length > 0 && text_add_unbase64(&reader->decoded, inner.value)) {
            inner.value = buffer_span(&reader->decoded);
            add_key(reader->topic, BY_BYTES, hash_bytes(inner.value));
        }
        if (inner.value.length > 0) {
            add_events(reader, inner, side_record);
        }
    }
}

/* Spring writes the numbers of its headers in binary; Connect and Kafka Streams as text. */
static int64_t read_coordinate(struct span value, bool may_be_binary)
{
    int64_t number = 0;
    if (span_to_integer(value, &number)) {
        return number;
    }
    if (!may_be_binary || (value.length != 4 && value.length != 8)) {
        return -1;
    }
    uint64_t bits = 0;
    for (size_t i = 0; i < value.length; i++) {
        bits = bits << 8 | (unsigned char)value.data[i];
    }
    return (int64_t)bits;
}

static int64_t find_input(const struct side_topic_reader *reader, struct span topic)
{
    for (size_t i = 0; i < reader->decoders->contract->input_count; i++) {
        if (reader->input_topics[i] != NULL && span_is(topic, reader->input_topics[i])) {
            return (int64_t)i;
        }
    }
    return -1;
}

/* The names must begin alike, so that a utc_offset is no offset. `pairs` is packed as headers are. */
static struct source_offset find_place(const struct side_topic_reader *reader, struct span pairs,
                                       bool are_headers)
{
    struct source_offset place = {-1, -1, reader->decoders->contract->input_count > 1 ? -1 : 0};
    struct span prefix = {0};
    for (struct unpacker in = unpacker_of(pairs); unpacker_more(&in);) {
        struct span name = unpack_span(&in);
        struct span value = unpack_span(&in);
        if (ends_with(name, "partition")) {
            prefix = (struct span){name.data, name.length - strlen("partition")};
            place.partition = read_coordinate(value, are_headers);
        }
    }
    for (struct unpacker in = unpacker_of(pairs); place.partition >= 0 && unpacker_more(&in);) {
        struct span name = unpack_span(&in);
        struct span value = unpack_span(&in);
        if (ends_with(name, "offset") &&
            span_equal(prefix, (struct span){name.data, name.length - strlen("offset")})) {
            place.offset = read_coordinate(value, are_headers);
        }
        if (place.input < 0 && ends_with(name, "topic") &&
            span_equal(prefix, (struct span){name.data, name.length - strlen("topic")})) {
            place.input = find_input(reader, value);
        }
    }
    return place;
}

static struct source_offset read_place(struct side_topic_reader *reader, const struct record *record,
                                       const struct value *envelope)
{
    struct source_offset place = find_place(reader, record->headers, true);
    struct json_items items = json_items_of(envelope);
    struct value item;
    reader->decoded.length = 0;
    for (struct span name; place.offset < 0 && json_items_next(&items, &name, &item, &reader->scratch);) {
        record_add_header(&reader->decoded, name, item.text);
    }
    return place.offset >= 0 ? place : find_place(reader, buffer_span(&reader->decoded), false);
}

static bool take_record(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct side_topic_reader *reader = context;
    struct side_topic *topic = reader->topic;
    struct value envelope;
    topic->records++;
    arena_reset(&reader->scratch);
    if (json_parse(record->value, JSON_RAW_BYTES, &envelope, &reader->scratch) != NULL) {
        envelope = (struct value){0};
    }
    struct source_offset place = read_place(reader, record, &envelope);
    /* A side record that was sent twice must not stand for a second record with the same bytes. */
    const uint64_t identity[] = {span_hash(INTERNER_KEY(place)), hash_bytes(record->value)};
    size_t known = interner_count(&reader->placed);
    if (place.offset >= 0 && interner_add(&reader->placed, INTERNER_KEY(identity)) < known) {
        return true;
    }
    LIST_PUSH(topic->side_records,
              (struct side_record){arena_new(&topic->arena, reader->decoders->contract->input_count,
                                             sizeof(struct side_event))});
    struct side_record *side_record = &topic->side_records.items[topic->side_records.count - 1];
    if (place.offset >= 0) {
        add_key(topic, place.input >= 0 ? BY_PLACE : BY_UNSURE_PLACE, identity[0]);
    }
    add_key(topic, BY_BYTES, identity[1]);
    add_events(reader, *record, side_record);
    if (!side_record->has_time) {
        add_members(reader, record, &envelope, side_record);
    }
    return true;
}

bool side_topic_read(struct side_topic *topic, struct packet *packet, const char *stream,
                     const struct pipeline *pipeline, struct event_decoders *decoders, struct error *error)
{
    struct side_topic_reader reader = {topic, decoders};
    for (size_t i = 0; i < decoders->contract->input_count; i++) {
        const struct stream_fact *input =
            facts_input(packet_facts(packet), decoders->contract->inputs[i].name);
        reader.input_topics[i] = pipeline->input_topics[i] != NULL ? pipeline->input_topics[i]
                                 : input != NULL                   ? input->source
                                                                   : NULL;
    }
    topic->holds_late_events = strcmp(stream, STREAM_LATE) == 0;
    topic->watched = facts_stream(packet_facts(packet), stream) != NULL;
    bool ok = packet_read(packet, stream, (struct record_sink){take_record, &reader}, error);
    interner_free(&reader.placed);
    buffer_free(&reader.decoded);
    arena_free(&reader.scratch);
    return ok;
}

struct side_topic side_topic_borrow(const struct side_topic *original)
{
    struct side_topic copy = {original->watched, true,
                              original->records, original->holds_late_events,
                              original->keys,    .links = {original->links.items, original->links.count}};
    for (size_t i = 0; i < original->chains.count; i++) {
        LIST_PUSH(copy.chains, original->chains.items[i]);
    }
    for (size_t i = 0; i < original->side_records.count; i++) {
        LIST_PUSH(copy.side_records, original->side_records.items[i]);
    }
    for (uint32_t i = 0; i < interner_count(&original->claimants); i++) {
        (void)interner_add(&copy.claimants, interner_key(&original->claimants, i));
    }
    return copy;
}

void side_topic_free(struct side_topic *topic)
{
    if (!topic->is_borrowed) {
        interner_free(&topic->keys);
        free(topic->links.items);
    }
    free(topic->chains.items);
    free(topic->side_records.items);
    interner_free(&topic->claimants);
    buffer_free(&topic->scratch);
    arena_free(&topic->arena);
}

static bool has_fields_of(struct side_topic *topic, const struct side_record *side_record,
                          const struct event *event)
{
    const struct input *input = event->input;
    const uint64_t *fields = side_record->events[input->index].fields;
    bool fits = fields != NULL;
    for (int i = 0; fits && i < (int)input->field_count; i++) {
        fits = fields[i] == 0 || fields[i] == hash_field(topic, event, i);
    }
    return fits;
}

static uint32_t find_under(struct side_topic *topic, const struct event *event, enum side_naming naming,
                           uint64_t hash)
{
    const uint64_t key[] = {naming, hash};
    uint32_t number = interner_find(&topic->keys, INTERNER_KEY(key));
    if (number == INTERNER_ABSENT) {
        return NO_SIDE_RECORD;
    }
    const struct side_link *links = topic->links.items;
    struct side_chain *chain = &topic->chains.items[number];
    chain->is_input |= naming != BY_FIELDS;
    while (chain->unclaimed != NO_SIDE_RECORD &&
           topic->side_records.items[links[chain->unclaimed].side_record].claimed) {
        chain->unclaimed = links[chain->unclaimed].next;
    }
    for (uint32_t at = chain->unclaimed; at != NO_SIDE_RECORD; at = links[at].next) {
        const struct side_record *side_record = &topic->side_records.items[links[at].side_record];
        /* A place may be in another topic, or be an event's own fields. */
        bool must_fit = naming == BY_FIELDS || (naming != BY_BYTES && side_record->has_time);
        if (!side_record->claimed && (!must_fit || has_fields_of(topic, side_record, event))) {
            return links[at].side_record;
        }
    }
    return NO_SIDE_RECORD;
}

uint32_t side_topic_find_by_place(struct side_topic *topic, const struct record *record,
                                  const struct event *event)
{
    const struct source_offset place = {record->partition, record->offset, record->input};
    return find_under(topic, event, BY_PLACE, span_hash(INTERNER_KEY(place)));
}

uint32_t side_topic_find_by_unsure_place(struct side_topic *topic, const struct record *record,
                                         const struct event *event)
{
    const struct source_offset place = {record->partition, record->offset, -1};
    return find_under(topic, event, BY_UNSURE_PLACE, span_hash(INTERNER_KEY(place)));
}

uint32_t side_topic_find(struct side_topic *topic, const struct record *record, const struct event *event)
{
    if (topic->side_records.count == 0) {
        return NO_SIDE_RECORD;
    }
    uint32_t side_record = side_topic_find_by_place(topic, record, event);
    if (side_record == NO_SIDE_RECORD) {
        side_record = find_under(topic, event, BY_BYTES, hash_bytes(record->value));
    }
    if (side_record == NO_SIDE_RECORD) {
        side_record =
            find_under(topic, event, BY_FIELDS, hash_field(topic, event, naming_field(event->input)));
    }
    /* An event that could be read is unlikely to be what a dead letter with no event in it stands for. */
    return side_record == NO_SIDE_RECORD && topic->holds_late_events
               ? side_topic_find_by_unsure_place(topic, record, event)
               : side_record;
}

bool side_topic_is_claimed_by(const struct side_topic *topic, int64_t ordinal)
{
    return interner_find(&topic->claimants, INTERNER_KEY(ordinal)) != INTERNER_ABSENT;
}

bool side_topic_take(struct side_topic *topic, uint32_t side_record, int64_t ordinal)
{
    if (side_topic_is_claimed_by(topic, ordinal)) {
        return true;
    }
    if (side_record == NO_SIDE_RECORD || topic->side_records.items[side_record].claimed) {
        return false;
    }
    topic->side_records.items[side_record].claimed = true;
    (void)interner_add(&topic->claimants, INTERNER_KEY(ordinal));
    return true;
}

int64_t side_topic_count_unmatched(const struct side_topic *topic)
{
    bool *matched = memory_new(topic->side_records.count, sizeof *matched);
    for (size_t i = 0; i < topic->chains.count; i++) {
        const struct side_chain *chain = &topic->chains.items[i];
        for (uint32_t at = chain->first; chain->is_input && at != NO_SIDE_RECORD;
             at = topic->links.items[at].next) {
            matched[topic->links.items[at].side_record] = true;
        }
    }
    int64_t count = 0;
    for (size_t i = 0; i < topic->side_records.count; i++) {
        count += !matched[i] && !topic->side_records.items[i].claimed;
    }
    free(matched);
    return count;
}
