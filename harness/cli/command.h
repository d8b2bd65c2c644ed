/* Commands and their flags. A command is one file, and one row of cli/commands/registry.c. Parsing and help
 * both read its table. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/output/console.h"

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
    bool is_switch;
};

struct invocation {
    const struct command *command;
    struct text_list operands;
    LIST(struct given_flag) flags;
    struct arena arena;
    const char *program; /* as it was typed */
    struct console console;
    struct workflow workflow; /* as the flags of cli/flags/shared.h describe it */
    enum run_status status;   /* gives the exit code; a command sets it unless it passed */
    bool leaves_gauges;       /* the command has written --prometheus itself */
};

struct command {
    const char *name;
    const char *operands; /* "SCENARIO..." */
    size_t least_operands, most_operands;
    const char *summary;
    const char *examples;         /* a command a line */
    const struct flag *flags[10]; /* tables; the unused ones are NULL */
    bool (*run)(struct invocation *invocation, struct error *error);
    /* For help, and may be NULL: a line for each operand that is built in, with a tab before its meaning. */
    void (*list_choices)(struct buffer *out);
    const char *choices_title;
};

/* Ends with NULL. */
extern const struct command *const commands[];

bool invocation_has(const struct invocation *invocation, const char *name);

/* NULL if it was not given. */
const char *invocation_text(const struct invocation *invocation, const char *name);
struct text_list invocation_texts(struct invocation *invocation, const char *name);

/* Reads a flag as a YAML value of the same type would be. Leaves `target` alone if it was not given. */
MUST_USE bool invocation_read(struct invocation *invocation, const struct key *key, void *target,
                              struct error *error);

/* Prints an error after which the command goes on, and lets it count in the exit code. */
void invocation_fail(struct invocation *invocation, const struct error *error);

#endif
