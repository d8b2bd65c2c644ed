#include "drill/feed_thread.h"

#include <assert.h>
#include <pthread.h>

enum {
    BLOCKS = 4,
    BLOCK_BYTES = 256 << 10,
    ROW_STEP = FAULTS_MAX /* a row that begins with a lower number holds that fault's facts */
};

struct feed_thread {
    struct feed feed;
    struct step_sink sink;
    struct fault_fact taken_faults[FAULTS_MAX]; /* the caller's alone */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct buffer blocks[BLOCKS];
    size_t filled, emptied;
    bool has_ended, must_stop;

    /* The thread's alone, until it has ended. */
    struct fault_fact written_faults[FAULTS_MAX];
    struct buffer open;
    bool ok;
    struct error error;
};

static void write_faults(struct feed_thread *thread)
{
    for (size_t i = 0; i < thread->feed.fault_count; i++) {
        struct fault_fact fault = thread->feed.fault(thread->feed.context, i);
        if (memcmp(&fault, &thread->written_faults[i], sizeof fault) != 0) {
            thread->written_faults[i] = fault;
            pack_unsigned(&thread->open, i);
            pack_span(&thread->open, (struct span){(const char *)&fault, sizeof fault});
        }
    }
}

/* False if the caller wants no more. */
static bool pass_block(struct feed_thread *thread, bool is_last)
{
    (void)pthread_mutex_lock(&thread->lock);
    while (!thread->must_stop && thread->filled - thread->emptied == BLOCKS) {
        (void)pthread_cond_wait(&thread->changed, &thread->lock);
    }
    bool goes_on = !thread->must_stop;
    if (goes_on) {
        struct buffer *block = &thread->blocks[thread->filled++ % BLOCKS];
        struct buffer spare = {block->data, 0, block->capacity};
        *block = thread->open;
        thread->open = spare;
        thread->has_ended = is_last;
    }
    (void)pthread_mutex_unlock(&thread->lock);
    (void)pthread_cond_signal(&thread->changed);
    return goes_on;
}

static bool write_step(void *context, const struct step *step, struct error *error)
{
    struct feed_thread *thread = context;
    struct buffer *out = &thread->open;
    write_faults(thread);
    pack_unsigned(out, ROW_STEP);
    pack_span(out, (struct span){(const char *)step, sizeof *step});
    pack_span(out, step->record.key);
    pack_span(out, step->record.headers);
    pack_span(out, step->record.value);
    pack_span(out, (struct span){step->text, step->text != NULL ? strlen(step->text) + 1 : 0});
    return out->length < BLOCK_BYTES || pass_block(thread, false) ||
           error_set(error, "no more steps are wanted");
}

static void *run_ahead(void *context)
{
    struct feed_thread *thread = context;
    thread->ok = thread->feed.run(thread->feed.context, thread->sink, &thread->error);
    write_faults(thread);
    (void)pass_block(thread, true);
    return NULL;
}

static bool give_block(struct feed_thread *thread, const struct buffer *block, struct step_sink sink,
                       struct error *error)
{
    for (struct unpacker in = unpacker_of(buffer_span(block)); unpacker_more(&in);) {
        uint64_t row = unpack_unsigned(&in);
        const char *fixed = unpack_span(&in).data;
        assert(fixed != NULL);
        if (row < ROW_STEP) {
            memcpy(&thread->taken_faults[row], fixed, sizeof(struct fault_fact));
            continue;
        }
        struct step step;
        memcpy(&step, fixed, sizeof step);
        step.record.key = unpack_span(&in);
        step.record.headers = unpack_span(&in);
        step.record.value = unpack_span(&in);
        step.text = unpack_span(&in).data;
        if (!sink.take(sink.context, &step, error)) {
            return false;
        }
    }
    return true;
}

static bool give_blocks(struct feed_thread *thread, struct step_sink sink, struct error *error)
{
    (void)pthread_mutex_lock(&thread->lock);
    while (!thread->must_stop && !(thread->has_ended && thread->emptied == thread->filled)) {
        if (thread->emptied == thread->filled) {
            (void)pthread_cond_wait(&thread->changed, &thread->lock);
            continue;
        }
        (void)pthread_mutex_unlock(&thread->lock);
        bool ok = give_block(thread, &thread->blocks[thread->emptied % BLOCKS], sink, error);
        (void)pthread_mutex_lock(&thread->lock);
        thread->emptied++;
        thread->must_stop = !ok;
        (void)pthread_cond_signal(&thread->changed);
    }
    (void)pthread_mutex_unlock(&thread->lock);
    return !thread->must_stop;
}

static bool run(void *context, struct step_sink sink, struct error *error)
{
    struct feed_thread *thread = context;
    thread->sink = (struct step_sink){write_step, thread};
    memcpy(thread->sink.partition_counts, sink.partition_counts, sizeof sink.partition_counts);
    pthread_t handle;
    int code = pthread_create(&handle, NULL, run_ahead, thread);
    if (code != 0) {
        return error_environment(error, "cannot start a thread: %s; use --threads 1", strerror(code));
    }
    bool ok = give_blocks(thread, sink, error);
    (void)pthread_join(handle, NULL);
    if (ok && !thread->ok) {
        *error = thread->error;
    }
    return ok && thread->ok;
}

static struct fault_fact read_fault(void *context, size_t index)
{
    return ((const struct feed_thread *)context)->taken_faults[index];
}

struct feed_thread *feed_thread_new(const struct feed *feed)
{
    assert(feed->fault_count <= FAULTS_MAX);
    struct feed_thread *thread = memory_new(1, sizeof *thread);
    thread->feed = *feed;
    for (size_t i = 0; i < feed->fault_count; i++) {
        thread->taken_faults[i] = feed->fault(feed->context, i);
    }
    (void)pthread_mutex_init(&thread->lock, NULL);
    (void)pthread_cond_init(&thread->changed, NULL);
    return thread;
}

void feed_thread_free(struct feed_thread *thread)
{
    if (thread == NULL) {
        return;
    }
    for (size_t i = 0; i < BLOCKS; i++) {
        buffer_free(&thread->blocks[i]);
    }
    buffer_free(&thread->open);
    (void)pthread_cond_destroy(&thread->changed);
    (void)pthread_mutex_destroy(&thread->lock);
    free(thread);
}

struct feed feed_thread_feed(struct feed_thread *thread)
{
    struct feed feed = thread->feed;
    feed.context = thread;
    feed.run = run;
    feed.fault = read_fault;
    return feed;
}
