#include "base/relay.h"

#include <pthread.h>
#include <signal.h>

#include "base/memory.h"

enum {
    SLOTS_A_THREAD = 3
};

struct slot {
    void *item;
    bool done;
    bool ok;
    struct error error;
};

struct worker {
    struct relay *relay;
    size_t number;
    pthread_t thread;
};

struct relay {
    struct relay_plan plan;
    struct slot *slots;
    size_t slot_count;
    struct worker *workers;
    size_t started; /* besides the caller */
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_result;
    size_t passed, taken, finished; /* counts of items: passed >= taken >= finished */
    bool closing;
};

struct relay *relay_new(const struct relay_plan *plan)
{
    struct relay *relay = memory_new(1, sizeof *relay);
    relay->plan = *plan;
    relay->slot_count = plan->threads > 1 ? plan->threads * SLOTS_A_THREAD : 1;
    relay->slots = memory_new(relay->slot_count, sizeof *relay->slots);
    relay->workers = memory_new(plan->threads, sizeof *relay->workers);
    for (size_t i = 0; i < relay->slot_count; i++) {
        relay->slots[i].item = memory_new(1, plan->item_size);
    }
    (void)pthread_mutex_init(&relay->lock, NULL);
    (void)pthread_cond_init(&relay->has_work, NULL);
    (void)pthread_cond_init(&relay->has_result, NULL);
    return relay;
}

void relay_free(struct relay *relay)
{
    if (relay == NULL) {
        return;
    }
    (void)pthread_mutex_lock(&relay->lock);
    relay->closing = true;
    (void)pthread_cond_broadcast(&relay->has_work);
    (void)pthread_mutex_unlock(&relay->lock);
    for (size_t i = 0; i < relay->started; i++) {
        (void)pthread_join(relay->workers[i].thread, NULL);
    }
    for (size_t i = 0; i < relay->slot_count; i++) {
        relay->plan.release(relay->slots[i].item);
        free(relay->slots[i].item);
    }
    (void)pthread_cond_destroy(&relay->has_result);
    (void)pthread_cond_destroy(&relay->has_work);
    (void)pthread_mutex_destroy(&relay->lock);
    free(relay->workers);
    free(relay->slots);
    free(relay);
}

void *relay_item(struct relay *relay)
{
    return relay->slots[relay->passed % relay->slot_count].item;
}

/* Called with the lock, which it lets go of meanwhile. */
static void work_on_next(struct relay *relay, size_t worker)
{
    struct slot *slot = &relay->slots[relay->taken++ % relay->slot_count];
    (void)pthread_mutex_unlock(&relay->lock);
    slot->ok = relay->plan.work(relay->plan.context, worker, slot->item, &slot->error);
    (void)pthread_mutex_lock(&relay->lock);
    slot->done = true;
    (void)pthread_cond_signal(&relay->has_result);
}

static void *serve(void *argument)
{
    const struct worker *worker = argument;
    struct relay *relay = worker->relay;
    (void)pthread_mutex_lock(&relay->lock);
    while (!relay->closing) {
        if (relay->taken < relay->passed) {
            work_on_next(relay, worker->number);
        } else {
            (void)pthread_cond_wait(&relay->has_work, &relay->lock);
        }
    }
    (void)pthread_mutex_unlock(&relay->lock);
    return NULL;
}

/* Signals are left to the caller's thread, whose waits they must interrupt. If the system refuses a thread,
 * the others do its share. */
static void start_worker(struct relay *relay)
{
    sigset_t all;
    sigset_t before;
    struct worker *worker = &relay->workers[relay->started];
    *worker = (struct worker){relay, relay->started + 1};
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    relay->started += pthread_create(&worker->thread, NULL, serve, worker) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Finishes what is ready, and goes on until no more than `most` items are out. */
static bool catch_up(struct relay *relay, size_t most, struct error *error)
{
    bool ok = true;
    (void)pthread_mutex_lock(&relay->lock);
    while (ok && relay->finished < relay->passed) {
        struct slot *oldest = &relay->slots[relay->finished % relay->slot_count];
        if (oldest->done) {
            (void)pthread_mutex_unlock(&relay->lock);
            if (!oldest->ok) {
                *error = oldest->error;
            }
            ok = oldest->ok && relay->plan.finish(relay->plan.context, oldest->item, error);
            (void)pthread_mutex_lock(&relay->lock);
            oldest->done = false;
            relay->finished++;
        } else if (relay->passed - relay->finished <= most) {
            break;
        } else if (relay->taken < relay->passed) {
            work_on_next(relay, 0);
        } else {
            (void)pthread_cond_wait(&relay->has_result, &relay->lock);
        }
    }
    (void)pthread_mutex_unlock(&relay->lock);
    return ok;
}

bool relay_pass(struct relay *relay, struct error *error)
{
    (void)pthread_mutex_lock(&relay->lock);
    bool queued = relay->passed++ > relay->taken;
    (void)pthread_cond_signal(&relay->has_work);
    (void)pthread_mutex_unlock(&relay->lock);
    if (queued && relay->started + 1 < relay->plan.threads) {
        start_worker(relay);
    }
    return catch_up(relay, relay->slot_count - 1, error);
}

bool relay_drain(struct relay *relay, struct error *error)
{
    return catch_up(relay, 0, error);
}
