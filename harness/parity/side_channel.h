/* What the pipeline wrote to its late or dead-letter topic, as letters that name input events.
 *
 * A letter is an event, or an envelope with one as a member. It may leave fields out, but those that it has
 * must be the event's, and it stands for one record only. */
#ifndef PARITY_SIDE_CHANNEL_H
#define PARITY_SIDE_CHANNEL_H

#include "codec/event.h"
#include "packet/packet.h"

#define NO_LETTER UINT32_MAX

/* A zeroed channel is empty. */
struct side_channel {
    bool watched;
    int64_t records;
    struct interner names;   /* an ID, or failing that a time */
    LIST(uint32_t) earliest; /* for each name: its first letter that may be unclaimed */
    LIST(uint32_t) latest;
    LIST(struct letter) letters;
    struct interner claimants; /* ordinals */
    struct buffer scratch;
    struct arena arena;
};

MUST_USE bool side_channel_read(struct side_channel *channel, struct packet *packet, const char *stream,
                                const struct contract *contract, struct event_decoder *decoder,
                                struct error *error);
void side_channel_free(struct side_channel *channel);

/* A letter that fits the event and that no record has claimed, or NO_LETTER. */
uint32_t side_channel_find(struct side_channel *channel, const struct contract *contract,
                           const struct event *event);

/* Whether the record has a letter: one from before, or this one if it is still unclaimed. */
bool side_channel_claim(struct side_channel *channel, uint32_t letter, int64_t ordinal);

#endif
