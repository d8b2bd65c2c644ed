#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/supervisor.h"

enum {
    OUTPUT_BYTES_MAX = 1 << 30,
    KEPT_DESCRIPTOR = 3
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

/* Moves this one to KEPT_DESCRIPTOR. librdkafka's sockets and pipes are not close-on-exec. */
static void close_all_but(int kept)
{
    (void)dup3(kept, KEPT_DESCRIPTOR, O_CLOEXEC);
    if (syscall(SYS_close_range, KEPT_DESCRIPTOR + 1, ~0U, 0) != 0) {
        for (int descriptor = KEPT_DESCRIPTOR + 1; descriptor < 4096; descriptor++) {
            (void)close(descriptor);
        }
    }
}

/* Returns only in the job. Signals to our group, or to every process of our name, must miss the supervisor.
 */
static void fork_under_supervisor(int socket, int report)
{
    (void)setpgid(0, 0);
    (void)prctl(PR_SET_NAME, "job-supervisor");
    (void)signal(SIGCHLD, SIG_DFL);
    pid_t job = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 ? fork() : -1;
    if (job < 0) {
        int reason = errno;
        _exit(write(report, &reason, sizeof reason) < 0 ? 126 : 127);
    }
    if (job > 0) {
        close_all_but(socket);
        for (int descriptor = 0; descriptor < KEPT_DESCRIPTOR; descriptor++) {
            (void)close(descriptor);
        }
        supervisor_run(job, KEPT_DESCRIPTOR);
    }
}

/* Runs between fork and exec, beside dead copies of librdkafka's threads: it may take no lock. */
static _Noreturn void become(const struct process_launch *launch, const char **environment,
                             const int streams[3], int report)
{
    if (launch->outlives_us) {
        (void)setsid();
    } else {
        (void)setpgid(0, 0);
        (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
        /* With no supervisor, its descendants can still be found for as long as it runs. */
        (void)prctl(PR_SET_CHILD_SUBREAPER, !launch->is_supervised);
    }
    sigset_t none;
    (void)sigemptyset(&none);
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    (void)dup2(streams[0] >= 0 ? streams[0] : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    (void)dup2(streams[1], STDOUT_FILENO);
    (void)dup2(streams[2], STDERR_FILENO);
    close_all_but(report);
    if (launch->folder == NULL || chdir(launch->folder) == 0) {
        (void)execvpe(launch->arguments[0], (char *const *)launch->arguments, (char *const *)environment);
    }
    int reason = errno;
    _exit(write(KEPT_DESCRIPTOR, &reason, sizeof reason) < 0 ? 126 : 127);
}

/* False at the end of the input. */
static bool read_number(int descriptor, int *number)
{
    ssize_t got = 0;
    while ((got = read(descriptor, number, sizeof *number)) < 0 && errno == EINTR) {
    }
    return got == sizeof *number;
}

/* The streams are its standard input (-1 for none), output and error. */
static bool spawn(struct process *process, const struct process_launch *launch, const int streams[3],
                  struct error *error)
{
    int report[2];
    int sockets[2] = {-1, -1};
    if (streams[1] < 0 || streams[2] < 0 || pipe2(report, O_CLOEXEC) != 0) {
        return error_environment(error, "cannot start %s: %s", launch->arguments[0], strerror(errno));
    }
    const char **environment = merge_environment(launch->environment);
    sigset_t all;
    sigset_t before;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t id = !launch->is_supervised || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0
                   ? fork()
                   : -1;
    if (id == 0) {
        if (launch->is_supervised) {
            fork_under_supervisor(sockets[1], report[1]);
        }
        become(launch, environment, streams, report[1]);
    }
    int reason = id < 0 ? errno : 0;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(environment);
    (void)close(report[1]);
    /* The pipe closes at exec, by which time the child leads its group. */
    (void)read_number(report[0], &reason);
    (void)close(report[0]);
    *process = (struct process){.id = GREATER(id, 0)};
    if (sockets[0] >= 0) {
        (void)close(sockets[1]);
        *process = (struct process){process->id, .supervisor = process->id, .socket = sockets[0]};
        if (id < 0) {
            (void)close(sockets[0]);
        } else {
            (void)read_number(process->socket, &process->id);
        }
    }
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
    bool ok = spawn(process, launch, (const int[]){-1, log, log}, error);
    if (log >= 0) {
        (void)close(log);
    }
    return ok;
}

bool process_start_connected(struct process *process, int *socket, const struct process_launch *launch,
                             struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return error_environment(error, "cannot start %s: %s", launch->arguments[0], strerror(errno));
    }
    int log = open(launch->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    bool ok = spawn(process, launch, (const int[]){ends[1], ends[1], log}, error);
    if (log >= 0) {
        (void)close(log);
    }
    (void)close(ends[1]);
    *socket = ends[0];
    if (!ok) {
        (void)close(ends[0]);
    }
    return ok;
}

bool process_is_running(struct process *process)
{
    if (process->id == 0 || process->ended) {
        return false;
    }
    if (process->supervisor != 0) {
        process->ended = poll(&(struct pollfd){process->socket, POLLIN}, 1, 0) > 0;
        if (process->ended && !read_number(process->socket, &process->status)) {
            process->status = SIGKILL; /* by the death of its supervisor */
        }
        return !process->ended;
    }
    /* The zombie stays until process_stop, so that its group's ID cannot pass to a stranger. */
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)process->id, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0) {
        process->ended = true;
        process->status = info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
    }
    return !process->ended;
}

bool process_succeeded(const struct process *process)
{
    return process->ended && process->status == 0;
}

void process_signal(const struct process *process, int signal_number)
{
    if (process->supervisor != 0) {
        (void)process_tree_signal(process->supervisor, 0, signal_number);
    } else if (process->id > 0) {
        (void)kill(-process->id, signal_number);
    }
}

bool process_has_survivors(const struct process *process)
{
    siginfo_t info = {0};
    return process->supervisor != 0 &&
           waitid(P_PID, (id_t)process->supervisor, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid == 0;
}

struct tree_count process_count(const struct process *process, bool only_its_group)
{
    return process_tree_signal(process->supervisor, only_its_group ? process->id : 0, 0);
}

void process_stop_group(struct process *process, int64_t grace_ms)
{
    if (process->id == 0) {
        return;
    }
    if (grace_ms > 0) {
        process_tree_terminate(process->supervisor, process->id);
    }
    for (int64_t deadline_ms = clock_steady_ms() + grace_ms;
         process_is_running(process) && clock_steady_ms() < deadline_ms;) {
        clock_sleep(2);
    }
    process_tree_kill(process->supervisor, process->id);
}

bool process_freeze(const struct process *process)
{
    struct tree_count count = process_tree_signal(process->supervisor, 0, SIGSTOP);
    return count.living > 0 && count.running == 0;
}

bool process_stop(struct process *process, int64_t grace_ms)
{
    if (process->id == 0) {
        return true;
    }
    if (grace_ms > 0 && process->supervisor != 0) {
        process_tree_terminate(process->supervisor, 0);
    } else if (grace_ms > 0) {
        process_signal(process, SIGTERM);
        process_signal(process, SIGCONT);
    }
    for (int64_t deadline_ms = clock_steady_ms() + grace_ms;
         (process_is_running(process) || process_has_survivors(process)) &&
         clock_steady_ms() < deadline_ms;) {
        clock_sleep(2);
    }
    int status = 0;
    if (process->supervisor != 0) {
        (void)shutdown(process->socket, SHUT_WR);
    } else {
        process_signal(process, SIGKILL);
    }
    while (waitpid(process->supervisor != 0 ? process->supervisor : process->id, &status, 0) < 0 &&
           errno == EINTR) {
    }
    bool all_ended = process->supervisor == 0 || status == 0;
    if (process->supervisor != 0) {
        (void)process_is_running(process);
        (void)close(process->socket);
        status = process->status;
    }
    *process = (struct process){.ended = true, .status = status};
    return all_ended;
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
    bool ok = (launch->cleans_up || clock_check(error)) &&
              spawn(&process, launch, (const int[]){-1, streams[0], streams[1]}, error);
    for (int64_t deadline_ms = clock_steady_ms() + timeout_ms; ok && process_is_running(&process);) {
        if (clock_steady_ms() > deadline_ms) {
            ok = error_environment(error, "it did not finish in %d s", (int)(timeout_ms / 1000));
        } else if (lseek(streams[0], 0, SEEK_CUR) + lseek(streams[1], 0, SEEK_CUR) > OUTPUT_BYTES_MAX) {
            ok = error_environment(error, "it printed more than the limit of 1 GiB");
        } else {
            ok = launch->cleans_up || clock_check(error);
        }
        clock_sleep(2);
    }
    if (process.supervisor == 0 && process_is_running(&process)) {
        process_tree_kill(process.id, 0);
    }
    if (ok && launch->leftovers != NULL) {
        *launch->leftovers = process;
    } else {
        process_stop(&process, 0);
    }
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
