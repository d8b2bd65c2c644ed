/* The ways in which Apicurio's and AWS Glue's serializers name a schema, which we do not read. A record in
 * one of them is sound, so it must not count as malformed. */
#ifndef WIRE_FOREIGN_FRAME_H
#define WIRE_FOREIGN_FRAME_H

#include "wire/schema_frame.h"

/* For a part that could not be read. False, naming the framing and what to do, if it has one of those. */
MUST_USE bool foreign_frame_check(const struct record *record, enum record_part part, struct error *error);

#endif
