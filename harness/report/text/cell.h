/* A cell's group and figures, as every report writes them. */
#ifndef REPORT_TEXT_CELL_H
#define REPORT_TEXT_CELL_H

#include "compare/finding.h"

/* {"store":"s-07"}; null for a null group. */
void cell_group_json(struct buffer *out, const struct metric *metric, struct span group);

/* {"receipts":"31"}; null for NULL. */
void cell_values_json(struct buffer *out, const struct metric *metric, const struct decimal *values);

/* "2026-03-01T04:00:00Z store=s-07: receipts 29, not 31", with the measures that differ. Requires a finding
 * about one cell. */
void cell_finding_text(struct buffer *out, const struct finding *finding);

/* One figure, with no control characters; "null" for a null. */
void cell_figure_text(struct buffer *out, const struct metric *metric, const struct decimal *figures,
                      size_t index);

/* "events: r-1 r-2 and 9 more", or "candidates: ..."; nothing if the finding names none. */
void cell_ids_text(struct buffer *out, const struct finding *finding, size_t most);

#endif
