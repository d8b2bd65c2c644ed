#include "duckdb/session.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "duckdb/program.h"

#define DONE "paritydrill-done"

enum {
    POLL_MS = 50,
    MESSAGE_BYTES_MAX = 1 << 24,
    /* Below this, DuckDB cannot read JSON at all. */
    MEMORY_LEAST_BYTES = 512 << 20
};

struct duckdb {
    struct resources resources;
    const char *folder, *log_path, *rows_path;
    struct process process;
    int socket; /* its standard input and output */
    struct arena arena;
};

bool duckdb_new(struct duckdb **out, struct resources resources, struct error *error)
{
    struct duckdb *duckdb = memory_new(1, sizeof *duckdb);
    duckdb->resources = resources;
    if (!file_make_scratch(&duckdb->folder, &duckdb->arena, error)) {
        duckdb_free(duckdb);
        return false;
    }
    duckdb->log_path = duckdb_file(duckdb, "errors");
    duckdb->rows_path = duckdb_file(duckdb, "rows.jsonl");
    *out = duckdb;
    return true;
}

static void stop(struct duckdb *duckdb)
{
    if (duckdb->process.id != 0) {
        (void)process_stop(&duckdb->process, 0);
        (void)close(duckdb->socket);
    }
}

void duckdb_free(struct duckdb *duckdb)
{
    if (duckdb == NULL) {
        return;
    }
    stop(duckdb);
    if (duckdb->folder != NULL) {
        file_remove_tree(duckdb->folder);
    }
    arena_free(&duckdb->arena);
    free(duckdb);
}

const char *duckdb_file(struct duckdb *duckdb, const char *name)
{
    return file_join(&duckdb->arena, duckdb->folder, name);
}

static void add_quoted(struct buffer *out, struct span text, char quote)
{
    buffer_add_char(out, quote);
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == quote) {
            buffer_add_char(out, quote);
        }
        buffer_add_char(out, text.data[i]);
    }
    buffer_add_char(out, quote);
}

void duckdb_add_text(struct buffer *out, struct span text)
{
    add_quoted(out, text, '\'');
}

void duckdb_add_name(struct buffer *out, struct span name)
{
    add_quoted(out, name, '"');
}

/* With -bail, an error ends the process, after it has written the message. */
static bool report_end(struct duckdb *duckdb, struct error *error)
{
    struct buffer log = {0};
    stop(duckdb);
    if (file_read(&log, duckdb->log_path, MESSAGE_BYTES_MAX, error)) {
        const char *text = buffer_text(&log);
        const char *hint = strstr(text, "\nhint: ");
        struct span message = span_trim(hint != NULL ? span_between(text, hint) : span_of(text));
        bool is_of_machine = span_starts(message, "Out of Memory") || span_starts(message, "IO Error");
        if (message.length == 0) {
            error_write(error, ERROR_ENVIRONMENT, "DuckDB %s",
                        process_describe_end(&duckdb->process, &duckdb->arena));
        } else {
            error_write(error, is_of_machine ? ERROR_ENVIRONMENT : ERROR_INPUT, "%.*s", SPAN_ARGS(message));
        }
    }
    buffer_free(&log);
    return false;
}

static bool exchange(struct duckdb *duckdb, struct span unsent, int64_t timeout_ms, struct error *error)
{
    struct buffer reply = {0};
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    bool ok = true;
    while (ok && !span_contains(buffer_span(&reply), span_of(DONE "\n"))) {
        struct pollfd wait = {duckdb->socket, (short)(POLLIN | (unsent.length > 0 ? POLLOUT : 0))};
        (void)poll(&wait, 1, POLL_MS);
        ssize_t sent = unsent.length > 0
                           ? send(duckdb->socket, unsent.data, unsent.length, MSG_DONTWAIT | MSG_NOSIGNAL)
                           : 0;
        unsent = span_after(unsent, (size_t)GREATER(sent, 0));
        ssize_t got = recv(duckdb->socket, buffer_reserve(&reply, BUFSIZ), BUFSIZ, MSG_DONTWAIT);
        reply.length += (size_t)GREATER(got, 0);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
            ok = report_end(duckdb, error);
        } else {
            ok =
                clock_check(error) && (clock_steady_ms() < deadline_ms ||
                                       error_environment(error, "DuckDB did not finish in %s",
                                                         calendar_duration_text(&duckdb->arena, timeout_ms)));
        }
    }
    buffer_free(&reply);
    if (!ok) {
        stop(duckdb);
    }
    return ok;
}

static bool send_statements(struct duckdb *duckdb, struct span statements, int64_t timeout_ms,
                            struct error *error)
{
    struct buffer text = {0};
    buffer_add(&text, statements);
    buffer_add_text(&text, "\n;\n.print " DONE "\n");
    bool ok = exchange(duckdb, buffer_span(&text), timeout_ms, error);
    buffer_free(&text);
    return ok;
}

static bool start(struct duckdb *duckdb, struct error *error)
{
    const char *program = NULL;
    if (!duckdb_program_find(&program, &duckdb->arena, error) ||
        !file_write(duckdb->log_path, span_of(""), error)) {
        return false;
    }
    const char *const arguments[] = {program, "-batch", "-bail", "-list", "-init", "/dev/null", NULL};
    const char *const environment[] = {"NO_COLOR=1", NULL};
    if (!process_start_connected(
            &duckdb->process, &duckdb->socket,
            &(struct process_launch){arguments, environment, duckdb->folder, duckdb->log_path}, error)) {
        return false;
    }
    struct buffer settings = {0};
    buffer_printf(&settings,
                  "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; "
                  "SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET threads = %zu; "
                  "SET memory_limit = '%zuB'; SET allowed_directories = [",
                  resources_threads(duckdb->resources),
                  GREATER(2 * resources_share(duckdb->resources, SHARE_LEDGER), (size_t)MEMORY_LEAST_BYTES));
    duckdb_add_text(&settings, span_of(duckdb->folder));
    buffer_add_text(&settings, "]; SET enable_external_access = false; SET lock_configuration = true");
    bool ok = send_statements(duckdb, buffer_span(&settings), MINUTE_MS, error);
    buffer_free(&settings);
    if (!ok && error->kind != ERROR_INTERRUPTED) {
        error->kind = ERROR_ENVIRONMENT;
        error_add_prefix(error, "cannot use %s (DuckDB 1.2 or later is needed, with JSON and ICU built in)",
                         program);
    }
    return ok;
}

bool duckdb_run(struct duckdb *duckdb, struct span statements, int64_t timeout_ms, struct error *error)
{
    return (duckdb->process.id != 0 || start(duckdb, error)) &&
           send_statements(duckdb, statements, timeout_ms, error);
}

bool duckdb_select(struct duckdb *duckdb, const char *select, int64_t timeout_ms, const char **path,
                   struct error *error)
{
    struct buffer text = {0};
    buffer_printf(&text, "COPY (%s) TO ", select);
    duckdb_add_text(&text, span_of(duckdb->rows_path));
    buffer_add_text(&text, " (FORMAT json, USE_TMP_FILE false)");
    bool ok = duckdb_run(duckdb, buffer_span(&text), timeout_ms, error);
    buffer_free(&text);
    *path = duckdb->rows_path;
    return ok;
}
