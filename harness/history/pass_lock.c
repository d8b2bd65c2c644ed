#include "history/pass_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/file.h"

#define WAIT_MS (10 * MINUTE_MS)

enum {
    RETRY_MS = 50
};

static bool await_lock(int file, const char *path, const char *source, struct error *error)
{
    struct flock lock = {.l_type = F_WRLCK,
                         .l_whence = SEEK_SET,
                         .l_start = (off_t)(span_hash(span_of(source)) % INT32_MAX),
                         .l_len = 1};
    for (int64_t deadline_ms = clock_steady_ms() + WAIT_MS; fcntl(file, F_SETLK, &lock) != 0;) {
        if (errno != EACCES && errno != EAGAIN) {
            return error_environment(error, "cannot lock %s: %s", path, strerror(errno));
        }
        if (clock_steady_ms() > deadline_ms) {
            return error_environment(error, "another copy of `%s` has held %s for ten minutes", source, path);
        }
        clock_sleep(RETRY_MS);
        if (!clock_check(error)) {
            return false;
        }
    }
    return true;
}

bool pass_lock_take(int *out, const char *history_path, const char *source, struct error *error)
{
    struct arena arena = {0};
    const char *path = arena_printf(&arena, "%s.lock", file_absolute(&arena, history_path));
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    bool ok = file >= 0 ? await_lock(file, path, source, error)
                        : error_environment(error, "cannot write %s: %s", path, strerror(errno));
    if (ok) {
        *out = file;
    } else if (file >= 0) {
        (void)close(file);
    }
    arena_free(&arena);
    return ok;
}
