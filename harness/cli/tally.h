/* The table that ends several runs, and the command that repeats one of them. */
#ifndef CLI_TALLY_H
#define CLI_TALLY_H

#include "cli/command.h"

struct tally_row {
    const char *name;
    const char *operand; /* names its scenario on a command line */
    int64_t seed;
    int code;
    int64_t elapsed_ms;
    const char *summary;
};

struct tally {
    const struct invocation *invocation;
    const struct tally_row *rows;
    size_t count;
    size_t planned; /* more than `count` if some runs were never started */
    bool is_hunt;   /* runs that passed are counted and not listed, and a failure's command is given */
};

void tally_write(struct buffer *out, const struct tally *tally);

#endif
