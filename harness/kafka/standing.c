#include "kafka/standing.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "kafka/jars.h"

bool standing_state_folder(struct arena *arena, const char **folder, struct error *error)
{
    *folder = getenv("PARITYDRILL_STATE");
    return (*folder != NULL && (*folder)[0] != '\0') || jars_cache_folder(arena, folder, error);
}

bool standing_find(struct standing *standing, struct arena *arena, struct error *error)
{
    const char *state = NULL;
    if (!standing_state_folder(arena, &state, error)) {
        return false;
    }
    *standing =
        (struct standing){brokers_find(file_join(arena, file_absolute(arena, state), "cluster"), arena)};
    for (int32_t node = 1; node <= standing->brokers.count && standing->id == 0; node++) {
        standing->id = brokers_process(&standing->brokers, node);
    }
    return true;
}

/* Two commands at once would start two brokers in one folder. Closing the descriptor frees the lock. */
static bool take_lock(int *lock, struct arena *arena, struct error *error)
{
    const char *state = NULL;
    if (!standing_state_folder(arena, &state, error) || !file_make_folder(state, error)) {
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

static bool revive(struct standing *standing, int32_t count, struct arena *arena, struct error *error)
{
    (void)count;
    (void)arena;
    struct brokers *brokers = &standing->brokers;
    return standing->id == 0 || brokers_count_running(brokers) == brokers->count ||
           brokers_revive(brokers, error);
}

/* A folder without our note is not known to be ours. */
static void remove_data(const struct standing *standing)
{
    if (standing->brokers.count > 0) {
        file_remove_tree(standing->brokers.folder);
    }
}

static bool start(struct standing *standing, int32_t count, struct arena *arena, struct error *error)
{
    struct brokers *brokers = &standing->brokers;
    if (standing->id != 0 && count != 0 && count != brokers->count) {
        return error_set(error, "the local cluster is up with %s; run `paritydrill cluster down` first",
                         brokers->count == 1 ? "one broker" : "three brokers");
    }
    if (standing->id != 0) {
        return revive(standing, count, arena, error);
    }
    remove_data(standing);
    brokers->count = GREATER(count, 1);
    bool ok = brokers_start(brokers, arena, error);
    standing->id = brokers->children[0].id;
    return ok;
}

static bool stop(struct standing *standing, int32_t count, struct arena *arena, struct error *error)
{
    (void)count;
    (void)arena;
    for (int32_t node = 1; node <= standing->brokers.count; node++) {
        if (!brokers_kill(&standing->brokers, node, error)) {
            return false;
        }
    }
    remove_data(standing);
    return true;
}

static bool change(bool (*action)(struct standing *, int32_t, struct arena *, struct error *),
                   struct standing *standing, int32_t count, struct arena *arena, struct error *error)
{
    int lock = -1;
    bool ok = take_lock(&lock, arena, error) && standing_find(standing, arena, error) &&
              action(standing, count, arena, error);
    if (lock >= 0) {
        (void)close(lock);
    }
    return ok;
}

bool standing_start(struct standing *standing, int32_t count, struct arena *arena, struct error *error)
{
    return change(start, standing, count, arena, error);
}

bool standing_revive(struct error *error)
{
    struct arena arena = {0};
    struct standing standing;
    bool ok = change(revive, &standing, 0, &arena, error);
    arena_free(&arena);
    return ok;
}

bool standing_stop(struct standing *standing, struct arena *arena, struct error *error)
{
    return change(stop, standing, 0, arena, error);
}
