#include "schemas/registry_http.h"

#include "base/http.h"
#include "base/text.h"

enum {
    TIMEOUT_MS = 10000,
    MESSAGE_BYTES_SHOWN = 400,
    FIRST_ABSENCE_CODE = 40401,
    LAST_ABSENCE_CODE = 40404
};

const char *const registry_http_secret_variables[] = {REGISTRY_VARIABLE "_PASSWORD",
                                                      REGISTRY_VARIABLE "_TOKEN", NULL};

struct registry_http {
    const char *url;
    struct http *http; /* made at the first call */
    json_object *reply;
    LIST(const char *) secrets;
    struct arena arena;
};

bool registry_http_check_url(const char *url, struct error *error)
{
    struct span rest = span_of(url);
    if (strchr(url, '@') != NULL) {
        return error_set(
            error, "a registry's URL may not hold credentials, since it is recorded; set " REGISTRY_VARIABLE
                   "_USER and " REGISTRY_VARIABLE "_PASSWORD");
    }
    return ((span_starts(rest, "http://") || span_starts(rest, "https://")) &&
            strpbrk(url, "?#, ") == NULL) ||
           error_set(error,
                     "a registry needs one URL that begins with http:// or https://, and has no query");
}

struct registry_http *registry_http_new(const char *url)
{
    struct registry_http *client = memory_new(1, sizeof *client);
    struct span text = span_of(url);
    while (text.length > 0 && text.data[text.length - 1] == '/') {
        text.length--;
    }
    client->url = arena_text(&client->arena, text);
    return client;
}

void registry_http_free(struct registry_http *client)
{
    if (client != NULL) {
        http_free(client->http);
        (void)json_object_put(client->reply);
        free(client->secrets.items);
        arena_free(&client->arena);
        free(client);
    }
}

const char *registry_http_url(const struct registry_http *client)
{
    return client->url;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static void authorize(struct registry_http *client)
{
    const char *user = variable(REGISTRY_VARIABLE "_USER");
    const char *password = variable(REGISTRY_VARIABLE "_PASSWORD");
    const char *token = variable(REGISTRY_VARIABLE "_TOKEN");
    if (token != NULL) {
        http_add_header(client->http, "Authorization", arena_printf(&client->arena, "Bearer %s", token));
        LIST_PUSH(client->secrets, token);
    } else if (user != NULL) {
        struct buffer pair = {0};
        text_add_base64(
            &pair, span_of(arena_printf(&client->arena, "%s:%s", user, password != NULL ? password : "")));
        const char *encoded = buffer_move_text(&pair, &client->arena);
        http_add_header(client->http, "Authorization", arena_printf(&client->arena, "Basic %s", encoded));
        LIST_PUSH(client->secrets, encoded);
    }
    if (password != NULL) {
        LIST_PUSH(client->secrets, password);
    }
    http_add_header(client->http, "target-sr-cluster", variable(REGISTRY_VARIABLE "_CLUSTER"));
    http_add_header(client->http, "Confluent-Identity-Pool-Id", variable(REGISTRY_VARIABLE "_POOL"));
}

static bool prepare(struct registry_http *client, struct error *error)
{
    const char *timeout = variable(REGISTRY_VARIABLE "_TIMEOUT_MS");
    int64_t timeout_ms = TIMEOUT_MS;
    if (timeout != NULL && (!span_to_integer(span_of(timeout), &timeout_ms) || timeout_ms < 1)) {
        return error_set(error, REGISTRY_VARIABLE "_TIMEOUT_MS must be a positive number of milliseconds");
    }
    bool has_login =
        variable(REGISTRY_VARIABLE "_USER") != NULL || variable(REGISTRY_VARIABLE "_TOKEN") != NULL;
    if (has_login && !span_starts(span_of(client->url), "https://") && !http_is_loopback(client->url)) {
        return error_set(
            error,
            "the schema registry at %s would get its credentials unencrypted; use its https:// URL, "
            "or unset " REGISTRY_VARIABLE "_USER and _TOKEN if it needs none",
            client->url);
    }
    client->http = http_new(&(struct http_options){timeout_ms, .ca_path = variable(REGISTRY_VARIABLE "_CA"),
                                                   .certificate_path = variable(REGISTRY_VARIABLE "_CERT"),
                                                   .key_path = variable(REGISTRY_VARIABLE "_KEY")});
    http_add_header(client->http, "Content-Type", "application/vnd.schemaregistry.v1+json");
    authorize(client);
    return true;
}

/* A proxy's error page may quote the request's headers. */
static void add_redacted(const struct registry_http *client, struct buffer *out, struct span text)
{
    struct buffer clean = {0};
    while (text.length > 0 && clean.length < MESSAGE_BYTES_SHOWN) {
        size_t hidden = 0;
        for (size_t i = 0; i < client->secrets.count; i++) {
            hidden = span_starts(text, client->secrets.items[i]) ? strlen(client->secrets.items[i]) : hidden;
        }
        buffer_add(&clean, hidden > 0 ? span_of("[redacted]") : (struct span){text.data, 1});
        text = span_after(text, GREATER(hidden, 1));
    }
    text_add_printable(out, buffer_span(&clean));
    buffer_free(&clean);
}

static bool refuse(struct registry_http *client, const char *method, const char *path,
                   const struct http_reply *answer, struct error *error)
{
    int status = answer->status;
    const char *message = json_tree_text(client->reply, "message");
    struct buffer text = {0};
    add_redacted(client, &text, message != NULL ? span_of(message) : span_trim(answer->body));
    error_write(error, ERROR_ENVIRONMENT, "the schema registry at %s answered %s %s with HTTP %d%s: %s%s",
                client->url, method, path, status, status / 100 == 2 ? ", but not in JSON" : "",
                text.length > 0 ? buffer_text(&text) : "no message",
                status == 401 ? " (credentials come from " REGISTRY_VARIABLE "_USER and _PASSWORD, or _TOKEN)"
                              : "");
    buffer_free(&text);
    return false;
}

bool registry_http_call(struct registry_http *client, struct registry_http_call call, json_object **reply,
                        struct error *error)
{
    if (client->http == NULL && !prepare(client, error)) {
        return false;
    }
    const char *path = call.path;
    if (call.subject != NULL) {
        path =
            arena_printf(&client->arena, "/subjects/%s%s", http_escape(&client->arena, call.subject), path);
    }
    struct http_request request = {call.method, arena_printf(&client->arena, "%s%s", client->url, path),
                                   call.body};
    struct http_reply answer;
    if (!http_call(client->http, request, &answer, error)) {
        return error_prefix(error, "the schema registry at %s did not answer %s %s", client->url, call.method,
                            path);
    }
    (void)json_object_put(client->reply);
    client->reply = NULL;
    bool parsed = json_tree_parse(&client->reply, answer.body, error) && client->reply != NULL;
    int64_t cause = json_tree_integer(client->reply, "error_code", 0);
    /* A bare 404 is a wrong path or a proxy, and says nothing about the schema. */
    if (call.may_be_absent && answer.status == 404 && cause >= FIRST_ABSENCE_CODE &&
        cause <= LAST_ABSENCE_CODE) {
        *reply = NULL;
        return true;
    }
    *reply = client->reply;
    return (parsed && answer.status / 100 == 2) || refuse(client, call.method, path, &answer, error);
}
