/* Child processes. Each leads its own process group, so that ending it ends all that it started. */
#ifndef BASE_PROCESS_H
#define BASE_PROCESS_H

#include <sys/types.h>

#include "base/arena.h"
#include "base/buffer.h"

struct process_launch {
    const char *const *arguments;   /* ends with NULL; the first is looked up on PATH */
    const char *const *environment; /* NAME=value entries added to ours; ends with NULL; may be NULL */
    const char *folder;             /* NULL for ours */
    const char *log_path;           /* stdout and stderr are appended here */
    bool outlives_us;               /* otherwise it is killed if we are */
    int *exit_status;               /* may be NULL; process_run sets it if the process exits by itself */
    bool cleans_up;                 /* process_run lets it finish, even if a signal comes */
};

/* A zeroed process is not running. */
struct process {
    pid_t id;
    bool ended;
    int status; /* as waitpid gives it */
};

MUST_USE bool process_start(struct process *process, const struct process_launch *launch,
                            struct error *error);
bool process_is_running(struct process *process);
bool process_is_stopped(const struct process *process); /* as by SIGSTOP */
bool process_succeeded(const struct process *process);
void process_signal(const struct process *process, int signal_number);

/* SIGTERM to the group, then SIGKILL once the leader has ended or the grace has passed. */
void process_stop(struct process *process, int64_t grace_ms);

/* "exited with status 3" or "was killed by signal 9 (Killed)". */
const char *process_describe_end(const struct process *process, struct arena *arena);

/* Runs to the end, appending stdout to `output`; `log_path` is ignored. Fails, quoting stderr, unless the
 * status is 0 in time. */
MUST_USE bool process_run(const struct process_launch *launch, int64_t timeout_ms, struct buffer *output,
                          struct error *error);

/* The last lines of a log. */
struct span process_log_tail(struct span log, size_t lines);

#endif
