#include "kafka/oauth/token.h"

#include "support/rows.h"

/* Their claims have an exp of 1300, with both of base64url's own letters, and of 900. The time is 1,000 s. */
#define LIVE "eyJhbGciOiJub25lIn0.eyJleHAiOjEzMDAsImEiOiI_Pz4-In0.c2ln"
#define EXPIRED "eyJhbGciOiJub25lIn0.eyJleHAiOjkwMH0."
#define REPLY(token, life) "{\"access_token\":\"" token "\",\"expires_in\":" life "}"

static const struct row {
    const char *name;
    const char *input;
    const char *text; /* NULL if it is refused */
    int64_t expiry_s;
    const char *message;
} rows[] = {
    {"a JWT alone says when it expires", LIVE "\r\n", LIVE, 1300},
    {"another token alone is taken to last a minute", "hunter2", "hunter2", 1060},
    {"a reply says how long it lasts", REPLY("hunter2", "3600"), "hunter2", 4600},
    {"also in a string", REPLY("hunter2", "\"3599\""), "hunter2", 4599},
    {"an earlier exp wins", REPLY(LIVE, "3600"), LIVE, 1300},
    {"an earlier expires_in wins", REPLY(LIVE, "100"), LIVE, 1100},
    {"expires_in holds if our clock is ahead", REPLY(EXPIRED, "100"), EXPIRED, 1100},
    {"no token is kept for more than a day", REPLY("hunter2", "9e99"), "hunter2", 87400},
    {"an expired one is refused", EXPIRED, .message = "already expired"},
    {"nothing is refused", "\n", .message = "gave nothing"},
    {"two lines are refused", "hunter2\nhunter2", .message = "neither a token"},
    {"a reply with no token is refused", "{\"id_token\":\"hunter2\"}", .message = "access_token"},
    {"broken JSON is not quoted", "{\"access_token\":hunter2", .message = "access_token"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct arena arena = {0};
    struct token token;
    struct error error;
    assert_int_equal(token_parse(&token, span_of(row->input), 1000000, &arena, &error), row->text != NULL);
    if (row->text != NULL) {
        assert_string_equal(token.text, row->text);
        assert_int_equal(token.expiry_ms, row->expiry_s * 1000);
        assert_span_is(token_find_jwt(span_of(row->input)),
                       strchr(row->text, '.') != NULL ? row->text : NULL);
    } else {
        assert_contains(error.message, row->message);
        assert_null(strstr(error.message, "hunter2"));
    }
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
