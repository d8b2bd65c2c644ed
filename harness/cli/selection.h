/* The flags that `batch` and `reconcile` share: which windows and groups, and how to read a table. */
#ifndef CLI_SELECTION_H
#define CLI_SELECTION_H

#include "cli/command.h"
#include "codec/dump.h"

struct selection_options {
    int64_t since_ms;   /* TIME_NONE if not given */
    int64_t until_ms;   /* INT64_MAX if not given */
    int64_t sample_ppm; /* INT64_MAX if not given */
    struct spelling_hints hints;
};

extern const struct flag selection_flags[];

MUST_USE bool selection_read(struct invocation *invocation, struct selection_options *options,
                             struct error *error);

#endif
