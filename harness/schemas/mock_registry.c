#include "schemas/mock_registry.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <stdio.h>

#include "base/buffer.h"
#include "schemas/mock_store.h"
#include "schemas/schema.h"

enum {
    BODY_BYTES_MAX = 2 * SCHEMA_BYTES_MAX,
    CONNECTIONS_MAX = 256,
    IDLE_TIMEOUT_S = 120
};

struct mock_registry {
    struct MHD_Daemon *daemon;
    struct mock_store *store; /* the daemon's one thread alone touches it */
    char url[sizeof "http://127.0.0.1:65535"];
};

/* A subject may hold an escaped slash, so a path is cut up before it is unescaped. */
static size_t keep_escapes(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context, (void)connection;
    return strlen(text);
}

static struct mock_store_request make_request(const char *method, const char *url, struct arena *arena)
{
    struct mock_store_request request = {method};
    for (struct span rest = span_of(url); rest.data != NULL && request.count < MOCK_STORE_SEGMENTS_MAX;) {
        struct span piece = span_split(&rest, '/');
        if (piece.length > 0) {
            char *segment = (char *)arena_text(arena, piece);
            (void)MHD_http_unescape(segment);
            request.segments[request.count++] = segment;
        }
    }
    return request;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_length, void **state)
{
    (void)version;
    struct mock_registry *server = context;
    struct buffer *body = *state;
    if (body == NULL) {
        *state = memory_new(1, sizeof *body);
        return MHD_YES;
    }
    if (*upload_length > 0) {
        buffer_add(body, (struct span){upload, *upload_length});
        *upload_length = 0;
        return body->length <= BODY_BYTES_MAX ? MHD_YES : MHD_NO;
    }
    struct arena arena = {0};
    struct mock_store_request request = make_request(method, url, &arena);
    request.body = buffer_span(body);
    request.format = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "format");
    struct mock_store_reply reply = mock_store_answer(server->store, &request);
    struct span text = json_tree_write(reply.body);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(text.length, (void *)text.data, MHD_RESPMEM_MUST_COPY);
    if (response == NULL) {
        memory_exhausted();
    }
    (void)MHD_add_response_header(response, "Content-Type", "application/vnd.schemaregistry.v1+json");
    enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    (void)json_object_put(reply.body);
    arena_free(&arena);
    return result;
}

static void forget(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode why)
{
    (void)context, (void)connection, (void)why;
    if (*state != NULL) {
        buffer_free(*state);
        free(*state);
        *state = NULL;
    }
}

bool mock_registry_start(struct mock_registry **out, struct error *error)
{
    struct mock_registry *server = memory_new(1, sizeof *server);
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    server->store = mock_store_new();
    server->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, server, MHD_OPTION_SOCK_ADDR,
        &loopback, MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL, MHD_OPTION_NOTIFY_COMPLETED, forget,
        NULL, MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_END);
    if (server->daemon == NULL) {
        error_write(error, ERROR_ENVIRONMENT, "cannot serve a schema registry on loopback: %s",
                    strerror(errno));
        mock_registry_free(server);
        return false;
    }
    (void)snprintf(server->url, sizeof server->url, "http://127.0.0.1:%u",
                   MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    *out = server;
    return true;
}

void mock_registry_free(struct mock_registry *server)
{
    if (server != NULL) {
        if (server->daemon != NULL) {
            MHD_stop_daemon(server->daemon);
        }
        mock_store_free(server->store);
        free(server);
    }
}

const char *mock_registry_url(const struct mock_registry *server)
{
    return server->url;
}
