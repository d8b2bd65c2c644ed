/* A small schema registry on loopback, for a pipeline under test. It keeps what it is given in memory, checks
 * no compatibility, asks for no credentials, and answers on a thread of its own. */
#ifndef AVRO_SERVER_H
#define AVRO_SERVER_H

#include "base/error.h"

struct server;

MUST_USE bool server_start(struct server **out, struct error *error);
void server_free(struct server *server);
const char *server_url(const struct server *server);

#endif
