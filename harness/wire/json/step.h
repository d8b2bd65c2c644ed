/* One name of a wanted path, in the trie that a json_query is. */
#ifndef WIRE_JSON_STEP_H
#define WIRE_JSON_STEP_H

#include "base/span.h"

struct json_step {
    struct span name;
    size_t slot_plus_one;
    uint64_t bit; /* tells it from its siblings */
    struct json_step *children;
    struct json_step *sibling;
};

#endif
