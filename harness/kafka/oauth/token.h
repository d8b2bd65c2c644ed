/* An OAuth access token, read from a token server's reply or from what a command printed. */
#ifndef KAFKA_OAUTH_TOKEN_H
#define KAFKA_OAUTH_TOKEN_H

#include "base/arena.h"

enum {
    TOKEN_BYTES_MAX = 64 << 10,
    /* For a token that does not say how long it lasts. */
    TOKEN_ASSUMED_LIFE_MS = 60000
};

struct token {
    const char *text;
    int64_t expiry_ms; /* wall time */
};

/* Takes a JSON object with `access_token`, or the token alone. It expires at the earlier of `expires_in` and
 * a JWT's `exp`. The text goes in the arena. An error quotes none of the input. */
MUST_USE bool token_parse(struct token *token, struct span input, int64_t now_ms, struct arena *arena,
                          struct error *error);

/* The first thing in the text that has the form of a JWT. Its data is NULL if there is none. */
struct span token_find_jwt(struct span text);

#endif
