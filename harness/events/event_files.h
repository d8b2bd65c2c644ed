/* Files of events, one for each of a contract's inputs, as one stream in arrival order. */
#ifndef EVENTS_EVENT_FILES_H
#define EVENTS_EVENT_FILES_H

#include "dumps/dump.h"
#include "spec/setup.h"

/* Sets `paths`, by input, from the values of a flag that takes [INPUT=]FILE. Paths that it does not give stay
 * NULL. With one input, a value is a file whatever its name holds, unless only INPUT=FILE makes sense of it.
 */
MUST_USE bool event_files_assign(const char *paths[INPUTS_MAX], struct text_list given, const char *flag,
                                 const struct contract *contract, struct error *error);

/* Fails unless every input has a path. */
MUST_USE bool event_files_require(const char *const *paths, const char *flag, const struct contract *contract,
                                  struct error *error);

struct event_files {
    const struct setup *setup;
    const char *const *paths; /* by input; one that is NULL has no records */
    struct spelling_hints hints;
    struct buffer *notes; /* gets a line for each thing that a reader assumed or skipped */
};

MUST_USE bool event_files_read(const struct event_files *files, struct record_sink sink, struct error *error);

#endif
