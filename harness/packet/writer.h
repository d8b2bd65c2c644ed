/* Filling a packet. It is written as the run goes: one that is never finished still opens, and says so.
 *
 * The functions that return nothing remember a failure, which the next flush or finish reports. */
#ifndef PACKET_WRITER_H
#define PACKET_WRITER_H

#include "packet/chunk.h"
#include "packet/facts.h"
#include "spec/setup.h"
#include "wire/record.h"

struct packet_writer;

/* Records the setup's documents and attachments, the kind and name, and the versions of the harness, the
 * contract and tzdata. Only its owner can read the file. Logs, notes and other sentences are stored with the
 * setup's commands masked, so the setup must outlive the writer. */
MUST_USE bool packet_writer_new(struct packet_writer **out, const char *path, const char *kind,
                                const char *name, const struct setup *setup, struct error *error);

/* To add streams to a packet that this process has finished. It stays as it was until it is finished again.
 */
struct packet_writer *packet_writer_reopen(const char *path, const struct setup *setup);

/* Closes the file, unfinished unless packet_writer_finish came first. */
void packet_writer_free(struct packet_writer *writer);

/* Declares that a stream is watched. The sink takes its records, in order, as long as the writer lives,
 * and records the Avro schemas that they name. */
struct record_sink packet_add_stream(struct packet_writer *writer, const char *name, const char *source);

/* The same for STREAM_INPUT, with the topic or file of each input. */
struct record_sink packet_add_inputs(struct packet_writer *writer, const char *const *sources);

/* Before STREAM_INPUT is added: lets the reader see its chunks as they are written, which saves expanding
 * them again. It must outlive the writer. If it fails, it is shown no more, and the writing goes on. */
void packet_set_input_reader(struct packet_writer *writer, struct chunk_reader reader);

/* Whether that reader has taken all that was flushed. */
bool packet_input_was_read(const struct packet_writer *writer);

/* The streams that are added from now on find their schemas through this setup, which must last while they
 * take records. At first it is the writer's own. */
void packet_use_setup(struct packet_writer *writer, const struct setup *setup);

void packet_set_text(struct packet_writer *writer, const char *name, const char *value);
void packet_set_integer(struct packet_writer *writer, const char *name, int64_t value);

/* These two replace what was set for the same index, or input and partition. */
void packet_set_fault(struct packet_writer *writer, size_t index, const struct fault_fact *fault);
void packet_set_partition(struct packet_writer *writer, const struct partition_fact *partition);

void packet_add_step(struct packet_writer *writer, const struct step_fact *step);
void packet_add_checkpoint(struct packet_writer *writer, const struct checkpoint_fact *checkpoint);
void packet_add_lag(struct packet_writer *writer, const struct lag_fact *lag);
void packet_add_log(struct packet_writer *writer, const struct log_fact *log);

/* Each line of the text as a note from the harness. */
void packet_add_notes(struct packet_writer *writer, int64_t at_ms, struct span lines);

/* Commits all that was added so far. */
MUST_USE bool packet_writer_flush(struct packet_writer *writer, struct error *error);

/* Flushes, and seals the packet as whole. Nothing may be added afterwards. */
MUST_USE bool packet_writer_finish(struct packet_writer *writer, struct error *error);

#endif
