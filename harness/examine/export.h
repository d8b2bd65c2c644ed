/* A packet's records, cells and findings, as JSON Lines or CSV. */
#ifndef EXAMINE_EXPORT_H
#define EXAMINE_EXPORT_H

#include "judge/judgement.h"

/* Takes the text a piece at a time, each of whole rows. */
struct export_sink {
    bool csv;
    bool (*write)(struct span text, struct error *error);
};

/* JSON Lines are those of `kcat -J`. CSV has a column for each field of the input, which it needs. Of
 * STREAM_INPUT only that input's records are given, or with NULL all. */
MUST_USE bool export_records(struct packet *packet, const struct contract *contract,
                             const struct input *input, const char *stream, struct export_sink sink,
                             struct error *error);

/* The expected figures, or the current published rows. `metric` is -1 for all. */
MUST_USE bool export_cells(const struct analysis *analysis, int metric, bool observed,
                           struct export_sink sink, struct error *error);
MUST_USE bool export_findings(const struct judgement *judgement, int metric, struct export_sink sink,
                              struct error *error);

#endif
