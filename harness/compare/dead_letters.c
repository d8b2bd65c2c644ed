#include "compare/dead_letters.h"

/* The surer matches are made first, so that a record does not take another's dead letter: two may have the
 * same bytes, and an envelope's empty member may or may not be an empty record. */
enum match_round {
    ROUND_PLACES,
    ROUND_CONTENTS,
    ROUND_EMPTY,
    ROUND_UNSURE_PLACES,
    ROUND_COUNT
};

static bool run_round(struct analysis *analysis, enum match_round round, struct error *error)
{
    struct side_topic *dead_letters = &analysis->dead_letters;
    const struct bad_records *bad_records = &analysis->ledger->bad_records;
    struct packet_cursor *cursor = packet_cursor_new(analysis->packet, STREAM_INPUT);
    bool ok = true;
    for (size_t i = 0; ok && i < bad_records->count; i++) {
        int64_t ordinal = bad_records->items[i].ordinal;
        struct record record;
        struct event event;
        if (side_topic_is_claimed_by(dead_letters, ordinal)) {
            continue;
        }
        ok = packet_cursor_seek(cursor, ordinal, &record, error) == READ_OK &&
             event_decoders_decode(&analysis->ledger->decoders, &record, &event, error);
        if (ok && (round != ROUND_CONTENTS || record.value.length > 0)) {
            uint32_t letter = round == ROUND_PLACES ? side_topic_find_by_place(dead_letters, &record, &event)
                              : round == ROUND_UNSURE_PLACES
                                  ? side_topic_find_by_unsure_place(dead_letters, &record, &event)
                                  : side_topic_find(dead_letters, &record, &event);
            (void)side_topic_take(dead_letters, letter, ordinal);
        }
    }
    packet_cursor_free(cursor);
    return ok;
}

bool dead_letters_match(struct analysis *analysis, struct error *error)
{
    bool ok = true;
    for (int round = 0; ok && analysis->dead_letters.records > 0 && round < ROUND_COUNT; round++) {
        ok = run_round(analysis, (enum match_round)round, error);
    }
    return ok;
}
