/* Every wait of a drill. Each is on a condition, and serves the drill meanwhile. One that passes the
 * pipeline's drain.timeout halts the drill, which is no error, and a halted drill is waited for no more. */
#ifndef DRILL_PACING_H
#define DRILL_PACING_H

#include "drill/drill_state.h"

/* Until the steady clock shows this time. */
MUST_USE bool pacing_wait_until(struct drill_state *drill, int64_t until_ms, struct error *error);

/* Until this record can be sent without outrunning a reader. */
MUST_USE bool pacing_make_room(struct drill_state *drill, const struct record *record, struct error *error);

/* Until every send has its report, even in a drill that has halted. */
MUST_USE bool pacing_flush(struct drill_state *drill, struct error *error);

/* Until the pipeline has taken all that was sent: by its group's offsets, or else by its silence. Only a
 * short pause for an engine whose offsets come late, if it is safe to run ahead of it. */
MUST_USE bool pacing_sync(struct drill_state *drill, struct error *error);

/* Whether nothing has been sent since the last sync. */
bool pacing_is_synced(const struct drill_state *drill);

/* Whether the group's offsets, as last read, are past every send. */
bool pacing_has_committed_all(const struct drill_state *drill);

/* Until it has taken all, has no transaction open and has published nothing for drain.settle. Beside other
 * producers, whose results keep coming: until it has taken all that is there now, and drain.settle more. */
MUST_USE bool pacing_drain(struct drill_state *drill, struct error *error);

/* Stops the broker from expiring the job's changelogs, or notes that it cannot. Fails only at a signal. */
MUST_USE bool pacing_keep_own_topics(struct drill_state *drill, struct pipeline_job *job,
                                     struct error *error);

#endif
