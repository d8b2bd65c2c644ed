/* A command's listing, as text or under --json as one line, printed once the command has succeeded. */
#ifndef CLI_OUTPUT_PRINT_H
#define CLI_OUTPUT_PRINT_H

#include "cli/command.h"
#include "report/text/table.h"

extern const struct flag printout_flags[]; /* --json */

struct printout {
    struct spill spill;
    struct spool text;
    struct listing listing;
};

void printout_begin(struct printout *printout, const struct invocation *invocation);

/* Prints it if `ok`, and frees it. False if `ok` was, or printing failed. */
MUST_USE bool printout_end(struct printout *printout, bool ok, struct error *error);

/* Prints text with its lines kept and its other control characters made harmless. */
MUST_USE bool printout_lines(struct span text, struct error *error);

#endif
