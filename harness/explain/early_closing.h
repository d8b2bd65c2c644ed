/* The pipeline file may promise a watermark that waits for every partition, and the job have another. It then
 * drops what another partition had overtaken, in Kafka or in its own order of reading: the ends of windows.
 */
#ifndef EXPLAIN_EARLY_CLOSING_H
#define EXPLAIN_EARLY_CLOSING_H

#include "explain/cause.h"

#define EARLY_CLOSING_REMEDY                                                                                 \
    "Make the watermark wait for the slowest partition, or give the pipeline file the `watermark.scope` "    \
    "that the job has."
#define EARLY_CLOSING_OBJECTION                                                                              \
    "; windows seem to have closed too early, as when the watermark does not wait for the slowest partition"

/* Whether the findings of events_lost and window_missing have that pattern. */
bool early_closing_is_seen(struct explainer *explainer);

#endif
