/* Child processes. Each leads its own process group. A supervised one is followed beyond that group: signals
 * reach all that it started, and nothing of it outlives us (see base/supervisor.h). */
#ifndef BASE_PROCESS_H
#define BASE_PROCESS_H

#include <sys/types.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/process_tree.h"

struct process_launch {
    const char *const *arguments;   /* ends with NULL; the first is looked up on PATH */
    const char *const *environment; /* NAME=value entries added to ours; ends with NULL; may be NULL */
    const char *folder;             /* NULL for ours */
    const char *log_path;           /* stdout and stderr are appended here */
    bool outlives_us;               /* otherwise it is killed if we are */
    int *exit_status;               /* may be NULL; process_run sets it if the process exits by itself */
    bool cleans_up;                 /* process_run lets it finish, even if a signal comes */
    bool is_supervised;
    struct process *leftovers; /* may be NULL; process_run leaves what the command started running, here */
};

/* A zeroed process is not running. */
struct process {
    pid_t id;
    bool ended;
    int status;       /* as waitpid gives it */
    pid_t supervisor; /* 0 if it has none */
    int socket;       /* to the supervisor */
};

MUST_USE bool process_start(struct process *process, const struct process_launch *launch,
                            struct error *error);

/* The same, but its standard input and output are a socket, whose other end is the caller's to close. */
MUST_USE bool process_start_connected(struct process *process, int *socket,
                                      const struct process_launch *launch, struct error *error);
bool process_is_running(struct process *process);
bool process_succeeded(const struct process *process);
void process_signal(const struct process *process, int signal_number);

/* These four need a supervised process, and concern all that it started, even once it has ended itself. */
bool process_has_survivors(const struct process *process);
struct tree_count process_count(const struct process *process, bool only_its_group);
/* As process_stop, but spares those that have left its group. */
void process_stop_group(struct process *process, int64_t grace_ms);
/* Sends SIGSTOP. True if all had stopped already; until then, call it again. */
bool process_freeze(const struct process *process);

/* SIGTERM, then SIGKILL once it has ended or the grace has passed. False if something that a supervised
 * process started cannot be killed. */
bool process_stop(struct process *process, int64_t grace_ms);

/* "exited with status 3" or "was killed by signal 9 (Killed)". */
const char *process_describe_end(const struct process *process, struct arena *arena);

/* Runs to the end, appending stdout to `output`; `log_path` is ignored. Fails, quoting stderr, unless the
 * status is 0 in time. Then its group is killed, and if it was cut short, all that it started. */
MUST_USE bool process_run(const struct process_launch *launch, int64_t timeout_ms, struct buffer *output,
                          struct error *error);

/* The last lines of a log. */
struct span process_log_tail(struct span log, size_t lines);

#endif
