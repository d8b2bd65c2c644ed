/* Looking through a run's windows for anomalies, beside the windows that the history holds. */
#ifndef HISTORY_SURVEY_H
#define HISTORY_SURVEY_H

#include "history/entry.h"

#define SURVEY_CHECK "anomaly"

/* Stores the windows, and queues each anomaly. Adds a warning for each but the known false alarms. The ruling
 * is never a failure. */
struct ruling survey_run(const struct run_entry *entry, struct findings *warnings);

#endif
