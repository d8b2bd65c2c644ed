#include "kafka/local/persistent.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "kafka/local/jars.h"

bool persistent_cluster_state_folder(struct arena *arena, const char **folder, struct error *error)
{
    *folder = getenv("PARITYDRILL_STATE");
    return (*folder != NULL && (*folder)[0] != '\0') || file_cache_folder(arena, folder, error);
}

bool persistent_cluster_find(struct persistent_cluster *persistent, struct arena *arena, struct error *error)
{
    const char *state = NULL;
    if (!persistent_cluster_state_folder(arena, &state, error)) {
        return false;
    }
    *persistent = (struct persistent_cluster){
        brokers_find(file_join(arena, file_absolute(arena, state), "cluster"), arena)};
    for (int32_t node = 1; node <= persistent->brokers.count && persistent->id == 0; node++) {
        persistent->id = brokers_process(&persistent->brokers, node);
    }
    return true;
}

/* Two commands at once would start two brokers in one folder. Closing the descriptor frees the lock. */
static bool take_lock(int *lock, struct arena *arena, struct error *error)
{
    const char *state = NULL;
    if (!persistent_cluster_state_folder(arena, &state, error) || !file_make_folder(state, error)) {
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

static bool revive(struct persistent_cluster *persistent, int32_t count, struct arena *arena,
                   struct error *error)
{
    (void)count;
    (void)arena;
    struct brokers *brokers = &persistent->brokers;
    return persistent->id == 0 || brokers_count_running(brokers) == brokers->count ||
           brokers_revive(brokers, error);
}

/* A folder without our note is not known to be ours. */
static void remove_data(const struct persistent_cluster *persistent)
{
    if (persistent->brokers.count > 0) {
        file_remove_tree(persistent->brokers.folder);
    }
}

static bool start(struct persistent_cluster *persistent, int32_t count, struct arena *arena,
                  struct error *error)
{
    struct brokers *brokers = &persistent->brokers;
    if (persistent->id != 0 && count != 0 && count != brokers->count) {
        return error_set(error, "the local cluster is up with %s; run `paritydrill cluster down` first",
                         brokers->count == 1 ? "one broker" : "three brokers");
    }
    if (persistent->id != 0) {
        return revive(persistent, count, arena, error);
    }
    remove_data(persistent);
    brokers->count = GREATER(count, 1);
    bool ok = brokers_start(brokers, arena, error);
    persistent->id = brokers->children[0].id;
    return ok;
}

static bool stop(struct persistent_cluster *persistent, int32_t count, struct arena *arena,
                 struct error *error)
{
    (void)count;
    (void)arena;
    for (int32_t node = 1; node <= persistent->brokers.count; node++) {
        if (!brokers_kill(&persistent->brokers, node, error)) {
            return false;
        }
    }
    remove_data(persistent);
    return true;
}

static bool change(bool (*action)(struct persistent_cluster *, int32_t, struct arena *, struct error *),
                   struct persistent_cluster *persistent, int32_t count, struct arena *arena,
                   struct error *error)
{
    int lock = -1;
    bool ok = take_lock(&lock, arena, error) && persistent_cluster_find(persistent, arena, error) &&
              action(persistent, count, arena, error);
    if (lock >= 0) {
        (void)close(lock);
    }
    return ok;
}

bool persistent_cluster_start(struct persistent_cluster *persistent, int32_t count, struct arena *arena,
                              struct error *error)
{
    return change(start, persistent, count, arena, error);
}

bool persistent_cluster_revive(struct error *error)
{
    struct arena arena = {0};
    struct persistent_cluster persistent;
    bool ok = change(revive, &persistent, 0, &arena, error);
    arena_free(&arena);
    return ok;
}

bool persistent_cluster_stop(struct persistent_cluster *persistent, struct arena *arena, struct error *error)
{
    return change(stop, persistent, 0, arena, error);
}
