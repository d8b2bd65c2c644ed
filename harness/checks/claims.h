/* What a judgement holds against a pipeline, in a form that outlives its packet and its contract, so that it
 * can be set beside another judgement or carried in a replay's packet. */
#ifndef CHECKS_CLAIMS_H
#define CHECKS_CLAIMS_H

#include "checks/judgement.h"

/* One finding. */
struct claim {
    const char *check;
    const char *cause;
    const char *metric; /* "" if it is about the run */
    int64_t start_ms;   /* TIME_NONE if it is about more than a window */
    struct span group;  /* packed paths and values in turn; null if it is about more than a cell */
    enum severity severity;
    /* Hashes, 0 for none: of the set of event IDs, of the batch answer, and of the published figures. */
    uint64_t events, expected, observed;
    const struct finding *finding; /* NULL if it was read from a packet */
};

/* A zeroed one is empty. */
struct claims {
    struct claim *items;
    size_t count;
    size_t capacity;
    struct interner unjudged; /* the places of open and partial cells */
    enum verdict verdict;     /* whatever the scenario expected */
    struct arena arena;
};

/* Takes every finding, in the judgement's order, with its window moved by `shift_ms`. */
void claims_gather(struct claims *claims, const struct judgement *judgement, int64_t shift_ms);
void claims_free(struct claims *claims);

/* Forgets those of one check. */
void claims_drop_check(struct claims *claims, const char *check);

/* As the records of a stream, and back. */
MUST_USE bool claims_write(const struct claims *claims, struct record_sink sink, struct error *error);
MUST_USE bool claims_read(struct claims *claims, struct packet *packet, const char *stream,
                          struct error *error);

/* Appends bytes that are equal for claims of one metric, window and group. */
void claim_add_place(struct buffer *out, const struct claim *claim);

/* Appends a cell's packed group as a claim holds it. */
void claim_add_group(struct buffer *out, const struct contract *contract, const struct metric *metric,
                     struct span group);

/* A hash of a figure for each measure, as a claim holds it. */
uint64_t claim_hash_figures(const struct metric *metric, const struct decimal *values);

#endif
