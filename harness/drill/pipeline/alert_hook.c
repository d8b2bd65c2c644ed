#include "drill/pipeline/alert_hook.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/clock.h"

struct alert_hook {
    const struct hooks *hooks;
    const char *command;
    LIST(const char *const *) environments; /* one for each call */
    size_t started;
    struct arena arena;
    bool is_running, has_failed;
    pthread_t thread;
    /* The thread's, while it runs. */
    const char *const *environment;
    bool succeeded;
    struct error error;
};

struct alert_hook *alert_hook_new(const struct hooks *hooks, const char *command)
{
    struct alert_hook *hook = memory_new(1, sizeof *hook);
    hook->hooks = hooks;
    hook->command = command;
    return hook;
}

void alert_hook_add(struct alert_hook *hook, const struct alert *alert, const struct threshold_state *alarm,
                    const struct partition_index *partitions)
{
    struct arena *arena = &hook->arena;
    const struct episode *episode = &alarm->episode;
    struct buffer steps = {0};
    for (size_t i = 0; i < alert->diagnose.count; i++) {
        buffer_separate(&steps, "\n");
        buffer_add_text(&steps, alert->diagnose.items[i]);
    }
    const char *const values[][2] = {
        {"", alert->name},
        {"_STATE", alarm->firing ? "firing" : "cleared"},
        {"_SIGNAL", signal_names[alert->when.signal]},
        {"_WHEN", threshold_text(arena, &alert->when)},
        {"_VALUE", arena_printf(arena, "%" PRId64, episode->peak)},
        {"_PARTITION", episode->partition >= 0
                           ? partition_index_text(partitions, (size_t)episode->partition, arena)
                           : NULL},
        {"_OWNER", alert->owner},
        {"_DIAGNOSE", buffer_text(&steps)},
        {"_ACTION", alert->action},
    };
    LIST(const char *) entries = {0};
    for (const char *const *entry = hook->hooks->environment; *entry != NULL; entry++) {
        LIST_PUSH(entries, *entry);
    }
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        LIST_PUSH(entries, arena_printf(arena, "PARITYDRILL_ALERT%s=%s", values[i][0],
                                        values[i][1] != NULL ? values[i][1] : ""));
    }
    LIST_PUSH(entries, NULL);
    LIST_PUSH(hook->environments, arena_copy(arena, entries.items, entries.count, sizeof *entries.items));
    free(entries.items);
    buffer_free(&steps);
}

static void *call(void *context)
{
    struct alert_hook *hook = context;
    struct arena arena = {0};
    const struct hooks hooks = {hook->hooks->pipeline, hook->environment, hook->hooks->settings,
                                .arena = &arena};
    hook->succeeded = hook_run(&hooks, hook->command, &hook->error) != NULL;
    arena_free(&arena);
    return NULL;
}

static void finish_call(struct alert_hook *hook)
{
    hook->is_running = false;
    if (!hook->succeeded && !hook->has_failed && hook->error.kind != ERROR_INTERRUPTED) {
        hook->has_failed = true;
        packet_add_notes(
            hook->hooks->writer, clock_wall_ms(),
            span_of(arena_printf(&hook->arena, "the on_alert command failed: %s", hook->error.message)));
    }
}

void alert_hook_serve(struct alert_hook *hook)
{
    if (hook->is_running && pthread_tryjoin_np(hook->thread, NULL) == 0) {
        finish_call(hook);
    }
    if (!hook->is_running && hook->started < hook->environments.count) {
        hook->environment = hook->environments.items[hook->started++];
        hook->is_running = pthread_create(&hook->thread, NULL, call, hook) == 0;
        if (!hook->is_running) {
            (void)call(hook);
            finish_call(hook);
        }
    }
}

void alert_hook_free(struct alert_hook *hook)
{
    if (hook == NULL) {
        return;
    }
    while (hook->is_running || (hook->started < hook->environments.count && clock_signal() == 0)) {
        if (hook->is_running) {
            (void)pthread_join(hook->thread, NULL);
            finish_call(hook);
        } else {
            alert_hook_serve(hook);
        }
    }
    free(hook->environments.items);
    arena_free(&hook->arena);
    free(hook);
}
