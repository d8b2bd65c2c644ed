/* Commands and their flags. A command is one file, and one row of cli/registry.c. Parsing and help both read
 * its table. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "spec/setup.h"

enum exit_code {
    EXIT_PASS,
    EXIT_FAIL,
    EXIT_USAGE,
    EXIT_INCONCLUSIVE,
    EXIT_ENVIRONMENT
};

/* A table ends with a zeroed row. */
struct flag {
    const char *name;     /* "--seed", "-X" */
    const char *argument; /* "N"; NULL for a switch */
    const char *help;
    bool repeats;
};

struct given_flag {
    const char *name;
    const char *value;
};

struct invocation {
    const struct command *command;
    struct text_list operands;
    LIST(struct given_flag) flags;
    struct arena arena;
};

struct command {
    const char *name;
    const char *operands; /* "SCENARIO..." */
    size_t least_operands, most_operands;
    const char *summary;
    const char *examples;        /* a command a line */
    const struct flag *flags[6]; /* tables; the unused ones are NULL */
    /* Returns the exit code. One that fails returns command_fail(). */
    int (*run)(struct invocation *invocation);
};

/* Ends with NULL. */
extern const struct command *const commands[];

extern const struct flag override_flags[]; /* --set */
extern const struct flag output_flags[];   /* --out, --json */

bool invocation_has(const struct invocation *invocation, const char *name);

/* NULL if it was not given. */
const char *invocation_text(const struct invocation *invocation, const char *name);
struct text_list invocation_texts(struct invocation *invocation, const char *name);

/* Reads a flag as a YAML value of the same type would be. Leaves `target` alone if it was not given. */
MUST_USE bool invocation_read(struct invocation *invocation, const struct key *key, void *target,
                              struct error *error);

/* Writes to standard output. */
MUST_USE bool command_print(struct span text, struct error *error);

/* Writes each line to standard error, after the prefix and made safe for a terminal. */
void command_say(const char *prefix, struct span lines);

/* Prints the error, and gives its exit code. */
int command_fail(const struct error *error);

/* The code that stands for both: 1, then 2, 4, 3 and 0, but a signal's above all. */
int command_worse(int a, int b);

#endif
