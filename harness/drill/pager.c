#include "drill/pager.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/clock.h"

struct pager {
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

struct pager *pager_new(const struct hooks *hooks, const char *command)
{
    struct pager *pager = memory_new(1, sizeof *pager);
    pager->hooks = hooks;
    pager->command = command;
    return pager;
}

void pager_add(struct pager *pager, const struct alert *alert, const struct alarm *alarm)
{
    struct arena *arena = &pager->arena;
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
        {"_PARTITION", episode->partition >= 0 ? arena_printf(arena, "%" PRId32, episode->partition) : NULL},
        {"_OWNER", alert->owner},
        {"_DIAGNOSE", buffer_text(&steps)},
        {"_ACTION", alert->action},
    };
    LIST(const char *) entries = {0};
    for (const char *const *entry = pager->hooks->environment; *entry != NULL; entry++) {
        LIST_PUSH(entries, *entry);
    }
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        LIST_PUSH(entries, arena_printf(arena, "PARITYDRILL_ALERT%s=%s", values[i][0],
                                        values[i][1] != NULL ? values[i][1] : ""));
    }
    LIST_PUSH(entries, NULL);
    LIST_PUSH(pager->environments, arena_copy(arena, entries.items, entries.count, sizeof *entries.items));
    free(entries.items);
    buffer_free(&steps);
}

static void *call(void *context)
{
    struct pager *pager = context;
    struct arena arena = {0};
    const struct hooks hooks = {pager->hooks->pipeline, pager->environment, pager->hooks->settings,
                                .arena = &arena};
    pager->succeeded = hook_run(&hooks, pager->command, &pager->error) != NULL;
    arena_free(&arena);
    return NULL;
}

static void conclude(struct pager *pager)
{
    pager->is_running = false;
    if (!pager->succeeded && !pager->has_failed && pager->error.kind != ERROR_INTERRUPTED) {
        pager->has_failed = true;
        packet_add_notes(
            pager->hooks->writer, clock_wall_ms(),
            span_of(arena_printf(&pager->arena, "the on_alert command failed: %s", pager->error.message)));
    }
}

void pager_serve(struct pager *pager)
{
    if (pager->is_running && pthread_tryjoin_np(pager->thread, NULL) == 0) {
        conclude(pager);
    }
    if (!pager->is_running && pager->started < pager->environments.count) {
        pager->environment = pager->environments.items[pager->started++];
        pager->is_running = pthread_create(&pager->thread, NULL, call, pager) == 0;
        if (!pager->is_running) {
            (void)call(pager);
            conclude(pager);
        }
    }
}

void pager_free(struct pager *pager)
{
    if (pager == NULL) {
        return;
    }
    while (pager->is_running || (pager->started < pager->environments.count && clock_signal() == 0)) {
        if (pager->is_running) {
            (void)pthread_join(pager->thread, NULL);
            conclude(pager);
        } else {
            pager_serve(pager);
        }
    }
    free(pager->environments.items);
    arena_free(&pager->arena);
    free(pager);
}
