/* Finds the schemas that a packet's records name, so that the packet can be read with no registry. */
#ifndef PACKET_KEEPER_H
#define PACKET_KEEPER_H

#include "codec/frame.h"
#include "spec/setup.h"

/* One stream's. Zero it before keeper_begin. */
struct keeper {
    struct wire wire;
    bool lacks_model[PART_COUNT];
    struct interner kept;
    struct tag latest[PART_COUNT];
};

struct keeper_sink {
    void (*keep)(void *context, const char *name, struct span content); /* an entry of the library */
    void *context;
};

void keeper_begin(struct keeper *keeper, const struct setup *setup, const char *stream);
void keeper_free(struct keeper *keeper);

/* Fails if a registry does. */
MUST_USE bool keeper_inspect(struct keeper *keeper, const struct record *record, struct keeper_sink sink,
                             struct error *error);

/* Most records are plainly not Avro. */
static inline bool keeper_may_want(const struct keeper *keeper, const struct record *record)
{
    return wire_is_avro(&keeper->wire) || (record->value.length > 0 && record->value.data[0] == 0);
}

#endif
