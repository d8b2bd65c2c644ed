#include "cli/conduct.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/meter.h"
#include "cli/outcome.h"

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

struct display {
    const struct conduct *conduct;
    struct meter meter;
};

static void show_progress(void *context, const struct drill_progress *progress)
{
    struct display *display = context;
    const struct conduct *conduct = display->conduct;
    struct buffer remark = {0};
    buffer_printf(&remark, "%" PRId64 " published", progress->published);
    if (progress->backlog >= 0) {
        buffer_printf(&remark, ", backlog %" PRId64, progress->backlog);
    }
    bool has_sent = progress->sent > 0;
    meter_show(&display->meter,
               &(struct meter_reading){conduct->title != NULL ? conduct->title : conduct->name,
                                       progress->doing, has_sent ? "sent" : NULL, progress->sent,
                                       conduct->expected_sends, has_sent ? buffer_text(&remark) : NULL});
    buffer_free(&remark);
}

bool conduct_record(const struct conduct *conduct, struct cluster *cluster, const char *packet_path,
                    struct error *error)
{
    struct display display = {conduct, {.enabled = !conduct->hides_progress && isatty(STDERR_FILENO)}};
    struct drill_request request = conduct->request;
    request.show = display.meter.enabled ? show_progress : NULL;
    request.context = &display;
    struct packet_writer *writer = NULL;
    bool ok = packet_writer_new(&writer, packet_path, conduct->kind, conduct->name, request.setup, error) &&
              (conduct->preface == NULL || conduct->preface(conduct->context, writer, error)) &&
              drill_run(&request, cluster, writer, error) && packet_writer_finish(writer, error);
    packet_writer_free(writer);
    meter_erase(&display.meter);
    return ok;
}

int conduct_fail(struct invocation *invocation, const char *name, struct error *error)
{
    invocation->summary = arena_text(&invocation->arena, span_of(error->message));
    error_add_prefix(error, "%s", name);
    return command_fail(error);
}

int conduct_drill(struct invocation *invocation, const struct conduct *conduct, struct cluster *cluster)
{
    struct error error;
    struct conduct shown = *conduct;
    shown.hides_progress |= !invocation->shows_progress;
    const char *path = conduct->packet_path;
    if ((path != NULL || outcome_make_folder(invocation, conduct->name, &path, &error)) &&
        conduct_record(&shown, cluster, path, &error)) {
        return outcome_deliver(invocation, path);
    }
    int code = conduct_fail(invocation, conduct->name, &error);
    if (path != NULL && access(path, F_OK) == 0) {
        command_say("What was recorded until then is in ", span_of(path));
    }
    return code;
}
