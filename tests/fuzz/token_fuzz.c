/* Input: a token server's reply, or a command's output. A token that is taken has yet to expire, and is safe
 * to put in a SASL message. */
#include "fuzz.h"
#include "kafka/oauth/token.h"

void fuzz_one(struct span input, struct arena *arena)
{
    const int64_t now_ms = 1000000;
    struct token token;
    struct error error;
    if (token_parse(&token, input, now_ms, arena, &error)) {
        REQUIRE(token.expiry_ms > now_ms && token.expiry_ms < INT64_MAX / 1000);
        REQUIRE(token.text[0] != '\0' && strpbrk(token.text, "\x01\r\n ,") == NULL);
    }
    struct span jwt = token_find_jwt(input);
    REQUIRE(jwt.data == NULL || (span_starts(jwt, "eyJ") && span_contains(input, jwt)));
}
