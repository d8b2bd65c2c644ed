#include "kafka/standing.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "kafka/broker.h"
#include "kafka/jars.h"

enum {
    NOTE_BYTES_MAX = 1 << 20,
    STOP_TIMEOUT_MS = 10000,
    POLL_MS = 20
};

/* One line: the process ID, the address and the version. */
static const char NOTE_NAME[] = "broker.txt";

static bool find_state_folder(struct arena *arena, const char **folder, struct error *error)
{
    *folder = getenv("PARITYDRILL_STATE");
    return (*folder != NULL && (*folder)[0] != '\0') || jars_cache_folder(arena, folder, error);
}

bool standing_find(struct standing *standing, struct arena *arena, struct error *error)
{
    const char *state = NULL;
    if (!find_state_folder(arena, &state, error)) {
        return false;
    }
    *standing = (struct standing){.folder = file_join(arena, file_absolute(arena, state), "cluster")};
    struct buffer note = {0};
    struct error absent;
    if (file_read(&note, file_join(arena, standing->folder, NOTE_NAME), NOTE_BYTES_MAX, &absent)) {
        struct span rest = span_trim(buffer_span(&note));
        int64_t id = 0;
        if (span_to_integer(span_split(&rest, ' '), &id) && id == (pid_t)id && rest.data != NULL &&
            broker_is_process((pid_t)id, standing->folder)) {
            standing->id = (pid_t)id;
            standing->bootstrap = arena_text(arena, span_split(&rest, ' '));
            standing->version = arena_text(arena, rest);
        }
    }
    buffer_free(&note);
    return true;
}

/* Two commands at once would start two brokers in one folder. Closing the descriptor frees the lock. */
static bool take_lock(int *lock, struct arena *arena, struct error *error)
{
    const char *state = NULL;
    if (!find_state_folder(arena, &state, error) || !file_make_folder(state, error)) {
        return false;
    }
    const char *path = file_join(arena, state, "cluster.lock");
    *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (*lock >= 0 && flock(*lock, LOCK_EX) == 0) {
        return true;
    }
    int reason = errno;
    return clock_check(error) && error_environment(error, "cannot lock %s: %s", path, strerror(reason));
}

static bool start(struct standing *standing, struct arena *arena, struct error *error)
{
    if (standing->id != 0) {
        return true;
    }
    struct broker broker = {0};
    if (!file_make_folder(standing->folder, error) ||
        !broker_start(&broker, standing->folder, true, arena, error)) {
        return false;
    }
    const char *note =
        arena_printf(arena, "%d %s %s\n", (int)broker.process.id, broker.bootstrap, broker.version);
    if (!file_write(file_join(arena, standing->folder, NOTE_NAME), span_of(note), error)) {
        process_stop(&broker.process, 0);
        return false;
    }
    *standing = (struct standing){standing->folder, broker.process.id, broker.bootstrap, broker.version};
    return true;
}

static bool stop(struct standing *standing, struct arena *arena, struct error *error)
{
    if (standing->id != 0 && kill(standing->id, SIGKILL) != 0 && errno != ESRCH) {
        return error_environment(error, "cannot end the broker, process %d: %s", (int)standing->id,
                                 strerror(errno));
    }
    for (int64_t deadline_ms = clock_steady_ms() + STOP_TIMEOUT_MS;
         broker_is_process(standing->id, standing->folder); clock_sleep(POLL_MS)) {
        if (clock_steady_ms() > deadline_ms) {
            return error_environment(error, "the broker, process %d, will not end", (int)standing->id);
        }
    }
    /* A folder without our note is not known to be ours. */
    if (file_exists(file_join(arena, standing->folder, NOTE_NAME))) {
        file_remove_tree(standing->folder);
    }
    return true;
}

static bool change(bool (*action)(struct standing *, struct arena *, struct error *),
                   struct standing *standing, struct arena *arena, struct error *error)
{
    int lock = -1;
    bool ok = take_lock(&lock, arena, error) && standing_find(standing, arena, error) &&
              action(standing, arena, error);
    if (lock >= 0) {
        (void)close(lock);
    }
    return ok;
}

bool standing_start(struct standing *standing, struct arena *arena, struct error *error)
{
    return change(start, standing, arena, error);
}

bool standing_stop(struct standing *standing, struct arena *arena, struct error *error)
{
    return change(stop, standing, arena, error);
}
