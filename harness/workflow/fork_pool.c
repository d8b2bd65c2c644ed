#include "workflow/fork_pool.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"

enum {
    POLL_MS = 10,
    PRINTED_BYTES_MAX = INT32_MAX,
    STREAM_DATA = 2, /* after standard output and standard error */
    STREAM_COUNT
};

struct task_process {
    struct process process;
    int streams[STREAM_COUNT];
    struct buffer printed[STREAM_COUNT];
};

struct fork_pool {
    struct tasks *tasks;
    struct task_process *workers; /* by task */
    struct task_result *results;  /* by task, in memory that the workers share */
    size_t started, finished, running;
    bool stopping;
    bool passed_signal_on;
};

static void run_task(struct fork_pool *pool, size_t index)
{
    struct task_result *result = &pool->results[index];
    int64_t began_ms = clock_steady_ms();
    pool->tasks->run(pool->tasks->context, index, result, &pool->workers[index].printed[STREAM_DATA]);
    result->elapsed_ms = clock_steady_ms() - began_ms;
    result->is_set = true;
}

static void give_up(struct fork_pool *pool, size_t index, const char *what, const char *why)
{
    struct task_result *result = &pool->results[index];
    *result = (struct task_result){true, RUN_ENVIRONMENT_ERROR};
    (void)snprintf(result->summary, sizeof result->summary, "%s %s", what, why);
    buffer_printf(&pool->workers[index].printed[1], "paritydrill: %s\n", result->summary);
}

static void collect_output(struct task_process *worker)
{
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        if (worker->streams[i] >= 0) {
            char path[40];
            struct error error;
            (void)snprintf(path, sizeof path, "/proc/self/fd/%d", worker->streams[i]);
            if (!file_read(&worker->printed[i], path, PRINTED_BYTES_MAX, &error)) {
                buffer_printf(&worker->printed[1], "paritydrill: a run's output is lost: %s\n",
                              error.message);
            }
            (void)close(worker->streams[i]);
        }
    }
}

static void start_worker(struct fork_pool *pool, size_t index)
{
    struct task_process *worker = &pool->workers[index];
    worker->streams[0] = memfd_create("stdout", MFD_CLOEXEC);
    worker->streams[1] = memfd_create("stderr", MFD_CLOEXEC);
    worker->streams[STREAM_DATA] = memfd_create("data", MFD_CLOEXEC);
    pid_t id =
        worker->streams[0] >= 0 && worker->streams[1] >= 0 && worker->streams[STREAM_DATA] >= 0 ? fork() : -1;
    if (id == 0) {
        (void)setpgid(0, 0);
        /* If we are killed, it still cleans up after its drill. */
        (void)prctl(PR_SET_PDEATHSIG, SIGTERM);
        (void)dup2(worker->streams[0], STDOUT_FILENO);
        (void)dup2(worker->streams[1], STDERR_FILENO);
        run_task(pool, index);
        const struct buffer *data = &worker->printed[STREAM_DATA];
        (void)!write(worker->streams[STREAM_DATA], data->data, data->length);
        _exit(0);
    }
    if (id < 0) {
        give_up(pool, index, "cannot start a process for a run:", strerror(errno));
        collect_output(worker);
        return;
    }
    (void)setpgid(id, id);
    worker->process.id = id;
    pool->running++;
}

static void reap(struct fork_pool *pool, size_t index)
{
    struct task_process *worker = &pool->workers[index];
    process_stop(&worker->process, 0);
    pool->running--;
    collect_output(worker);
    if (!pool->results[index].is_set) {
        struct arena arena = {0};
        give_up(pool, index, "the process of a run", process_describe_end(&worker->process, &arena));
        arena_free(&arena);
    }
}

static void finish_next(struct fork_pool *pool)
{
    size_t index = pool->finished++;
    struct buffer *printed = pool->workers[index].printed;
    struct workflow *workflow = pool->tasks->workflow;
    struct error error;
    if (!workflow->observer.forked_output(workflow->observer.context, buffer_span(&printed[0]),
                                          buffer_span(&printed[1]), &error)) {
        enum run_status status = workflow_problem(workflow, &error);
        pool->results[index].status = GREATER(pool->results[index].status, status);
    }
    pool->tasks->finish(pool->tasks->context, index, &pool->results[index],
                        buffer_span(&printed[STREAM_DATA]));
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        buffer_free(&printed[i]);
    }
}

static void poll_workers(struct fork_pool *pool)
{
    bool passes_on = clock_signal() != 0 && !pool->passed_signal_on;
    pool->passed_signal_on |= passes_on;
    for (size_t i = pool->finished; i < pool->started; i++) {
        struct process *process = &pool->workers[i].process;
        if (passes_on) {
            process_signal(process, clock_signal());
        }
        if (process->id != 0 && !process_is_running(process)) {
            reap(pool, i);
        }
        pool->stopping |=
            pool->tasks->stops_at_failure && process->id == 0 && pool->results[i].status == RUN_FAILED;
    }
    while (pool->finished < pool->started && pool->workers[pool->finished].process.id == 0) {
        finish_next(pool);
    }
}

static void wait_until_running(struct fork_pool *pool, size_t most)
{
    const struct observer *observer = &pool->tasks->workflow->observer;
    for (poll_workers(pool); pool->running > most; poll_workers(pool)) {
        char remark[40];
        (void)snprintf(remark, sizeof remark, "%zu running", pool->running);
        observer->progress(observer->context,
                           &(struct progress_reading){"paritydrill", "drilling", "done",
                                                      (int64_t)(pool->started - pool->running),
                                                      (int64_t)pool->tasks->count, remark});
        clock_sleep(POLL_MS);
    }
    workflow_set_activity(pool->tasks->workflow, NULL);
}

void fork_pool_run(struct tasks *tasks)
{
    size_t size = tasks->count * sizeof(struct task_result);
    struct fork_pool pool = {tasks, memory_new(tasks->count, sizeof *pool.workers),
                             mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    if (pool.results == MAP_FAILED) {
        memory_exhausted();
    }
    for (size_t i = 0; i < tasks->count; i++) {
        poll_workers(&pool);
        bool alone =
            tasks->most_at_once == 1 || (tasks->runs_alone != NULL && tasks->runs_alone(tasks->context, i));
        wait_until_running(&pool, alone ? 0 : tasks->most_at_once - 1);
        if (pool.stopping || clock_signal() != 0 ||
            (tasks->prepare != NULL && !tasks->prepare(tasks->context, i))) {
            break;
        }
        (alone ? run_task : start_worker)(&pool, i);
        pool.started++;
    }
    wait_until_running(&pool, 0);
    (void)munmap(pool.results, size);
    free(pool.workers);
}
