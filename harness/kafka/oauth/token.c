#include "kafka/oauth/token.h"

#include <ctype.h>

#include "base/json_tree.h"
#include "base/text.h"

/* librdkafka counts a token's life in microseconds, so a far expiry must not overflow that. */
static const int64_t LIFE_SECONDS_MAX = 86400;

/* Some servers write a number as a string, or with a fraction. -1 if it is absent. */
static int64_t read_seconds(json_object *object, const char *key)
{
    json_object *member = json_tree_member(object, key);
    return member != NULL ? GREATER(json_object_get_int64(member), 0) : -1;
}

/* -1 if it is no JWT, or has no `exp`. */
static int64_t read_jwt_expiry_seconds(struct span token)
{
    struct buffer standard = {0};
    struct buffer decoded = {0};
    json_object *claims = NULL;
    struct error ignored;
    (void)span_split(&token, '.');
    struct span payload = token.data != NULL ? span_split(&token, '.') : span_of("");
    for (size_t i = 0; i < payload.length; i++) {
        char letter = payload.data[i];
        buffer_add_char(&standard, (char)(letter == '-' ? '+' : letter == '_' ? '/' : letter));
    }
    while (standard.length % 4 != 0) {
        buffer_add_char(&standard, '=');
    }
    bool parsed = text_add_unbase64(&decoded, buffer_span(&standard)) &&
                  json_tree_parse(&claims, buffer_span(&decoded), &ignored);
    int64_t seconds = parsed ? read_seconds(claims, "exp") : -1;
    (void)json_object_put(claims);
    buffer_free(&standard);
    buffer_free(&decoded);
    return seconds;
}

/* RFC 6750's b64token. */
static bool is_token(struct span text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (!isalnum((unsigned char)text.data[i]) &&
            (text.data[i] == '\0' || strchr("-._~+/=", text.data[i]) == NULL)) {
            return false;
        }
    }
    return text.length > 0 && text.length <= TOKEN_BYTES_MAX;
}

static bool set_expiry(struct token *token, int64_t life_seconds, int64_t now_ms, struct error *error)
{
    int64_t exp_seconds = read_jwt_expiry_seconds(span_of(token->text));
    int64_t exp_ms = LESSER(exp_seconds, now_ms / 1000 + LIFE_SECONDS_MAX) * 1000;
    if (life_seconds <= 0) {
        token->expiry_ms = exp_seconds >= 0 ? exp_ms : now_ms + TOKEN_ASSUMED_LIFE_MS;
    } else {
        /* A new token whose `exp` has passed shows that our clock is ahead. */
        int64_t end_ms = now_ms + LESSER(life_seconds, LIFE_SECONDS_MAX) * 1000;
        token->expiry_ms = exp_ms > now_ms ? LESSER(exp_ms, end_ms) : end_ms;
    }
    return token->expiry_ms > now_ms ||
           error_environment(error, "its token has already expired, by this machine's clock");
}

bool token_parse(struct token *token, struct span input, int64_t now_ms, struct arena *arena,
                 struct error *error)
{
    json_object *reply = NULL;
    struct span text = span_trim(input);
    if (span_starts(text, "{")) {
        text = span_of(json_tree_parse(&reply, text, error) ? json_tree_text(reply, "access_token") : NULL);
    }
    bool ok = is_token(text) ||
              error_environment(error, "it gave %s",
                                span_trim(input).length == 0
                                    ? "nothing"
                                    : "neither a token alone nor a JSON object with one as access_token");
    if (ok) {
        token->text = arena_text(arena, text);
        ok = set_expiry(token, read_seconds(reply, "expires_in"), now_ms, error);
    }
    (void)json_object_put(reply);
    return ok;
}

struct span token_find_jwt(struct span text)
{
    /* Its header and its claims are JSON objects, and this is {" in base64. */
    static const char start[] = "eyJ";
    for (const char *at;
         text.length > 0 && (at = memmem(text.data, text.length, start, strlen(start))) != NULL;) {
        const char *end = at;
        while (end < text.data + text.length &&
               (isalnum((unsigned char)*end) || *end == '-' || *end == '_' || *end == '.')) {
            end++;
        }
        if (span_contains(span_between(at, end), span_of(".eyJ"))) {
            return span_between(at, end);
        }
        text = span_between(end, text.data + text.length);
    }
    return (struct span){0};
}
