#include "workflow/verdict_hooks.h"

#include "base/file.h"
#include "base/process.h"

/* A rollback may wait for a deployment. */
#define TIMEOUT_MS (10 * MINUTE_MS)

struct verdict_hook {
    const char *key;
    const char *command; /* may be NULL */
};

static struct verdict_hook find_hook(const struct setup *setup, enum run_status status)
{
    const struct pipeline *pipeline = setup->pipeline;
    switch (status) {
    case RUN_FAILED:
        return (struct verdict_hook){"on_fail",
                                     setup->scenario != NULL && setup->scenario->on_fail_command != NULL
                                         ? setup->scenario->on_fail_command
                                         : pipeline->on_fail_command};
    case RUN_INCONCLUSIVE:
        return (struct verdict_hook){"on_inconclusive", pipeline->on_inconclusive_command};
    case RUN_ENVIRONMENT_ERROR:
    case RUN_INPUT_ERROR:
        return (struct verdict_hook){"on_error", pipeline->on_error_command};
    default:
        return (struct verdict_hook){0};
    }
}

bool verdict_hook_run(struct workflow *workflow, const struct setup *setup, const char *name,
                      const struct run_result *result, int64_t alert_id)
{
    struct verdict_hook hook = find_hook(setup, result->status);
    if (hook.command == NULL) {
        return true;
    }
    struct arena *arena = &workflow->arena;
    bool has_report =
        result->packet_path != NULL && (result->status == RUN_FAILED || result->status == RUN_INCONCLUSIVE);
    const char *packet = has_report ? file_absolute(arena, result->packet_path) : "";
    const char *const environment[] = {
        arena_printf(arena, "PARITYDRILL_NAME=%s", name),
        arena_printf(arena, "PARITYDRILL_SUMMARY=%s", result->summary != NULL ? result->summary : ""),
        arena_printf(arena, "PARITYDRILL_PACKET=%s", packet),
        arena_printf(arena, "PARITYDRILL_REPORT=%s",
                     has_report ? file_join(arena, file_folder(arena, packet), "report.json") : ""),
        alert_id != 0 ? arena_printf(arena, "PARITYDRILL_ALERT_ID=%lld", (long long)alert_id) : NULL,
        NULL,
    };
    const struct process_launch launch = {(const char *const[]){"sh", "-c", hook.command, NULL}, environment,
                                          setup->pipeline->folder, .cleans_up = alert_id != 0};
    struct buffer output = {0};
    struct error error;
    bool ok = process_run(&launch, TIMEOUT_MS, &output, &error);
    if (!ok) {
        workflow_note(workflow, arena_printf(arena, "the %s command failed: ", hook.key),
                      span_of(commands_masked(arena, &setup->commands, error.message)));
    }
    buffer_free(&output);
    return ok;
}
