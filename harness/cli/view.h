/* What a drill at 1x shows on standard error while it runs. Its news is always plain lines. Its lags are a
 * table that is redrawn on a terminal, and elsewhere a line every ten seconds. */
#ifndef CLI_VIEW_H
#define CLI_VIEW_H

#include "drill/drill.h"
#include "watch/alarm.h"
#include "watch/diagnosis.h"

/* Zero it, and set the first three. */
struct view {
    const char *name;
    const struct contract *contract;
    bool redraws;
    int64_t began_ms, shown_ms;
    size_t lines_drawn;
    LIST(struct partition_sample) latest; /* a delay stands until the next is observed */
};

void view_show(struct view *view, const struct drill_progress *progress);
void view_tell(struct view *view, const char *news, const struct alert *alert);

/* Erases the table. */
void view_close(struct view *view);

#endif
