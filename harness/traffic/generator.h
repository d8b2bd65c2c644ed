/* Makes events that fit one input of a contract, each with an ID of its own. The seed and the order of calls
 * fix them. */
#ifndef TRAFFIC_GENERATOR_H
#define TRAFFIC_GENERATOR_H

#include "traffic/partners.h"
#include "traffic/placement.h"
#include "traffic/time_precision.h"
#include "wire/value.h"

enum {
    METRIC_ANY = -1
};

/* The value of a field that refers. */
struct partner_value {
    int field;
    struct value value;
};

struct event_request {
    int64_t time_ms;   /* rounded down to what the contract's format can write */
    int32_t partition; /* PARTITION_NONE for any key's; a partition's events all get one key */
    bool must_count;
    int metric; /* in which it must count, or METRIC_ANY */
    /* A value for each field, or VALUE_ABSENT to draw one; may be NULL. The time and ID are always fresh. */
    const struct value *fixed;
    const struct partner_value *partner; /* may be NULL */
    bool is_unrelated; /* it has no partner and, where the hints allow, shares no name or key with others */
};

struct generator;

/* The generators of a contract's inputs share the partners, which must outlive them. */
MUST_USE bool generator_new(struct generator **out, const struct setup *setup, const struct input *input,
                            struct partners_list *partners, struct error *error);
void generator_free(struct generator *generator);

/* Chooses the keys. Call it once, before any event is made. The placement must outlive the generator. */
MUST_USE bool generator_begin(struct generator *generator, const struct key_placement *placement,
                              struct error *error);

/* Fills a send, whose bytes last until the next call. If the event must count, `metrics` gets a bit for each
 * metric that takes it: none if the filters refused every attempt. */
MUST_USE bool generator_make(struct generator *generator, const struct event_request *request,
                             struct step *send, uint64_t *metrics, struct error *error);

/* Sets the record's key, value and headers to a change of a row, from a value for each field. `before` is
 * NULL for an insert, and `after` for a delete. The bytes last until the next event or change is made. */
MUST_USE bool generator_write_change(struct generator *generator, const struct value *before,
                                     const struct value *after, int64_t time_ms, struct record *record,
                                     struct error *error);

/* The values, by field, of the event that was made last. They last as its bytes do. */
const struct value *generator_values(const struct generator *generator);

/* Writes an event with these values, whose bytes last until the next call. Where a schema cannot hold one,
 * another is made up. Returns NULL, or why the event cannot be written. */
const char *generator_encode(struct generator *generator, const struct value *values, int64_t time_ms,
                             struct record *record);

/* Its input, with the hints that the input's schemas give. */
const struct input *generator_input(const struct generator *generator);

/* False if no key that the hints allow lands on it; an event for such a partition borrows another's key. */
bool generator_has_keys_on(const struct generator *generator, int32_t partition);

/* The field whose value decides an event's partition, or FIELD_NONE. */
int generator_key_field(const struct setup *setup, const struct input *input);

#endif
