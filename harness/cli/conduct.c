#include "cli/conduct.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/outcome.h"

static const char ERASE_LINE[] = "\r\x1b[K";

const struct flag permission_flags[] = {
    {"--allow-topic", "NAME", "allow sending to this topic, which the run did not make", .repeats = true},
    {"--allow-irreversible", NULL, "allow faults there that cannot be taken back"},
    {0},
};

struct permissions conduct_permissions(struct invocation *invocation)
{
    return (struct permissions){invocation_texts(invocation, "--allow-topic"),
                                invocation_has(invocation, "--allow-irreversible")};
}

static void show_progress(void *context, const struct drill_progress *progress)
{
    const struct conduct *conduct = context;
    struct buffer name = {0};
    text_add_printable(&name, span_of(conduct->name));
    (void)fprintf(stderr, "%s%s: %s, %" PRId64 " sent", ERASE_LINE, buffer_text(&name), progress->doing,
                  progress->sent);
    buffer_free(&name);
    if (conduct->expected_sends > progress->sent) {
        (void)fprintf(stderr, " (%" PRId64 "%%)", progress->sent * 100 / conduct->expected_sends);
    }
    (void)fprintf(stderr, ", %" PRId64 " published", progress->published);
    if (progress->backlog >= 0) {
        (void)fprintf(stderr, ", backlog %" PRId64, progress->backlog);
    }
}

bool conduct_record(const struct conduct *conduct, struct cluster *cluster, const char *packet_path,
                    struct error *error)
{
    struct conduct shown = *conduct;
    struct drill_request *request = &shown.request;
    request->show = isatty(STDERR_FILENO) ? show_progress : NULL;
    request->context = &shown;
    struct packet_writer *writer = NULL;
    bool ok = packet_writer_new(&writer, packet_path, conduct->kind, conduct->name, request->setup, error) &&
              (conduct->preface == NULL || conduct->preface(conduct->context, writer, error)) &&
              drill_run(request, cluster, writer, error) && packet_writer_finish(writer, error);
    packet_writer_free(writer);
    if (request->show != NULL) {
        (void)fputs(ERASE_LINE, stderr);
    }
    return ok;
}

int conduct_drill(struct invocation *invocation, const struct conduct *conduct, struct cluster *cluster)
{
    struct error error;
    const char *path = NULL;
    if (outcome_make_folder(invocation, conduct->name, &path, &error) &&
        conduct_record(conduct, cluster, path, &error)) {
        return outcome_deliver(invocation, path);
    }
    error_add_prefix(&error, "%s", conduct->name);
    int code = command_fail(&error);
    if (path != NULL && access(path, F_OK) == 0) {
        command_say("What was recorded until then is in ", span_of(path));
    }
    return code;
}
