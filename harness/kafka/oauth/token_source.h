/* Gets OAuth tokens, from a token server by the client credentials grant or from a command, and keeps the
 * latest for all the clients of one process. Any thread may call it. Its errors may quote a server or a
 * command, so they must be redacted. */
#ifndef KAFKA_OAUTH_TOKEN_SOURCE_H
#define KAFKA_OAUTH_TOKEN_SOURCE_H

#include "kafka/oauth/token.h"

/* It holds a shell command that prints a token. */
#define TOKEN_COMMAND_VARIABLE "PARITYDRILL_TOKEN_COMMAND"

struct token_server {
    const char *url;
    const char *credentials;       /* ID:SECRET in base64 */
    const char *scope;             /* may be NULL */
    const char *ca_path, *ca_text; /* may be NULL */
};

struct token_source;

/* With NULL, its tokens come from the command. Asks for none yet. */
struct token_source *token_source_new(const struct token_server *server);
void token_source_free(struct token_source *source);

/* Renews the token once half of its life is over. If that fails, the old one serves until it expires. The
 * text lasts as long as the source. */
MUST_USE bool token_source_get(struct token_source *source, struct token *token, struct error *error);

/* False, with the reason, if the token could not be renewed and has expired. Asks for none. */
MUST_USE bool token_source_check(struct token_source *source, struct error *error);

/* Each token that it has had, then NULL. */
const char *token_source_history(struct token_source *source, size_t index);

#endif
