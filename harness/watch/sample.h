/* Every signal at one instant. A drill writes samples to its packet, and the judge reads the same ones back,
 * so what was shown live and what is reported come from one series. */
#ifndef WATCH_SAMPLE_H
#define WATCH_SAMPLE_H

#include "packet/facts.h"
#include "spec/partition_index.h"
#include "spec/signal.h"

/* Not 0, which is a real value. */
#define NOT_OBSERVED INT64_C(-1)

/* Another producer's event is timed when we read it, which may be this long after the row that includes it.
 */
enum {
    READING_RACE_MS = 250
};

struct partition_sample {
    int64_t lags[LAG_COUNT];
    int64_t end_offset;
};

struct sample {
    int64_t at_ms;
    struct partition_index index; /* of `partitions`; a reset leaves it, and zeroed it is of one input */
    LIST(struct partition_sample) partitions;
    int64_t counts[SIGNAL_COUNT]; /* since the drill began; the entries of the lags are unused */
};

/* Makes every value NOT_OBSERVED. A zeroed sample may be reset. Release it with free(partitions.items). */
void sample_reset(struct sample *sample, int64_t at_ms, size_t partition_count);

/* Gives `add` a fact for each value that was observed. */
void sample_write(const struct sample *sample, void (*add)(void *context, const struct lag_fact *fact),
                  void *context);

/* The index of the partitions that a packet's lags are of. */
struct partition_index sample_index(const struct facts *facts, size_t input_count);

/* Reads the sample whose facts begin at *next, and moves *next past them. False at the end. Set its index
 * first. */
bool sample_read(struct sample *sample, const struct facts *facts, size_t *next);

/* The group's offset, or NOT_OBSERVED. */
static inline int64_t sample_committed(const struct partition_sample *partition)
{
    int64_t backlog = partition->lags[SIGNAL_CONSUMER_BACKLOG];
    return backlog < 0 || partition->end_offset < backlog ? NOT_OBSERVED : partition->end_offset - backlog;
}

#endif
