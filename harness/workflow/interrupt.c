#include "workflow/interrupt.h"

#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#include "base/clock.h"
#include "base/file.h"
#include "kafka/cluster.h"

enum {
    PAUSE_NS = 20000000,
    GRACE_MS = 200
};

struct interrupt_watch {
    const struct workflow *workflow;
    const char *folder;
    sem_t ended;
    pthread_t thread;
    bool has_thread;
};

static bool await_end(struct interrupt_watch *watch)
{
    struct timespec until = {0};
    (void)clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + PAUSE_NS) / 1000000000;
    until.tv_nsec = (until.tv_nsec + PAUSE_NS) % 1000000000;
    return sem_timedwait(&watch->ended, &until) == 0;
}

static void *keep_watch(void *context)
{
    struct interrupt_watch *watch = context;
    struct error error;
    for (int64_t quiet_ms = clock_steady_ms(); !await_end(watch);) {
        if (clock_check(&error)) {
            quiet_ms = clock_steady_ms();
        } else if (clock_steady_ms() - quiet_ms >= GRACE_MS) {
            cluster_free(watch->workflow->temporary_cluster);
            file_remove_tree(watch->folder);
            watch->workflow->observer.stop_now(&error);
        }
    }
    return NULL;
}

struct interrupt_watch *interrupt_watch_begin(const struct workflow *workflow, const char *folder)
{
    struct interrupt_watch *watch = memory_new(1, sizeof *watch);
    watch->workflow = workflow;
    watch->folder = folder;
    (void)sem_init(&watch->ended, 0, 0);
    watch->has_thread = pthread_create(&watch->thread, NULL, keep_watch, watch) == 0;
    return watch;
}

void interrupt_watch_end(struct interrupt_watch *watch)
{
    if (watch == NULL) {
        return;
    }
    if (watch->has_thread) {
        (void)sem_post(&watch->ended);
        (void)pthread_join(watch->thread, NULL);
    }
    (void)sem_destroy(&watch->ended);
    free(watch);
}
