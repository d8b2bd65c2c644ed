/* What a redacted copy must share with its original: the verdict, the counts and the findings. It is small,
 * so that the two packets need not be judged in memory at once. */
#ifndef REDACT_JUDGED_DIGEST_H
#define REDACT_JUDGED_DIGEST_H

#include "base/hash.h"
#include "judge/judgement.h"
#include "redact/redactor.h"

struct cause_digest {
    size_t findings;
    struct hash sum; /* of their hashes, since pseudonyms change their order */
};

struct judged_digest {
    enum verdict verdict;
    struct buffer event_counts, cell_counts;
    struct interner causes;
    LIST(struct cause_digest) findings; /* for each cause */
};

/* `redactor` gives the original its pseudonyms. It is NULL for the copy, which has them already. */
struct judged_digest judged_digest_of(const struct judgement *judgement, struct redactor *redactor);
void judged_digest_release(struct judged_digest *digest);

/* NULL if they agree; else how the copy differs. */
const char *judged_digest_compare(const struct judged_digest *original, const struct judged_digest *copy,
                                  struct arena *arena);

#endif
