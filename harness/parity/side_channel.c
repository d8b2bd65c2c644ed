#include "parity/side_channel.h"

#include "codec/json.h"

struct letter {
    const uint64_t *fields; /* a hash of each; 0 where it says nothing */
    uint32_t next;          /* with the same name */
    bool claimed;
};

struct channel_reader {
    struct side_channel *channel;
    const struct contract *contract;
    struct event_decoder *decoder;
    struct arena scratch;
};

static uint64_t hash_field(struct side_channel *channel, const struct contract *contract,
                           const struct event *event, int field)
{
    channel->scratch.length = 0;
    event_pack_fields(&channel->scratch, contract, event, &(struct field_list){&field, 1});
    return span_hash(buffer_span(&channel->scratch)) | 1;
}

static int naming_field(const struct contract *contract)
{
    return contract->id != FIELD_NONE ? contract->id : contract->time;
}

/* False if the record names no event. */
static bool add_letter(struct channel_reader *reader, const struct record *record)
{
    struct side_channel *channel = reader->channel;
    const struct contract *contract = reader->contract;
    struct event event;
    struct error ignored;
    if (!event_decode(reader->decoder, record, &event, &ignored) ||
        !value_is_scalar(&event.values[naming_field(contract)]) ||
        (contract->id == FIELD_NONE && event.class != EVENT_ACCEPTED)) {
        return false;
    }
    uint64_t *fields = arena_new(&channel->arena, contract->field_count, sizeof *fields);
    for (int i = 0; i < (int)contract->field_count; i++) {
        /* A record gets a new key and timestamp on the way, and may have its time written anew. */
        bool unreadable_time =
            contract->fields[i].type == FIELD_TIMESTAMP && decimal_is_null(event.numbers[i]);
        if (contract->fields[i].path[0] != '@' && event.values[i].kind != VALUE_ABSENT && !unreadable_time) {
            fields[i] = hash_field(channel, contract, &event, i);
        }
    }
    uint64_t name = hash_field(channel, contract, &event, naming_field(contract));
    uint32_t number = interner_add(&channel->names, INTERNER_KEY(name));
    uint32_t letter = (uint32_t)channel->letters.count;
    LIST_PUSH(channel->letters, (struct letter){fields, NO_LETTER});
    if (number == channel->latest.count) {
        LIST_PUSH(channel->earliest, letter);
        LIST_PUSH(channel->latest, letter);
    } else {
        channel->letters.items[channel->latest.items[number]].next = letter;
        channel->latest.items[number] = letter;
    }
    return true;
}

static bool take_record(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct channel_reader *reader = context;
    struct record inner = *record;
    struct value envelope;
    reader->channel->records++;
    arena_reset(&reader->scratch);
    if (!add_letter(reader, record) && json_parse(record->value, 0, &envelope, &reader->scratch) == NULL) {
        struct json_items items = json_items_of(&envelope);
        struct value item;
        bool found = false;
        for (struct span name; !found && json_items_next(&items, &name, &item, &reader->scratch);) {
            inner.value = item.text;
            found = add_letter(reader, &inner);
        }
    }
    return true;
}

bool side_channel_read(struct side_channel *channel, struct packet *packet, const char *stream,
                       const struct contract *contract, struct event_decoder *decoder, struct error *error)
{
    struct channel_reader reader = {channel, contract, decoder};
    channel->watched = facts_stream(packet_facts(packet), stream) != NULL;
    bool ok = packet_read(packet, stream, (struct record_sink){take_record, &reader}, error);
    arena_free(&reader.scratch);
    return ok;
}

void side_channel_free(struct side_channel *channel)
{
    interner_free(&channel->names);
    free(channel->earliest.items);
    free(channel->latest.items);
    free(channel->letters.items);
    interner_free(&channel->claimants);
    buffer_free(&channel->scratch);
    arena_free(&channel->arena);
}

uint32_t side_channel_find(struct side_channel *channel, const struct contract *contract,
                           const struct event *event)
{
    uint64_t name =
        channel->letters.count > 0 ? hash_field(channel, contract, event, naming_field(contract)) : 0;
    uint32_t number = interner_find(&channel->names, INTERNER_KEY(name));
    if (number == INTERNER_ABSENT) {
        return NO_LETTER;
    }
    uint32_t *earliest = &channel->earliest.items[number];
    while (*earliest != NO_LETTER && channel->letters.items[*earliest].claimed) {
        *earliest = channel->letters.items[*earliest].next;
    }
    for (uint32_t at = *earliest; at != NO_LETTER; at = channel->letters.items[at].next) {
        const struct letter *letter = &channel->letters.items[at];
        bool fits = !letter->claimed;
        for (int i = 0; fits && i < (int)contract->field_count; i++) {
            fits = letter->fields[i] == 0 || letter->fields[i] == hash_field(channel, contract, event, i);
        }
        if (fits) {
            return at;
        }
    }
    return NO_LETTER;
}

bool side_channel_claim(struct side_channel *channel, uint32_t letter, int64_t ordinal)
{
    if (interner_find(&channel->claimants, INTERNER_KEY(ordinal)) != INTERNER_ABSENT) {
        return true;
    }
    if (letter == NO_LETTER || channel->letters.items[letter].claimed) {
        return false;
    }
    channel->letters.items[letter].claimed = true;
    (void)interner_add(&channel->claimants, INTERNER_KEY(ordinal));
    return true;
}
