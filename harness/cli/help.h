/* --help and the man page, both from the table of commands. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/command.h"

void help_write_overview(struct buffer *out);
void help_write_command(struct buffer *out, const struct command *command);

/* In roff, with the macros of man(7). */
void help_write_manual(struct buffer *out);

#endif
