#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read(struct buffer *out, const char *path, size_t limit_bytes, struct error *error)
{
    enum {
        STEP = 64 * 1024
    };
    bool standard_input = strcmp(path, "-") == 0;
    FILE *file = standard_input ? stdin : fopen(path, "rbe");
    if (file == NULL) {
        return error_set(error, "cannot open %s: %s", path, strerror(errno));
    }
    size_t total = 0;
    for (size_t got = STEP; got == STEP && total <= limit_bytes; total += got) {
        got = fread(buffer_reserve(out, STEP), 1, STEP, file);
        out->length += got;
    }
    bool ok = true;
    if (ferror(file)) {
        ok = error_set(error, "cannot read %s: %s", path, strerror(errno));
    } else if (total > limit_bytes) {
        ok = error_set(error, "%s is larger than the limit of %zu MiB", path, limit_bytes >> 20);
    }
    if (!standard_input) {
        (void)fclose(file);
    }
    return ok;
}

bool file_write(const char *path, struct span content, struct error *error)
{
    struct buffer temporary = {0};
    buffer_printf(&temporary, "%s.%d.tmp", path, (int)getpid());
    FILE *file = fopen(buffer_text(&temporary), "wbe");
    bool ok = file != NULL;
    if (ok) {
        ok = content.length == 0 || fwrite(content.data, 1, content.length, file) == content.length;
        ok = fclose(file) == 0 && ok && rename(temporary.data, path) == 0;
    }
    if (!ok) {
        error_write(error, ERROR_ENVIRONMENT, "cannot write %s: %s", path, strerror(errno));
        (void)unlink(temporary.data);
    }
    buffer_free(&temporary);
    return ok;
}

bool file_copy(const char *from, const char *to, struct error *error)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int target = source >= 0 ? open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    ssize_t sent = target >= 0 ? 1 : -1;
    while (sent > 0) {
        sent = sendfile(target, source, NULL, 1 << 30);
    }
    bool ok = sent == 0 || error_environment(error, "cannot copy %s to %s: %s", from, to, strerror(errno));
    if (target >= 0) {
        (void)close(target);
    }
    if (source >= 0) {
        (void)close(source);
    }
    return ok;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_make_private(const char *path, struct error *error)
{
    int file = file_exists(path) ? -1 : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file >= 0) {
        (void)close(file);
    }
    return file >= 0 || file_exists(path) ||
           error_environment(error, "cannot write %s: %s", path, strerror(errno));
}

bool file_make_folder(const char *path, struct error *error)
{
    struct buffer prefix = {0};
    bool ok = true;
    for (struct span rest = span_of(path); ok && rest.data != NULL;) {
        buffer_add(&prefix, span_split(&rest, '/'));
        buffer_add_char(&prefix, '/');
        if (mkdir(buffer_text(&prefix), 0777) != 0 && errno != EEXIST && !file_exists(prefix.data)) {
            ok = error_environment(error, "cannot make the folder %s: %s", prefix.data, strerror(errno));
        }
    }
    buffer_free(&prefix);
    return ok;
}

const char *file_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder != NULL && folder[0] != '\0' ? folder : "/tmp";
}

bool file_make_scratch(const char **path, struct arena *arena, struct error *error)
{
    struct buffer pattern = {0};
    buffer_printf(&pattern, "%s/paritydrill-XXXXXX", file_temporary_folder());
    bool ok = mkdtemp(pattern.data) != NULL;
    if (ok) {
        *path = file_absolute(arena, pattern.data);
    } else {
        error_write(error, ERROR_ENVIRONMENT, "cannot make a folder in %s: %s", file_temporary_folder(),
                    strerror(errno));
    }
    buffer_free(&pattern);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    (void)remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    if (path != NULL) {
        (void)nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    }
}

const char *file_folder(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash == NULL ? "." : slash == path ? "/" : arena_text(arena, span_between(path, slash));
}

const char *file_join(struct arena *arena, const char *folder, const char *path)
{
    bool as_is = path[0] == '/' || strcmp(folder, ".") == 0 || strcmp(path, "-") == 0;
    return as_is ? arena_text(arena, span_of(path)) : arena_printf(arena, "%s/%s", folder, path);
}

const char *file_absolute(struct arena *arena, const char *path)
{
    char *resolved = realpath(path, NULL);
    const char *copy = arena_text(arena, span_of(resolved != NULL ? resolved : path));
    free(resolved);
    return copy;
}

const char *file_relative(struct arena *arena, const char *folder, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *from = file_absolute(arena, folder);
    const char *to = file_absolute(arena, file_folder(arena, path));
    from = arena_printf(arena, "%s/", strcmp(from, "/") == 0 ? "" : from);
    to = arena_printf(arena, "%s/%s", strcmp(to, "/") == 0 ? "" : to, slash != NULL ? slash + 1 : path);
    size_t shared = 0;
    for (size_t i = 0; from[i] != '\0' && from[i] == to[i]; i++) {
        shared = from[i] == '/' ? i + 1 : shared;
    }
    const char *way = to + shared;
    for (const char *at = from + shared; *at != '\0'; at++) {
        way = *at == '/' ? arena_printf(arena, "../%s", way) : way;
    }
    return way;
}

const char *file_stem(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    struct span name = span_of(slash == NULL ? path : slash + 1);
    return arena_text(arena, span_split(&name, '.'));
}

const char *file_from_environment(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

bool file_cache_folder(struct arena *arena, const char **folder, struct error *error)
{
    const char *own = file_from_environment("PARITYDRILL_CACHE");
    const char *shared = file_from_environment("XDG_CACHE_HOME");
    const char *home = file_from_environment("HOME");
    if (own == NULL && shared == NULL && home == NULL) {
        return error_environment(error, "there is no folder for downloads: set PARITYDRILL_CACHE or HOME");
    }
    *folder = own != NULL      ? own
              : shared != NULL ? file_join(arena, shared, "paritydrill")
                               : file_join(arena, home, ".cache/paritydrill");
    return true;
}

int file_open_temporary(void)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/paritydrill-spool-XXXXXX", file_temporary_folder());
    int file = mkostemp(path.data, O_CLOEXEC);
    int failure = errno;
    if (file >= 0) {
        (void)unlink(path.data);
    }
    buffer_free(&path);
    errno = failure;
    return file;
}

bool file_refuse_temporary(int failure, struct error *error)
{
    return error_environment(error, "cannot write a temporary file in %s: %s; set TMPDIR to a larger disk",
                             file_temporary_folder(), strerror(failure));
}
