/* What a drill at 1x shows on standard error while it runs. Its news is always plain lines. Its lags are a
 * table that is redrawn on a terminal, and elsewhere a line every ten seconds. */
#ifndef CLI_OUTPUT_LIVE_LAGS_H
#define CLI_OUTPUT_LIVE_LAGS_H

#include "drill/drill.h"
#include "watch/diagnosis.h"
#include "watch/threshold_state.h"

/* Zero it, and set the first three. */
struct live_lags {
    const char *name;
    const struct contract *contract;
    bool redraws;
    int64_t began_ms, shown_ms;
    size_t lines_drawn;
    struct partition_index partitions;
    LIST(struct partition_sample) latest; /* a delay stands until the next is observed */
};

void live_lags_show(struct live_lags *view, const struct drill_progress *progress);
void live_lags_tell(struct live_lags *view, const char *news, const struct alert *alert);

/* Erases the table. */
void live_lags_close(struct live_lags *view);

#endif
