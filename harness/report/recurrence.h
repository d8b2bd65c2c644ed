/* What a report says of a replay. Neither writes anything for another run. */
#ifndef REPORT_RECURRENCE_H
#define REPORT_RECURRENCE_H

#include "checks/judgement.h"

/* The members `replay` and `replay_findings`, into an open object. */
void recurrence_json(struct buffer *out, const struct judgement *judgement);

/* The outcome, and then by cause the findings that were not reproduced. Users' text is not made safe. */
void recurrence_text(struct buffer *out, const struct judgement *judgement);

#endif
