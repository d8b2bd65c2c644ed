#include "base/arena.h"
#include "schemas/mock_store.h"
#include "support/rows.h"

#define LONG "{\"schema\":\"\\\"long\\\"\"}"
#define FIXED "{\"schema\":\"{\\\"type\\\":\\\"fixed\\\",\\\"name\\\":\\\"F\\\",\\\"size\\\":1}\"}"
#define REFERRING(version)                                                                                   \
    "{\"schema\":\"[\\\"F\\\"]\",\"references\":[{\"name\":\"F\",\"subject\":\"s\",\"version\":" version "}" \
    "]"                                                                                                      \
    "}"

/* Each row meets an mock store whose subject s has the versions LONG and FIXED. The codes are Confluent's. */
static const struct row {
    const char *name;
    const char *line, *body;
    unsigned status;
    const char *reply;
} rows[] = {
    {"the same schema is the same version", "POST subjects/s/versions", "{\"schema\":\" \\\"long\\\" \"}",
     200, "\"version\":1"},
    {"a new one is the next", "POST subjects/s/versions", "{\"schema\":\"\\\"int\\\"\"}", 200,
     "\"version\":3"},
    {"a look-up", "POST subjects/s", FIXED, 200, "\"version\":2"},
    {"a look-up registers nothing", "POST subjects/s", "{\"schema\":\"\\\"int\\\"\"}", 404, "40403"},
    {"a look-up under no subject", "POST subjects/t", LONG, 404, "40401"},
    {"a reference is given back", "POST subjects/t/versions", REFERRING("2"), 200,
     "\"references\":[{\"name\":\"F\""},
    {"a reference to nothing", "POST subjects/t/versions", REFERRING("3"), 422,
     "reference 1 is not registered"},
    {"a bad schema", "POST subjects/s/versions", "{\"schema\":\"{\"}", 422, "42201"},
    {"a bad request", "POST subjects/s/versions", "[", 422, "42201"},
    {"another format is kept", "POST subjects/t/versions", "{\"schema\":\"x\",\"schemaType\":\"JSON\"}", 200,
     "JSON"},
    {"the latest", "GET subjects/s/versions/latest", "", 200, "\"version\":2"},
    {"no such version", "GET subjects/s/versions/0", "", 404, "40402"},
    {"the versions", "GET subjects/s/versions", "", 200, "[1,2]"},
    {"the subjects", "GET subjects", "", 200, "[\"s\"]"},
    {"a delete", "DELETE subjects/s", "", 200, "[1,2]"},
    {"no such ID", "GET schemas/ids/1", "", 404, "40403"},
    {"no such path", "GET associations/resources", "", 404, "\"error_code\":404,"},
};

static struct mock_store_reply ask(struct mock_store *store, const char *line, const char *body,
                                   struct arena *arena)
{
    struct span rest = span_of(line);
    struct mock_store_request request = {arena_text(arena, span_split(&rest, ' ')), .body = span_of(body)};
    while (rest.data != NULL) {
        request.segments[request.count++] = arena_text(arena, span_split(&rest, '/'));
    }
    return mock_store_answer(store, &request);
}

static void ask_row(void **state)
{
    const struct row *row = *state;
    struct arena arena = {0};
    struct mock_store *store = mock_store_new();
    (void)json_object_put(ask(store, "POST subjects/s/versions", LONG, &arena).body);
    (void)json_object_put(ask(store, "POST subjects/s/versions", FIXED, &arena).body);
    struct mock_store_reply reply = ask(store, row->line, row->body, &arena);
    assert_contains(json_tree_write(reply.body).data, row->reply);
    assert_int_equal(reply.status, row->status);
    (void)json_object_put(reply.body);
    mock_store_free(store);
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(rows, ask_row);
}
