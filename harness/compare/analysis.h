/* A packet, recomputed and compared: what the checks judge. It is a pure function of the packet and setup. */
#ifndef COMPARE_ANALYSIS_H
#define COMPARE_ANALYSIS_H

#include "compare/finding.h"
#include "compare/side_topics.h"
#include "packet/packet.h"
#include "truth/truth.h"

struct analysis {
    struct packet *packet;
    const struct facts *facts;
    const struct contract *contract;
    const struct pipeline *pipeline;
    const struct setup *setup;
    bool is_drill;     /* we sent the traffic, and did not just capture it */
    bool lacks_events; /* a baseline gives the expected figures */
    struct ledger *ledger;
    struct offsets offsets[INPUTS_MAX]; /* for each input */
    const char *snapshot_sha256;
    /* Why a wrong cell cannot be held against the pipeline; NULL if it can. */
    const char *unfinished;
    struct side_topic late, dead_letters;
    struct arrivals arrivals;          /* read only if a metric has a query */
    struct truth *truths[METRICS_MAX]; /* of each such metric that was compared */
    LIST(struct comparison *) comparisons;
    struct findings findings;
    struct buffer notes; /* a line each */
    struct arena arena;
    struct pager *pager; /* for all that grows with the cells, the findings or the published rows */
};

/* The first stage of analyse_packet: it has no comparisons yet. Borrows the packet and the setup. Fails if
 * the contract does not fit the records. `ledger` is NULL, or has read the packet's input as it was written;
 * the analysis takes it over, even if it fails. */
MUST_USE bool analysis_read_input(struct analysis **out, struct packet *packet, const struct setup *setup,
                                  struct ledger *ledger, struct error *error);
void analysis_free(struct analysis *analysis);

/* The names of the input events with these ordinals, which must ascend. */
MUST_USE bool analysis_name_events(const struct analysis *analysis, struct arena *arena,
                                   const int64_t *ordinals, size_t count, struct text_list *names,
                                   struct error *error);

#endif
