/* A pool for the spools of a command's own lists and texts. The first failure is kept, after which rows are
 * dropped and readers find none, so a caller checks once, before it acts on what it has read. */
#ifndef BASE_SPILL_H
#define BASE_SPILL_H

#include "base/resources.h"
#include "base/spool.h"

struct spill {
    struct spool_pool pool;
    bool has_failed;
    struct error failure;
};

/* Its budget is a small part of the memory, so that several fit beside a judgement. */
void spill_open(struct spill *spill, struct resources resources);

/* After its spools are cleared. A zeroed one may be closed too. */
void spill_close(struct spill *spill);

MUST_USE bool spill_check(const struct spill *spill, struct error *error);

void spill_end_row(struct spill *spill, struct spool *spool);

/* Closes the reader at the end. */
bool spill_next_row(struct spill *spill, struct spool_reader *reader);

/* For a spool that holds one long text; call it now and then while writing. The last byte stays in
 * `spool->open`, where writers of JSON look for it. */
void spill_settle_text(struct spill *spill, struct spool *spool);

/* The next piece of such a text, which lasts until the next call. */
bool spill_next_text(struct spill *spill, struct spool_reader *reader, struct span *piece);

#endif
