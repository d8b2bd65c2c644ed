/* A packet, written again without its personal data. */
#ifndef REDACT_PACKET_COPY_H
#define REDACT_PACKET_COPY_H

#include "judge/judgement.h"
#include "redact/redactor.h"

/* Writes the judged packet to `path`. The redactor has the judgement's setup. */
MUST_USE bool packet_copy_write(const char *path, const struct judgement *original, struct redactor *redactor,
                                struct error *error);

/* Appends a cell's packed group, as the copy has it. The metric is the contract's of this index. */
void packet_copy_add_group(struct buffer *out, const struct analysis *original, struct redactor *redactor,
                           size_t metric, struct span group);

#endif
