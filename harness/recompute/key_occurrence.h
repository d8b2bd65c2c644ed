/* A record whose dedup key may have come more than once. Only dedup.c and latest_state.c use this. */
#ifndef RECOMPUTE_KEY_OCCURRENCE_H
#define RECOMPUTE_KEY_OCCURRENCE_H

#include "recompute/dedup.h"

struct key_occurrence {
    struct decimal version; /* in a change stream, the position in the database's log */
    struct hash key;
    int64_t ordinal;
    int64_t stream_time_ms;
    uint32_t first; /* the occurrence from which its key has been remembered */
    uint32_t kept;  /* in a first occurrence: the one that counts so far */
    bool forgotten;
    bool filtered;
    /* In a change stream. */
    bool is_unique;
    enum operation operation;
    int64_t change_ms;
    uint64_t identity;
};

#endif
