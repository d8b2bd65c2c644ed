/* A decoder for each of a contract's inputs, for a stream that mixes their records. */
#ifndef EVENTS_DECODERS_H
#define EVENTS_DECODERS_H

#include "events/event.h"
#include "spec/contract.h"

/* Zero it and set the contract. Each decoder is made when its input's first record comes. */
struct event_decoders {
    const struct contract *contract;
    struct event_decoder *items[INPUTS_MAX];
    bool skips_texts; /* see event_decoder_skip_texts */
};

/* Makes the input's decoder. */
MUST_USE bool event_decoders_add(struct event_decoders *decoders, size_t input, struct error *error);

/* As event_decode, by the record's own input. The event lasts until the next record of that input. */
MUST_USE static inline bool event_decoders_decode(struct event_decoders *decoders,
                                                  const struct record *record, struct event *event,
                                                  struct error *error)
{
    struct event_decoder **decoder = &decoders->items[record->input];
    return (*decoder != NULL || event_decoders_add(decoders, record->input, error)) &&
           event_decode(*decoder, record, event, error);
}

/* Makes every decoder now, so that an unreadable lookup table is found even if its input has no record. */
MUST_USE bool event_decoders_open(struct event_decoders *decoders, struct error *error);
void event_decoders_release(struct event_decoders *decoders);

#endif
