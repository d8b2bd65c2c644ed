#include "kafka/oauth/token_source.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/http.h"
#include "base/json_tree.h"
#include "base/process.h"

enum {
    SERVER_TIMEOUT_MS = 10000,
    COMMAND_TIMEOUT_MS = 30000,
    /* Every client asks for itself, and one answer will do for them all. */
    ASK_PAUSE_MS = 500,
    /* A longer text is left out whole, since a secret that is cut in two would not be redacted. */
    QUOTED_BYTES_MAX = 1000
};

struct token_source {
    /* Held for as long as a server or a command takes. */
    pthread_mutex_t asking;
    struct http *http; /* NULL for the command */
    const char *url;
    const char *form;
    int64_t next_ask_ms; /* wall time, which goes on while the machine sleeps */
    struct arena arena;

    /* Held only for a moment. What follows is written under both locks, and read under either. */
    pthread_mutex_t lock;
    struct token token;
    LIST(const char *) history;
    bool failed;
    struct error failure;
};

/* The scope goes as librdkafka sends it, so one that is already percent-encoded stays so. */
static const char *write_form(const char *scope, struct arena *arena)
{
    struct buffer form = {0};
    buffer_printf(&form, "grant_type=client_credentials%s", scope != NULL ? "&scope=" : "");
    for (; scope != NULL && *scope != '\0'; scope++) {
        buffer_add_char(&form, (char)(*scope == ' ' ? '+' : *scope));
    }
    return buffer_move_text(&form, arena);
}

struct token_source *token_source_new(const struct token_server *server)
{
    struct token_source *source = memory_new(1, sizeof *source);
    (void)pthread_mutex_init(&source->asking, NULL);
    (void)pthread_mutex_init(&source->lock, NULL);
    if (server != NULL) {
        source->url = arena_text(&source->arena, span_of(server->url));
        source->form = write_form(server->scope, &source->arena);
        source->http = http_new(&(struct http_options){SERVER_TIMEOUT_MS, server->ca_path, server->ca_text});
        http_add_header(source->http, "Accept", "application/json");
        http_add_header(source->http, "Authorization",
                        arena_printf(&source->arena, "Basic %s", server->credentials));
    }
    return source;
}

void token_source_free(struct token_source *source)
{
    if (source != NULL) {
        http_free(source->http);
        free(source->history.items);
        arena_free(&source->arena);
        (void)pthread_mutex_destroy(&source->asking);
        (void)pthread_mutex_destroy(&source->lock);
        free(source);
    }
}

/* Only the two members that RFC 6749 defines are quoted: an error page may repeat the request. */
static bool explain_refusal(const struct http_reply *reply, struct error *error)
{
    static const char *const quoted[] = {"error", "error_description"};
    json_object *body = NULL;
    struct buffer text = {0};
    bool parsed = json_tree_parse(&body, reply->body, error);
    buffer_printf(&text, "it answered HTTP %d", reply->status);
    for (size_t i = 0; parsed && i < COUNT_OF(quoted); i++) {
        const char *member = json_tree_text(body, quoted[i]);
        if (member != NULL && strlen(member) <= QUOTED_BYTES_MAX) {
            buffer_printf(&text, ": %s", member);
        }
    }
    if (reply->status / 100 == 3) {
        buffer_add_text(&text, "; a redirect is not followed with the secret, so give the final URL");
    } else if (reply->status == 400 || reply->status == 401 || reply->status == 403) {
        buffer_add_text(&text, "; check the client's ID, secret and scope");
    }
    error_write(error, ERROR_ENVIRONMENT, "%s", buffer_text(&text));
    (void)json_object_put(body);
    buffer_free(&text);
    return false;
}

static bool ask_server(struct token_source *source, struct token *token, struct error *error)
{
    struct http_reply reply;
    if (!http_call(source->http, (struct http_request){"POST", source->url, source->form}, &reply, error)) {
        if (strstr(error->message, "certificate") != NULL) {
            struct error cause = *error;
            error_write(error, cause.kind,
                        "%s; https.ca.location, or the JAAS line's trust store, must hold "
                        "the token server's authority",
                        cause.message);
        }
        return false;
    }
    return reply.status / 100 == 2 ? token_parse(token, reply.body, clock_wall_ms(), &source->arena, error)
                                   : explain_refusal(&reply, error);
}

static bool ask_command(struct token_source *source, struct token *token, struct error *error)
{
    /* The command's own text may hold a secret, so it stays out of the argument list. */
    static const char *const arguments[] = {"sh", "-c", "eval \"$" TOKEN_COMMAND_VARIABLE "\"", NULL};
    struct buffer output = {0};
    int status = 0;
    struct process_launch launch = {arguments, .exit_status = &status, .cleans_up = clock_signal() != 0};
    bool ok = process_run(&launch, COMMAND_TIMEOUT_MS, &output, error);
    if (!ok && output.length > 0 && error->kind != ERROR_INTERRUPTED) {
        error_write(
            error, ERROR_ENVIRONMENT, "it %s; what it printed is not shown, since it may hold a token",
            status != 0 ? arena_printf(&source->arena, "exited with status %d", status) : "did not finish");
    }
    ok = ok && token_parse(token, buffer_span(&output), clock_wall_ms(), &source->arena, error);
    buffer_free(&output);
    return ok;
}

static void renew(struct token_source *source)
{
    struct token token = {0};
    struct error failure = {0};
    bool ok =
        source->http != NULL ? ask_server(source, &token, &failure) : ask_command(source, &token, &failure);
    int64_t now_ms = clock_wall_ms();
    source->next_ask_ms = now_ms + (ok ? (token.expiry_ms - now_ms) / 2 : ASK_PAUSE_MS);
    (void)pthread_mutex_lock(&source->lock);
    source->failed = !ok;
    if (ok) {
        source->token = token;
        LIST_PUSH(source->history, token.text);
    } else {
        /* A URL's query may hold a key. */
        const char *origin = source->http != NULL ? source->url : TOKEN_COMMAND_VARIABLE;
        error_add_prefix(&failure, "cannot %s OAuth token from %.*s",
                         source->history.count > 0 ? "renew the" : "get an", (int)strcspn(origin, "?"),
                         origin);
        source->failure = failure;
    }
    (void)pthread_mutex_unlock(&source->lock);
}

bool token_source_get(struct token_source *source, struct token *token, struct error *error)
{
    (void)pthread_mutex_lock(&source->asking);
    if (clock_wall_ms() >= source->next_ask_ms) {
        renew(source);
    }
    *token = source->token;
    bool ok = token_source_check(source, error);
    (void)pthread_mutex_unlock(&source->asking);
    return ok;
}

bool token_source_check(struct token_source *source, struct error *error)
{
    (void)pthread_mutex_lock(&source->lock);
    bool ok = !source->failed || source->token.expiry_ms > clock_wall_ms();
    if (!ok) {
        *error = source->failure;
    }
    (void)pthread_mutex_unlock(&source->lock);
    return ok;
}

const char *token_source_history(struct token_source *source, size_t index)
{
    (void)pthread_mutex_lock(&source->lock);
    const char *text = index < source->history.count ? source->history.items[index] : NULL;
    (void)pthread_mutex_unlock(&source->lock);
    return text;
}
