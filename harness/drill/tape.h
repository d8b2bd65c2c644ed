/* A packet's input as the steps that would make it again: each record in its recorded order, and between them
 * what the driver did. A capture has no driver, so its waits are inferred (drill/lulls.h). */
#ifndef DRILL_TAPE_H
#define DRILL_TAPE_H

#include "codec/avro_encoder.h"
#include "packet/packet.h"
#include "traffic/plan.h"

struct tape {
    struct packet *packet;
    const struct setup *setup; /* of the pipeline that is to take the steps */
    struct event_decoder *decoder;
    struct avro_encoder encoder;
    LIST(struct step_fact) steps;
    int32_t partition_count;
    int64_t sends;
    int64_t holds;     /* that were inferred */
    int64_t latest_ms; /* the greatest event time but for closing events; TIME_NONE if there is none */
    bool is_capture;
    bool has_closing;
    bool restarts;
    bool omits_aborted; /* the packet has aborted records, and no place to send them at */
};

/* Reads the whole input once, so that what cannot be sent is refused before anything is. Borrows both. Close
 * the tape even if this fails. */
MUST_USE bool tape_open(struct tape *tape, struct packet *packet, const struct setup *setup,
                        struct error *error);
void tape_close(struct tape *tape);

/* Gives every step to the sink. A send's record keeps its timestamp, and has in `seen_ms` when it arrived, as
 * nearly as the packet tells. */
MUST_USE bool tape_play(struct tape *tape, struct step_sink sink, struct error *error);

#endif
