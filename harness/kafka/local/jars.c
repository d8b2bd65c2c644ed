#include "kafka/local/jars.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/asset.h"
#include "base/calendar.h"
#include "base/file.h"
#include "base/process.h"

/* The broker's jar is named kafka_SCALA-VERSION.jar. */
static const char *read_version(struct arena *arena, const char *path)
{
    static const char suffix[] = ".jar";
    const char *version = NULL;
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return NULL;
    }
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        struct span rest = span_of(entry->d_name);
        if (span_starts(span_split(&rest, '-'), "kafka_") && rest.length > strlen(suffix) &&
            span_is(span_after(rest, rest.length - strlen(suffix)), suffix)) {
            rest.length -= strlen(suffix);
            /* Sources and tests lie beside it under longer names. */
            version = version == NULL || rest.length < strlen(version) ? arena_text(arena, rest) : version;
        }
    }
    (void)closedir(folder);
    return version;
}

bool jars_find(struct jars *jars, struct arena *arena, struct error *error)
{
    const char *home = file_from_environment("KAFKA_HOME");
    const char *cache = NULL;
    if (home == NULL && !file_cache_folder(arena, &cache, error)) {
        return false;
    }
    jars->folder = file_absolute(arena, home != NULL ? file_join(arena, home, "libs")
                                                     : file_join(arena, cache, "kafka/libs"));
    jars->version = read_version(arena, jars->folder);
    return jars->version != NULL || home == NULL ||
           error_environment(error, "KAFKA_HOME is set, but %s holds no kafka_*.jar; fix it or unset it",
                             jars->folder);
}

static bool run_maven(const char *folder, struct arena *arena, struct error *error)
{
    const char *const arguments[] = {
        "mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=libs", NULL};
    if (!file_make_folder(folder, error) ||
        !file_write(file_join(arena, folder, "pom.xml"), span_of(asset_find("fixtures/kafka/pom.xml")),
                    error)) {
        return false;
    }
    struct buffer output = {0};
    bool ok =
        process_run(&(struct process_launch){arguments, .folder = folder}, 20 * MINUTE_MS, &output, error);
    buffer_free(&output);
    return ok ||
           error_prefix(
               error, "cannot fetch Kafka with Maven (install maven, or set KAFKA_HOME, or use --bootstrap)");
}

bool jars_fetch(struct jars *jars, struct arena *arena, struct error *error)
{
    const char *staging = arena_printf(arena, "%s.%d.tmp", jars->folder, (int)getpid());
    bool ok = run_maven(staging, arena, error);
    if (ok) {
        int reason = rename(file_join(arena, staging, "libs"), jars->folder) == 0 ? ENOENT : errno;
        /* If another process got there first, its jars are as good. */
        jars->folder = file_absolute(arena, jars->folder);
        jars->version = read_version(arena, jars->folder);
        ok = jars->version != NULL ||
             error_environment(error, "cannot put Kafka's jars in %s: %s", jars->folder, strerror(reason));
    }
    file_remove_tree(staging);
    return ok;
}
