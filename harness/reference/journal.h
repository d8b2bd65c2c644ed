/* The reference pipeline's state on disk: everything that its processor was told, in SQLite, one segment for
 * each checkpoint. A checkpoint goes
 *
 *     journal_commit --> publish and flush --> journal_mark_published --> commit the group's offsets
 *
 * so nothing is published that a restart could compute otherwise. A crash between the first and the third
 * step repeats the same records, with the same versions. */
#ifndef REFERENCE_JOURNAL_H
#define REFERENCE_JOURNAL_H

#include "reference/processor.h"

struct journal;

/* With no folder, the state lasts only as long as the process. */
MUST_USE bool journal_open(struct journal **out, const char *folder, int32_t partition_count,
                           struct error *error);
void journal_close(struct journal *journal);

/* Tells a new processor all that was committed. Only what was never marked as published goes to the outlet.
 */
MUST_USE bool journal_resume(struct journal *journal, struct processor *processor, struct outlet outlet,
                             struct error *error);

void journal_add_record(struct journal *journal, const struct record *record);
void journal_add_idle(struct journal *journal, int32_t partition);

/* Moves a partition's offset on, over transaction markers. */
void journal_add_offset(struct journal *journal, int32_t partition, int64_t offset);

/* Whether anything was added since the last commit. */
bool journal_has_news(const struct journal *journal);
MUST_USE bool journal_commit(struct journal *journal, struct error *error);
MUST_USE bool journal_mark_published(struct journal *journal, struct error *error);

/* The number of the latest checkpoint; 0 before the first. */
int64_t journal_checkpoint(const struct journal *journal);

/* Of the next record to read; 0 if the partition has given none. */
int64_t journal_offset(const struct journal *journal, int32_t partition);

/* The offsets above 0, as {"0":412,"1":9}. */
void journal_write_offsets(const struct journal *journal, struct buffer *out);

#endif
