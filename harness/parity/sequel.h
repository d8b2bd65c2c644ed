/* What later records say about members that were gathered before them: whose letter is on the late topic,
 * when a version's correction came, and which event had moved the clock. */
#ifndef PARITY_SEQUEL_H
#define PARITY_SEQUEL_H

#include "parity/member.h"

/* Whether any member was corrected out of its cell. */
bool sequel_needs_corrections(const struct inquest *inquest);

/* Notes the arrival of the version that counts, wherever it belongs. */
void sequel_add_correction(struct inquest *inquest, const struct member *correction);

/* Call it once every member is gathered. */
MUST_USE bool sequel_apply(struct inquest *inquest, struct error *error);

/* The name of a late member's mover. */
const char *sequel_name_mover(const struct inquest *inquest, int64_t ordinal);

#endif
