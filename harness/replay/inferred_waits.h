/* The waits that a capture needs, to mean on a replay what it meant when it arrived.
 *
 * Kafka keeps no order between partitions, and a replay is far faster than the original traffic. So where a
 * record comes after its window's end, the replay first waits for the pipeline to take all that came before
 * it. And where its partition had been silent meanwhile, the silence is made again, spread over the other
 * partitions' records so that they stay busy:
 *
 *     partition 0   a . b . c . d          . = a slice of the hold
 *     partition 1  x|            |y        | = a sync
 *
 * A hold lasts as long as the silence did, or until it has outlasted the idle timeout.
 *
 * Each input has a watermark of its own, unless a query reads them together. */
#ifndef REPLAY_INFERRED_WAITS_H
#define REPLAY_INFERRED_WAITS_H

#include "packet/facts.h"
#include "spec/setup.h"

struct inferred_waits;

/* Borrows the setup, which must have a scenario. */
struct inferred_waits *inferred_waits_new(const struct setup *setup);
void inferred_waits_free(struct inferred_waits *waits);

/* Each record in arrival order. Either time may be TIME_NONE. */
void inferred_waits_add(struct inferred_waits *waits, uint32_t input, int32_t partition, int64_t event_ms,
                        int64_t arrival_ms);

/* The syncs and waits in order, and how many holds they make. They last as long as the inferred waits. */
const struct step_fact *inferred_waits_steps(struct inferred_waits *waits, size_t *count, int64_t *holds);

#endif
