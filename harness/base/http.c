#include "base/http.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"

enum {
    ATTEMPTS = 3,
    THROTTLED_ATTEMPTS = 6,
    FIRST_PAUSE_MS = 200,
    PAUSE_SLICE_MS = 50,
    WAIT_SECONDS_MAX = 60,
    REPLY_BYTES_MAX = 16 << 20
};

struct http {
    CURL *curl;
    struct curl_slist *headers;
    struct buffer body;
    char problem[CURL_ERROR_SIZE];
    int earlier_signal; /* a call that is part of cleaning up after a signal must finish */
};

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *body = context;
    buffer_add(body, (struct span){bytes, size * count});
    return body->length <= REPLY_BYTES_MAX ? size * count : 0;
}

static bool is_interrupted(const struct http *http)
{
    return http->earlier_signal != clock_signal();
}

static int check_signal(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return is_interrupted(context);
}

struct http *http_new(const struct http_options *options)
{
    struct http *http = memory_new(1, sizeof *http);
    CURL *curl = http->curl = curl_easy_init();
    if (curl == NULL) {
        memory_exhausted();
    }
    http_add_header(http, "Expect", "");
    (void)curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* A connection that stayed open would be shared by the processes that we fork. */
    (void)curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
    (void)curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)options->timeout_ms);
    (void)curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->problem);
    (void)curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    (void)curl_easy_setopt(curl, CURLOPT_WRITEDATA, &http->body);
    (void)curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_signal);
    (void)curl_easy_setopt(curl, CURLOPT_XFERINFODATA, http);
    (void)curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    (void)curl_easy_setopt(curl, CURLOPT_SSLCERT, options->certificate_path);
    (void)curl_easy_setopt(curl, CURLOPT_SSLKEY, options->key_path);
    if (options->ca_path != NULL || options->ca_text != NULL) {
        struct stat file;
        bool is_folder =
            options->ca_path != NULL && stat(options->ca_path, &file) == 0 && S_ISDIR(file.st_mode);
        (void)curl_easy_setopt(curl, CURLOPT_CAINFO, is_folder ? NULL : options->ca_path);
        (void)curl_easy_setopt(curl, CURLOPT_CAPATH, is_folder ? options->ca_path : NULL);
    }
    if (options->ca_text != NULL) {
        struct curl_blob text = {(void *)options->ca_text, strlen(options->ca_text), CURL_BLOB_COPY};
        (void)curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &text);
    }
    return http;
}

void http_free(struct http *http)
{
    if (http != NULL) {
        curl_easy_cleanup(http->curl);
        curl_slist_free_all(http->headers);
        buffer_free(&http->body);
        free(http);
    }
}

void http_add_header(struct http *http, const char *name, const char *value)
{
    if (value != NULL) {
        struct buffer line = {0};
        buffer_printf(&line, "%s: %.*s", name, (int)strcspn(value, "\r\n"), value);
        http->headers = curl_slist_append(http->headers, buffer_text(&line));
        (void)curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, http->headers);
        buffer_free(&line);
    }
}

static void pause_for(const struct http *http, int64_t duration_ms)
{
    for (int64_t end_ms = clock_steady_ms() + duration_ms;
         clock_steady_ms() < end_ms && !is_interrupted(http);) {
        clock_sleep(PAUSE_SLICE_MS);
    }
}

static bool is_worth_repeating(CURLcode code, long status, int attempt)
{
    if (code != CURLE_OK) {
        return (code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR) && attempt < ATTEMPTS;
    }
    return status == 429 ? attempt < THROTTLED_ATTEMPTS : status >= 500 && attempt < ATTEMPTS;
}

bool http_call(struct http *http, struct http_request request, struct http_reply *reply, struct error *error)
{
    CURL *curl = http->curl;
    http->earlier_signal = clock_signal();
    (void)curl_easy_setopt(curl, CURLOPT_URL, request.url);
    (void)curl_easy_setopt(curl, CURLOPT_PROXY, http_is_loopback(request.url) ? "" : NULL);
    (void)(request.body != NULL ? curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body)
                                : curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L));
    (void)curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method);
    CURLcode code = CURLE_OK;
    long status = 0;
    curl_off_t waited_seconds = 0;
    for (int attempt = 1; !is_interrupted(http); attempt++) {
        curl_off_t asked_seconds = 0;
        http->body.length = 0;
        http->problem[0] = '\0';
        code = curl_easy_perform(curl);
        (void)curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
        (void)curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &asked_seconds);
        if (!is_worth_repeating(code, status, attempt)) {
            break;
        }
        asked_seconds = GREATER(asked_seconds, 0);
        if (asked_seconds > WAIT_SECONDS_MAX - waited_seconds) {
            return error_environment(
                error, "HTTP %ld asks for a wait of %" PRId64 " s, and the limit is %d s in all", status,
                (int64_t)asked_seconds, WAIT_SECONDS_MAX);
        }
        waited_seconds += asked_seconds;
        pause_for(http, GREATER(asked_seconds * 1000, FIRST_PAUSE_MS << (attempt - 1)));
    }
    if (is_interrupted(http)) {
        return clock_check(error);
    }
    if (http->body.length > REPLY_BYTES_MAX) {
        return error_environment(error, "it sent more than the limit of %d MiB", REPLY_BYTES_MAX >> 20);
    }
    *reply = (struct http_reply){(int)status, buffer_span(&http->body)};
    return code == CURLE_OK ||
           error_environment(error, "%s",
                             http->problem[0] != '\0' ? http->problem : curl_easy_strerror(code));
}

const char *http_escape(struct arena *arena, const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);
    if (escaped == NULL) {
        memory_exhausted();
    }
    const char *copy = arena_text(arena, span_of(escaped));
    curl_free(escaped);
    return copy;
}

bool http_is_loopback(const char *url)
{
    CURLU *parts = curl_url();
    char *host = NULL;
    struct in_addr address;
    bool is_loopback =
        curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        (span_is_folded(span_of(host), "localhost") || strcmp(host, "[::1]") == 0 ||
         (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET));
    curl_free(host);
    curl_url_cleanup(parts);
    return is_loopback;
}
