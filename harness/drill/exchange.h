/* A drill's dealings with a schema registry: the user's, or one that it serves on loopback.
 *
 *     the feed's records, tagged as its setup's shelf has them --> exchange --> tagged with the registry's
 * IDs
 *
 * A plan's tags are local, and a replay's are those of another registry, so the two sides have a shelf each.
 */
#ifndef DRILL_EXCHANGE_H
#define DRILL_EXCHANGE_H

#include "drill/topics.h"
#include "traffic/plan.h"

struct exchange;

/* Refuses a drill whose records no registry could be found for. Touches none. */
MUST_USE bool exchange_check(const struct setup *setup, struct error *error);

/* Where no topic is framed Avro, it does nothing at all. */
MUST_USE bool exchange_new(struct exchange **out, const struct setup *setup, struct error *error);
void exchange_free(struct exchange *exchange);

/* The same setup, for reading what is in Kafka: its shelf is the drill's registry's. */
const struct setup *exchange_setup(const struct exchange *exchange);

/* Once the topics are made, and before the pipeline starts: registers the contract's schemas or, where the
 * subject is not ours, looks them up. */
MUST_USE bool exchange_begin(struct exchange *exchange, const struct topics *topics, struct error *error);

/* The record's bytes then last until the next call. */
MUST_USE bool exchange_retag(struct exchange *exchange, struct record *record, struct error *error);

/* Deletes the subjects that we made, and those of the topics whose names we made up. */
MUST_USE bool exchange_end(struct exchange *exchange, struct error *error);

#endif
