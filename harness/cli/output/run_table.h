/* The table that ends several runs, and the command that repeats one of them. */
#ifndef CLI_OUTPUT_RUN_TABLE_H
#define CLI_OUTPUT_RUN_TABLE_H

#include "cli/command.h"
#include "workflow/suite.h"

/* With --seeds, runs that passed are counted and not listed, and each failure gets its command, as it does in
 * the gate. */
void run_table_write(struct buffer *out, const struct invocation *invocation,
                     const struct suite_result *suite);

/* `run --list`: for people, or a line of JSON for each scenario. */
void run_table_write_list(struct buffer *out, const struct suite_result *suite, bool as_json);

#endif
