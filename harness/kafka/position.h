/* A place in one partition of a topic. */
#ifndef KAFKA_POSITION_H
#define KAFKA_POSITION_H

#include <stdint.h>

enum {
    OFFSET_NONE = -1,         /* in an answer: there is none */
    OFFSET_BEGINNING = -2,    /* to start from: the oldest record that is kept */
    OFFSET_COMMITTED = -1000, /* to start from: the group's offset, or the beginning if it has none */
};

struct position {
    const char *topic;
    int32_t partition;
    int64_t offset; /* of the next record to read */
};

#endif
