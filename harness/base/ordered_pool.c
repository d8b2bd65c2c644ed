#include "base/ordered_pool.h"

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

struct pool_worker {
    struct ordered_pool *thread_pool;
    size_t number;
    pthread_t thread;
};

struct ordered_pool {
    struct ordered_pool_plan plan;
    struct slot *slots;
    size_t slot_count;
    struct pool_worker *workers;
    size_t started; /* besides the caller */
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_result;
    size_t passed, taken, finished; /* counts of items: passed >= taken >= finished */
    bool closing;
};

struct ordered_pool *ordered_pool_new(const struct ordered_pool_plan *plan)
{
    struct ordered_pool *thread_pool = memory_new(1, sizeof *thread_pool);
    thread_pool->plan = *plan;
    thread_pool->slot_count = plan->threads > 1 ? plan->threads * SLOTS_A_THREAD : 1;
    thread_pool->slots = memory_new(thread_pool->slot_count, sizeof *thread_pool->slots);
    thread_pool->workers = memory_new(plan->threads, sizeof *thread_pool->workers);
    for (size_t i = 0; i < thread_pool->slot_count; i++) {
        thread_pool->slots[i].item = memory_new(1, plan->item_size);
    }
    (void)pthread_mutex_init(&thread_pool->lock, NULL);
    (void)pthread_cond_init(&thread_pool->has_work, NULL);
    (void)pthread_cond_init(&thread_pool->has_result, NULL);
    return thread_pool;
}

void ordered_pool_free(struct ordered_pool *thread_pool)
{
    if (thread_pool == NULL) {
        return;
    }
    (void)pthread_mutex_lock(&thread_pool->lock);
    thread_pool->closing = true;
    (void)pthread_cond_broadcast(&thread_pool->has_work);
    (void)pthread_mutex_unlock(&thread_pool->lock);
    for (size_t i = 0; i < thread_pool->started; i++) {
        (void)pthread_join(thread_pool->workers[i].thread, NULL);
    }
    for (size_t i = 0; i < thread_pool->slot_count; i++) {
        thread_pool->plan.release(thread_pool->slots[i].item);
        free(thread_pool->slots[i].item);
    }
    (void)pthread_cond_destroy(&thread_pool->has_result);
    (void)pthread_cond_destroy(&thread_pool->has_work);
    (void)pthread_mutex_destroy(&thread_pool->lock);
    free(thread_pool->workers);
    free(thread_pool->slots);
    free(thread_pool);
}

void *ordered_pool_item(struct ordered_pool *thread_pool)
{
    return thread_pool->slots[thread_pool->passed % thread_pool->slot_count].item;
}

/* Called with the lock, which it lets go of meanwhile. */
static void work_on_next(struct ordered_pool *thread_pool, size_t worker)
{
    struct slot *slot = &thread_pool->slots[thread_pool->taken++ % thread_pool->slot_count];
    (void)pthread_mutex_unlock(&thread_pool->lock);
    slot->ok = thread_pool->plan.work(thread_pool->plan.context, worker, slot->item, &slot->error);
    (void)pthread_mutex_lock(&thread_pool->lock);
    slot->done = true;
    (void)pthread_cond_signal(&thread_pool->has_result);
}

static void *serve(void *argument)
{
    const struct pool_worker *worker = argument;
    struct ordered_pool *thread_pool = worker->thread_pool;
    (void)pthread_mutex_lock(&thread_pool->lock);
    while (!thread_pool->closing) {
        if (thread_pool->taken < thread_pool->passed) {
            work_on_next(thread_pool, worker->number);
        } else {
            (void)pthread_cond_wait(&thread_pool->has_work, &thread_pool->lock);
        }
    }
    (void)pthread_mutex_unlock(&thread_pool->lock);
    return NULL;
}

/* Signals are left to the caller's thread, whose waits they must interrupt. If the system refuses a thread,
 * the others do its share. */
static void start_worker(struct ordered_pool *thread_pool)
{
    sigset_t all;
    sigset_t before;
    struct pool_worker *worker = &thread_pool->workers[thread_pool->started];
    *worker = (struct pool_worker){thread_pool, thread_pool->started + 1};
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    thread_pool->started += pthread_create(&worker->thread, NULL, serve, worker) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Called with the lock. The caller may then free what the items point to. */
static void stop_work(struct ordered_pool *thread_pool)
{
    thread_pool->passed = thread_pool->taken;
    for (size_t i = thread_pool->finished; i < thread_pool->taken; i++) {
        while (!thread_pool->slots[i % thread_pool->slot_count].done) {
            (void)pthread_cond_wait(&thread_pool->has_result, &thread_pool->lock);
        }
    }
}

/* Finishes what is ready, and goes on until no more than `most` items are out. */
static bool catch_up(struct ordered_pool *thread_pool, size_t most, struct error *error)
{
    bool ok = true;
    (void)pthread_mutex_lock(&thread_pool->lock);
    while (ok && thread_pool->finished < thread_pool->passed) {
        struct slot *oldest = &thread_pool->slots[thread_pool->finished % thread_pool->slot_count];
        if (oldest->done) {
            (void)pthread_mutex_unlock(&thread_pool->lock);
            if (!oldest->ok) {
                *error = oldest->error;
            }
            ok = oldest->ok && thread_pool->plan.finish(thread_pool->plan.context, oldest->item, error);
            (void)pthread_mutex_lock(&thread_pool->lock);
            oldest->done = false;
            thread_pool->finished++;
        } else if (thread_pool->passed - thread_pool->finished <= most) {
            break;
        } else if (thread_pool->taken < thread_pool->passed) {
            work_on_next(thread_pool, 0);
        } else {
            (void)pthread_cond_wait(&thread_pool->has_result, &thread_pool->lock);
        }
    }
    if (!ok) {
        stop_work(thread_pool);
    }
    (void)pthread_mutex_unlock(&thread_pool->lock);
    return ok;
}

bool ordered_pool_pass(struct ordered_pool *thread_pool, struct error *error)
{
    (void)pthread_mutex_lock(&thread_pool->lock);
    bool queued = thread_pool->passed++ > thread_pool->taken;
    (void)pthread_cond_signal(&thread_pool->has_work);
    (void)pthread_mutex_unlock(&thread_pool->lock);
    if (queued && thread_pool->started + 1 < thread_pool->plan.threads) {
        start_worker(thread_pool);
    }
    return catch_up(thread_pool, thread_pool->slot_count - 1, error);
}

bool ordered_pool_drain(struct ordered_pool *thread_pool, struct error *error)
{
    return catch_up(thread_pool, 0, error);
}
