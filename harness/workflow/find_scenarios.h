/* From what the user typed to scenario files: a file, a folder of them, or the name of one that is built in.
 */
#ifndef WORKFLOW_FIND_SCENARIOS_H
#define WORKFLOW_FIND_SCENARIOS_H

#include "spec/setup.h"

struct found_scenario {
    const char *path;    /* for setup_load */
    const char *operand; /* names it alone on a command line */
};

struct found_scenarios {
    struct found_scenario *items;
    size_t count, capacity;
};

/* Appends to a list, whose items the caller frees. A folder gives its *.yaml and *.yml files in the order of
 * their names, but for contracts and pipeline files. */
MUST_USE bool find_scenarios(struct found_scenarios *found, const char *operand, const char *encoding,
                             struct arena *arena, struct error *error);

/* Appends the stock scenarios that the gate considers, by name, with `baseline` first. */
void find_scenarios_of_gate(struct found_scenarios *found, struct arena *arena);

/* For help: a line for each stock scenario, with its name, a tab and its description. */
void find_scenarios_describe(struct buffer *out);

#endif
