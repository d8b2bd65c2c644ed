/* The flags by which a command with no contract is told of Avro schemas. */
#ifndef CLI_SCHEMAS_H
#define CLI_SCHEMAS_H

#include "cli/command.h"

extern const struct flag schema_flags[];

/* Opens the library's shelf, with the registry if there is one. `given` gets the schema that --avsc or
 * --subject names, if either does. */
MUST_USE bool schemas_read(struct invocation *invocation, struct library *library, struct encoding *given,
                           struct error *error);

#endif
