/* An HTTP client, through libcurl. It follows no redirect, since its headers may hold credentials, and uses
 * no proxy for loopback. It serves one thread at a time. */
#ifndef BASE_HTTP_H
#define BASE_HTTP_H

#include "base/buffer.h"

/* A text may be NULL. The files and texts are PEM, and the authorities replace the system's. */
struct http_options {
    int64_t timeout_ms; /* for each attempt */
    const char *ca_path;
    const char *ca_text;
    const char *certificate_path;
    const char *key_path;
};

struct http_request {
    const char *method;
    const char *url;
    const char *body; /* may be NULL */
};

struct http_reply {
    int status;
    struct span body; /* lasts until the next call */
};

struct http;

/* Connects to nothing yet. */
struct http *http_new(const struct http_options *options);
void http_free(struct http *http);

/* For every request from now on. The value ends at its first line break; with NULL, nothing is added. */
void http_add_header(struct http *http, const char *name, const char *value);

/* Tries again after a dropped connection, a 5xx or a 429, and heeds Retry-After for up to a minute in all.
 * Any status is a reply. The error says only why there is none, and names neither the server nor the request.
 */
MUST_USE bool http_call(struct http *http, struct http_request request, struct http_reply *reply,
                        struct error *error);

/* Percent-encoded, for a path's segment, a query or a form. */
const char *http_escape(struct arena *arena, const char *text);

/* Whether the URL's host is localhost or a loopback address. */
bool http_is_loopback(const char *url);

#endif
