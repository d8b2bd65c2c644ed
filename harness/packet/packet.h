/* Reading a packet. It is untrusted: its tables must be exactly those of its format, and its seal and chunks
 * must match their digests. An earlier format is migrated in memory; the file is never changed. */
#ifndef PACKET_PACKET_H
#define PACKET_PACKET_H

#include "base/spool.h"
#include "packet/chunk.h"
#include "packet/facts.h"
#include "spec/setup.h"

struct packet;

MUST_USE bool packet_open(struct packet **out, const char *path, struct error *error);
void packet_close(struct packet *packet);

const char *packet_path(const struct packet *packet);
const struct facts *packet_facts(const struct packet *packet);

/* False for the packet of a run that was interrupted or killed. */
bool packet_is_finished(const struct packet *packet);

/* A request for the setup as it was recorded. It borrows from the packet. */
struct setup_request packet_setup_request(const struct packet *packet);

/* Records name their input by its index, so a contract must pass this before it is used to read them. */
MUST_USE bool packet_check_inputs(const struct packet *packet, const struct contract *contract,
                                  struct error *error);

/* For showing, so with no command's text. NULL if there is none. */
const char *packet_document(const struct packet *packet, enum document document);

/* Gives every record of a stream to the sink, in order. */
MUST_USE bool packet_read(struct packet *packet, const char *stream, struct record_sink sink,
                          struct error *error);

/* As the chunks declare it, so fit only for showing progress. */
int64_t packet_count_records(struct packet *packet, const char *stream);

/* Picks records out of a stream by their number from 0, without unpacking the chunks between. */
struct packet_cursor;

struct packet_cursor *packet_cursor_new(struct packet *packet, const char *stream);
void packet_cursor_free(struct packet_cursor *cursor);

/* Numbers must not go down. The record lasts until the next call. */
enum read_result packet_cursor_seek(struct packet_cursor *cursor, int64_t number, struct record *record,
                                    struct error *error);

/* In place of seeking: the next chunk in its stored form, which any thread can then expand. */
enum read_result packet_cursor_next_chunk(struct packet_cursor *cursor, struct chunk *chunk,
                                          struct error *error);
MUST_USE bool packet_expand_chunk(const struct packet *packet, struct chunk *chunk, struct error *error);

/* Says that a chunk's records do not unpack, and returns false. */
bool packet_refuse_record(const struct packet *packet, struct error *error);

#endif
