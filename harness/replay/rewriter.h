/* The one place where a replayed record comes to differ from the recorded one. */
#ifndef REPLAY_REWRITER_H
#define REPLAY_REWRITER_H

#include "events/decoders.h"
#include "traffic/plan.h"

/* Zero it, and set the first three and the decoders' contract. */
struct rewriter {
    const struct setup *setup;
    int64_t shift_ms; /* added to event time */
    int64_t now_ms;   /* wall time */
    struct event_decoders decoders;
    int64_t checked_from_ms, checked_to_ms; /* times whose windows are known to move whole */
    struct buffer text;
    struct buffer bytes, spare;
};

void rewriter_free(struct rewriter *rewriter);

/* Changes a step that has a record, whose bytes then last until the next call. Fails if the record's time
 * cannot be written, or would land in a window of another length. */
MUST_USE bool rewriter_apply(struct rewriter *rewriter, struct step *step, struct error *error);

/* The least shift that moves every metric's windows onto windows. */
int64_t rewriter_unit_ms(const struct contract *contract);

#endif
