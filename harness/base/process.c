#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    OUTPUT_BYTES_MAX = 1 << 30
};

/* The added entries, then those of ours that they do not replace. */
static const char **merge_environment(const char *const *added)
{
    LIST(const char *) merged = {0};
    for (; added != NULL && *added != NULL; added++) {
        LIST_PUSH(merged, *added);
    }
    size_t added_count = merged.count;
    for (char **entry = environ; *entry != NULL; entry++) {
        bool replaced = false;
        for (size_t i = 0; i < added_count; i++) {
            replaced |= strncmp(merged.items[i], *entry, strcspn(*entry, "=") + 1) == 0;
        }
        if (!replaced) {
            LIST_PUSH(merged, *entry);
        }
    }
    LIST_PUSH(merged, NULL);
    return merged.items;
}

/* Runs between fork and exec, beside dead copies of librdkafka's threads: it may take no lock. */
static _Noreturn void become(const struct process_launch *launch, const char **environment, int output,
                             int errors, int report)
{
    enum {
        REPORT_DESCRIPTOR = 3
    };
    if (launch->outlives_us) {
        (void)setsid();
    } else {
        (void)setpgid(0, 0);
        (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
    (void)dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    (void)dup2(output, STDOUT_FILENO);
    (void)dup2(errors, STDERR_FILENO);
    (void)dup3(report, REPORT_DESCRIPTOR, O_CLOEXEC);
    /* librdkafka's sockets and pipes are not close-on-exec. */
    if (syscall(SYS_close_range, REPORT_DESCRIPTOR + 1, ~0U, 0) != 0) {
        for (int descriptor = REPORT_DESCRIPTOR + 1; descriptor < 4096; descriptor++) {
            (void)close(descriptor);
        }
    }
    if (launch->folder == NULL || chdir(launch->folder) == 0) {
        (void)execvpe(launch->arguments[0], (char *const *)launch->arguments, (char *const *)environment);
    }
    int reason = errno;
    _exit(write(REPORT_DESCRIPTOR, &reason, sizeof reason) < 0 ? 126 : 127);
}

static bool spawn(struct process *process, const struct process_launch *launch, int output, int errors,
                  struct error *error)
{
    int report[2];
    if (output < 0 || errors < 0 || pipe2(report, O_CLOEXEC) != 0) {
        return error_environment(error, "cannot start %s: %s", launch->arguments[0], strerror(errno));
    }
    const char **environment = merge_environment(launch->environment);
    pid_t id = fork();
    if (id == 0) {
        become(launch, environment, output, errors, report[1]);
    }
    int reason = id < 0 ? errno : 0;
    free(environment);
    (void)close(report[1]);
    /* The pipe closes at exec, by which time the child leads its group. */
    while (id > 0 && read(report[0], &reason, sizeof reason) < 0 && errno == EINTR) {
    }
    (void)close(report[0]);
    *process = (struct process){.id = GREATER(id, 0)};
    if (reason != 0) {
        process_stop(process, 0);
        return error_environment(error, "cannot start %s in %s: %s", launch->arguments[0],
                                 launch->folder != NULL ? launch->folder : ".", strerror(reason));
    }
    return true;
}

bool process_start(struct process *process, const struct process_launch *launch, struct error *error)
{
    int log = open(launch->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    bool ok = spawn(process, launch, log, log, error);
    if (log >= 0) {
        (void)close(log);
    }
    return ok;
}

bool process_is_running(struct process *process)
{
    if (process->id == 0 || process->ended) {
        return false;
    }
    /* The zombie stays until process_stop, so that its group's ID cannot pass to a stranger. */
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)process->id, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0) {
        process->ended = true;
        process->status = info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
    }
    return !process->ended;
}

bool process_is_stopped(const struct process *process)
{
    siginfo_t info = {0};
    return process->id != 0 && waitid(P_PID, (id_t)process->id, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid != 0;
}

bool process_succeeded(const struct process *process)
{
    return process->ended && process->status == 0;
}

void process_signal(const struct process *process, int signal_number)
{
    if (process->id > 0) {
        (void)kill(-process->id, signal_number);
    }
}

void process_stop(struct process *process, int64_t grace_ms)
{
    if (process->id == 0) {
        return;
    }
    if (grace_ms > 0) {
        process_signal(process, SIGTERM);
        process_signal(process, SIGCONT);
    }
    for (int64_t deadline_ms = clock_steady_ms() + grace_ms;
         process_is_running(process) && clock_steady_ms() < deadline_ms;) {
        clock_sleep(2);
    }
    process_signal(process, SIGKILL);
    while (waitpid(process->id, &process->status, 0) < 0 && errno == EINTR) {
    }
    process->id = 0;
    process->ended = true;
}

const char *process_describe_end(const struct process *process, struct arena *arena)
{
    if (WIFSIGNALED(process->status)) {
        return arena_printf(arena, "was killed by signal %d (%s)", WTERMSIG(process->status),
                            strsignal(WTERMSIG(process->status)));
    }
    return arena_printf(arena, "exited with status %d", WEXITSTATUS(process->status));
}

static void collect(int descriptor, struct buffer *out)
{
    if (descriptor < 0) {
        return;
    }
    size_t size = (size_t)GREATER(lseek(descriptor, 0, SEEK_END), 0);
    ssize_t got = pread(descriptor, buffer_reserve(out, size), size, 0);
    out->length += (size_t)GREATER(got, 0);
    (void)close(descriptor);
}

bool process_run(const struct process_launch *launch, int64_t timeout_ms, struct buffer *output,
                 struct error *error)
{
    int streams[] = {memfd_create("stdout", MFD_CLOEXEC), memfd_create("stderr", MFD_CLOEXEC)};
    struct process process = {0};
    bool ok = spawn(&process, launch, streams[0], streams[1], error);
    /* A command that starts after a signal is part of the clean-up, and may finish. */
    bool cleaning_up = launch->cleans_up || clock_signal() != 0;
    for (int64_t deadline_ms = clock_steady_ms() + timeout_ms; ok && process_is_running(&process);) {
        if (clock_steady_ms() > deadline_ms) {
            ok = error_environment(error, "it did not finish in %d s", (int)(timeout_ms / 1000));
        } else if (lseek(streams[0], 0, SEEK_CUR) + lseek(streams[1], 0, SEEK_CUR) > OUTPUT_BYTES_MAX) {
            ok = error_environment(error, "it printed more than the limit of 1 GiB");
        } else {
            ok = cleaning_up || clock_check(error);
        }
        clock_sleep(2);
    }
    process_stop(&process, 0);
    if (ok && launch->exit_status != NULL && WIFEXITED(process.status)) {
        *launch->exit_status = WEXITSTATUS(process.status);
    }
    struct buffer errors = {0};
    collect(streams[0], output);
    collect(streams[1], &errors);
    if (ok && !process_succeeded(&process)) {
        struct arena arena = {0};
        struct span tail = process_log_tail(buffer_span(errors.length > 0 ? &errors : output), 8);
        ok = error_environment(error, "it %s%s%.*s", process_describe_end(&process, &arena),
                               tail.length > 0 ? ": " : "", SPAN_ARGS(tail));
        arena_free(&arena);
    }
    buffer_free(&errors);
    return ok;
}

struct span process_log_tail(struct span log, size_t lines)
{
    enum {
        TAIL_BYTES_MAX = 3000
    };
    log = span_trim(log);
    size_t start = log.length;
    while (start > 0 && log.length - start < TAIL_BYTES_MAX && (log.data[start - 1] != '\n' || --lines > 0)) {
        start--;
    }
    return span_after(log, start);
}
