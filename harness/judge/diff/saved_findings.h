/* A judgement's findings, in a form that outlives its packet and its contract, so that they
 * can be set beside another judgement or carried in a replay's packet. */
#ifndef JUDGE_DIFF_SAVED_FINDINGS_H
#define JUDGE_DIFF_SAVED_FINDINGS_H

#include "judge/judgement.h"

/* One finding. */
struct saved_finding {
    const char *check;
    const char *cause;
    const char *metric; /* "" if it is about the run */
    int64_t start_ms;   /* TIME_NONE unless it is about one window */
    struct span group;  /* packed paths and values in turn; null if it is about more than a cell */
    enum severity severity;
    /* Hashes, 0 for none: of the set of event IDs, of the expected figures, and of the published ones. */
    uint64_t events, expected, observed;
    const struct finding *finding; /* NULL if it was read from a packet */
};

/* A zeroed one is empty. For one that may grow large, use saved_findings_paged. */
struct saved_findings {
    struct saved_finding *items;
    size_t count;
    size_t room;
    struct interner unjudged; /* the places of open and partial cells */
    enum verdict verdict;     /* whatever the scenario expected */
    struct arena arena;       /* its pager holds the rest too */
};

static inline struct saved_findings saved_findings_paged(struct pager *pager)
{
    return (struct saved_findings){.unjudged = interner_paged(pager), .arena.pager = pager};
}

/* Takes every finding, in the judgement's order, with its window moved by `shift_ms`. */
void saved_findings_gather(struct saved_findings *set, const struct judgement *judgement, int64_t shift_ms);
void saved_findings_free(struct saved_findings *set);

/* Forgets those of one check. */
void saved_findings_drop_check(struct saved_findings *set, const char *check);

/* As the records of a stream, and back. */
MUST_USE bool saved_findings_write(const struct saved_findings *set, struct record_sink sink,
                                   struct error *error);
MUST_USE bool saved_findings_read(struct saved_findings *set, struct packet *packet, const char *stream,
                                  struct error *error);

/* Appends bytes that are equal for findings of one metric, window and group. */
void saved_finding_add_place(struct buffer *out, const struct saved_finding *saved);

/* Appends a cell's packed group as a saved finding holds it. */
void saved_finding_add_group(struct buffer *out, const struct metric *metric, struct span group);

/* A hash of a figure for each measure, as a saved finding holds it. */
uint64_t saved_finding_hash_figures(const struct metric *metric, const struct decimal *values);

#endif
