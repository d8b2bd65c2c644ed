/* The inside of a chunk decoder, which makes entries in two ways: decoded_event.c from any one event, and
 * decoded_rows.c from a run of usual ones. Each writes the next rows of the same columns. */
#ifndef RECOMPUTE_CHUNK_DECODER_H
#define RECOMPUTE_CHUNK_DECODER_H

#include "events/event_batch.h"
#include "recompute/decoded_chunk.h"

enum {
    SHORT_GROUPS_MAX = 1024,
    SHORT_GROUP_SLOT_BITS = 13
};

/* Most groups are one short string. The first in a chunk are looked up as two words, and packed only once. */
struct short_groups {
    uint16_t slots[1 << SHORT_GROUP_SLOT_BITS]; /* a hash table of indexes, plus one */
    struct short_group {
        uint64_t words[2];
        uint32_t length;
        uint32_t group;
    } items[SHORT_GROUPS_MAX];
    uint16_t count;
};

/* A built-in metric's part in the decoding. */
struct metric_plan {
    const struct metric *metric;
    size_t index;
    struct int_column *columns;
    const struct metric_plan *group_owner;
    struct short_groups *short_groups; /* if it is its own owner */
    uint32_t group;                    /* of the event at hand */
};

struct chunk_decoder {
    struct decode_options options;
    struct event_decoders decoders;
    struct event_batch *batch; /* made with the first chunk, if the contract suits one */
    struct decoded_chunk *decoded;
    struct int_column columns[RECORD_COLUMN_COUNT];
    size_t row;
    struct metric_plan plans[METRICS_MAX];
    size_t plan_count;
    struct record_hasher hasher;
    struct buffer scratch;
};

MUST_USE bool chunk_decoder_add_event(struct chunk_decoder *decoder, const struct record *record,
                                      const struct event *event, struct error *error);

/* The rows of its batch from its own `row` to `end`. */
MUST_USE bool chunk_decoder_add_rows(struct chunk_decoder *decoder, size_t end, struct error *error);

/* Leaves as usual only the rows that chunk_decoder_add_rows takes. */
void chunk_decoder_choose_rows(struct chunk_decoder *decoder);

/* The parts of one event's entry. */
struct hash chunk_decoder_hash_key(struct chunk_decoder *decoder, const struct event *event,
                                   const struct field_list *fields);
uint32_t chunk_decoder_number_group(struct chunk_decoder *decoder, const struct metric_plan *plan,
                                    const struct event *event);

/* Sets a measure's three columns. Fails on overflow if the event `counts`. */
MUST_USE bool chunk_decoder_set_value(struct chunk_decoder *decoder, const struct metric_plan *plan,
                                      size_t measure, size_t row, const struct event *event, bool counts,
                                      struct error *error);

/* Names the record in the error, and returns false. */
bool chunk_decoder_refuse(struct chunk_decoder *decoder, const struct input *input,
                          const struct record *record, struct error *error);

ALWAYS_INLINE void chunk_decoder_set_record(struct chunk_decoder *decoder, size_t row,
                                            const struct record *record, int64_t head)
{
    struct int_column *columns = decoder->columns;
    bool has_offset = record->partition != PARTITION_NONE && (record->marks & MARK_NO_OFFSET) == 0;
    columns[COLUMN_HEAD].rows[row] = head;
    columns[COLUMN_FAULTS].rows[row] = (int64_t)record->faults;
    columns[COLUMN_PARTITION].rows[row] = GREATER(record->partition, 0);
    columns[COLUMN_OFFSET].rows[row] = has_offset ? record->offset : -1;
    columns[COLUMN_KEY].rows[row] = record->key.data != NULL && decoder->options.numbers_keys
                                        ? interner_add(&decoder->decoded->keys, record->key) + 1
                                        : 0;
    columns[COLUMN_KAFKA_TIME].rows[row] = record->timestamp_ms;
}

/* The slot that holds these words, or the empty one where they belong. */
ALWAYS_INLINE uint16_t *short_groups_probe(struct short_groups *known, const uint64_t words[2], size_t length)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    size_t at = ((words[0] ^ words[0] >> 29) * golden + words[1]) * golden >> (64 - SHORT_GROUP_SLOT_BITS);
    for (; known->slots[at] != 0; at = (at + 1) % COUNT_OF(known->slots)) {
        const struct short_group *item = &known->items[known->slots[at] - 1];
        if (item->words[0] == words[0] && item->words[1] == words[1] && item->length == length) {
            break;
        }
    }
    return &known->slots[at];
}

#endif
