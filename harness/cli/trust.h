/* A packet is anyone's data. What it would have us run, read or call is refused unless the user vouches for
 * it. */
#ifndef CLI_TRUST_H
#define CLI_TRUST_H

#include "cli/command.h"
#include "packet/packet.h"

/* A row for a table of flags. */
#define TRUST_FLAG                                                                                           \
    {                                                                                                        \
        "--trust", NULL, "run the commands that the packet stores; read them first"                          \
    }

/* Fails, and lists them, if the setup holds commands that came from the packet and --trust was not given.
 * Those that --set or a file of the user's replaced do not count. With --trust, the packet's pipeline gets
 * the folder that it ran in, if that exists here. */
MUST_USE bool trust_check(struct invocation *invocation, const struct packet *packet, struct setup *setup,
                          struct error *error);

#endif
