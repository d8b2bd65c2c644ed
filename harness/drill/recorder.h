/* Reads a drill's topics while it runs, from where they ended when it began: the input, in the order of
 * sending, and all that the pipeline publishes into the packet, on partitions that are added meanwhile
 * too. */
#ifndef DRILL_RECORDER_H
#define DRILL_RECORDER_H

#include "capture/topics.h"
#include "drill/send_order.h"
#include "packet/writer.h"
#include "watch/inferred_lags.h"

struct recorder;

/* All the arguments must outlive the recorder. Below, an input's partition goes by its index. */
MUST_USE bool recorder_new(struct recorder **out, const struct topics *topics,
                           struct partition_index partitions, const struct settings *settings,
                           struct admin *admin, struct packet_writer *writer, struct inferred_lags *tracker,
                           struct error *error);
void recorder_free(struct recorder *recorder);

/* Begins to poll the results that are in no topic. Call it once the pipeline is ready, before any send. */
MUST_USE bool recorder_watch_tables(struct recorder *recorder, const struct setup *setup,
                                    const struct cluster *cluster, struct error *error);

/* It is for the caller to tell it of sends, and to finish it. */
struct send_order *recorder_send_order(struct recorder *recorder);

/* Takes what has come, waiting up to the timeout if nothing has. */
MUST_USE bool recorder_poll(struct recorder *recorder, int64_t timeout_ms, struct error *error);

/* Reads every topic up to its present end, and every table. Fails if nothing comes for `timeout_ms`. */
MUST_USE bool recorder_catch_up(struct recorder *recorder, int64_t timeout_ms, struct error *error);

/* Whether a transaction is open on a topic that the pipeline publishes to. */
MUST_USE bool recorder_finds_transaction(struct recorder *recorder, bool *open, struct error *error);

/* The offsets at which the reading of an input partition began, and has arrived. */
int64_t recorder_input_start(const struct recorder *recorder, size_t partition);
int64_t recorder_input_next(const struct recorder *recorder, size_t partition);

/* How many records the pipeline has published. */
int64_t recorder_count_outputs(const struct recorder *recorder);

/* NOT_OBSERVED if the pipeline has no such topic. */
int64_t recorder_count_dead_letters(const struct recorder *recorder);

/* Other producers' records in the snapshot. */
struct foreign_records {
    int64_t count;
    int64_t end_offset; /* past the last that came before the cut; 0 if none did */
};

struct foreign_records recorder_others(const struct recorder *recorder, size_t partition);

/* When the latest of them was read, on any partition; 0 if none was. */
int64_t recorder_others_seen_ms(const struct recorder *recorder);

/* Where others write, a drill ends in two steps. Their records after the cut are marked as unsettled, since
 * the pipeline is not waited for to take them. Once the results are closed no more are recorded, and one more
 * catching up gives the snapshot every event that a recorded result may hold. */
void recorder_cut_input(struct recorder *recorder);
void recorder_close_results(struct recorder *recorder);

/* Which records could not be recorded, and why; NULL if all were. */
const char *recorder_gap(const struct recorder *recorder);

#endif
