/* The formats of a packet, by SQLite's user_version: the tables of each, what its seal covers, and the
 * migration to it. For the files of packet/ alone; docs/packets.md describes them for everyone else. */
#ifndef PACKET_FORMATS_H
#define PACKET_FORMATS_H

#include "base/digest.h"
#include "packet/contents.h"

enum {
    PACKET_APPLICATION_ID = 0x50447270,
    PACKET_FORMAT = 3, /* the latest, which is the one that we write */
    PACKET_LOCK_WAIT_MS = 10000
};

/* Each `format` is from 1 to PACKET_FORMAT. */
void packet_format_create(struct database *database, int format);

/* Whether the database has exactly that format's tables: no view, trigger or column of anyone else's. */
bool packet_format_matches(struct database *database, int format);

/* A digest of all the evidence: every table but the seal itself and the judge's cells and findings. */
void packet_format_seal(struct database *database, int format, char seal[DIGEST_TEXT_SIZE]);

/* Makes what was read from a packet of this format into what the latest format would hold. */
void packet_format_migrate(struct packet_contents *contents, int format);

#endif
