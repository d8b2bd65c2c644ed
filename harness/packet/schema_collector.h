/* Finds the schemas that a packet's records name, so that the packet can be read with no registry. */
#ifndef PACKET_SCHEMA_COLLECTOR_H
#define PACKET_SCHEMA_COLLECTOR_H

#include "spec/setup.h"
#include "wire/schema_frame.h"

/* One stream's. Zero it before schema_collector_begin. */
struct schema_collector {
    struct collected_wire {
        struct wire wire;
        const char *prefix;
        bool may_be_bare;
        bool lacks_model[PART_COUNT];
    } wires[INPUTS_MAX]; /* by `record.input` */
    size_t wire_count;
    bool mixes_inputs; /* a record may be of any input, and does not say which */
    bool has_schemas;
    struct interner kept;
    struct schema_id latest[PART_COUNT];
};

struct schema_collector_sink {
    void (*keep)(void *context, const char *name, struct span content); /* an attachment */
    void *context;
};

void schema_collector_begin(struct schema_collector *collector, const struct setup *setup,
                            const char *stream);
void schema_collector_free(struct schema_collector *collector);

/* Fails if a registry does. */
MUST_USE bool schema_collector_inspect(struct schema_collector *collector, const struct record *record,
                                       struct schema_collector_sink sink, struct error *error);

/* Most records plainly have no schema ID. */
static inline bool schema_collector_may_want(const struct schema_collector *collector,
                                             const struct record *record)
{
    return collector->has_schemas || (record->value.length > 0 && record->value.data[0] == 0);
}

#endif
