/* Which of a metric's groups --sample chose. They go by their hashes, but a redacted packet lists them, since
 * a pseudonym has another hash. */
#ifndef COMPARE_COVERAGE_SAMPLED_H
#define COMPARE_COVERAGE_SAMPLED_H

#include "compare/comparison.h"

/* + the metric's name. A record's key is a packed group. */
#define STREAM_SAMPLED "sampled:"

struct sampled {
    int64_t share_ppm;
    bool is_listed;
    struct interner groups;
};

/* Free it even if this fails. */
MUST_USE bool sampled_read(struct sampled *sampled, const struct analysis *analysis,
                           const struct metric *metric, struct error *error);
void sampled_free(struct sampled *sampled);
bool sampled_has(const struct sampled *sampled, struct span group);

/* Adds the chosen groups of the metric's cells. */
MUST_USE bool sampled_list(struct interner *groups, const struct analysis *analysis, size_t metric,
                           struct error *error);

#endif
