#include "duckdb/program.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"

#define VERSION "2.0.1"
#define URL_VARIABLE "PARITYDRILL_DUCKDB_URL"
#define PYPI "https://files.pythonhosted.org/packages/"

enum {
    WHEEL_BYTES_MAX = 64 << 20,
    PROGRAM_BYTES_MAX = 128 << 20,
    STALL_SECONDS = 60
};

/* The DuckDB Foundation's own wheels. */
static const struct wheel {
    const char *machine;
    const char *url;
    const char *sha256;
} wheels[] = {
    {"x86_64",
     PYPI "6a/a4/402c39041ccd4a0f6fac4e63ae42215a42d11336bace1278c48541febdf8/duckdb_cli-" VERSION
          "-py3-none-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
     "44131cf22c717febcb9bb9f1ae117690f1e2ff6947a3154150ddf2ad40d8b31b"},
    {"aarch64",
     PYPI "33/f1/88537dac2de8dcf1560eeeaa2da05576abf8c54c6ec8d5f2190a5d6a05ce/duckdb_cli-" VERSION
          "-py3-none-manylinux_2_17_aarch64.manylinux2014_aarch64.whl",
     "0086b3175b3bb7867fcc26558729c1764b61eb86f968fb14a7a4eac66105e028"},
};

static const char *find_on_path(struct arena *arena)
{
    for (struct span rest = span_of(getenv("PATH")); rest.data != NULL;) {
        struct span folder = span_split(&rest, ':');
        const char *path = file_join(arena, arena_text(arena, folder), "duckdb");
        if (folder.length > 0 && file_is_regular(path) && access(path, X_OK) == 0) {
            return file_absolute(arena, path);
        }
    }
    return NULL;
}

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *out = context;
    buffer_add(out, (struct span){bytes, size * count});
    return out->length > WHEEL_BYTES_MAX || clock_signal() != 0 ? 0 : size * count;
}

static bool download(struct buffer *out, const struct wheel *wheel, struct error *error)
{
    const char *url = file_from_environment(URL_VARIABLE);
    CURL *curl = curl_easy_init();
    (void)curl_easy_setopt(curl, CURLOPT_URL, url != NULL ? url : wheel->url);
    (void)curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    (void)curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    (void)curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    (void)curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)STALL_SECONDS);
    (void)curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    (void)curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    (void)curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    (void)curl_easy_setopt(curl, CURLOPT_WRITEDATA, out);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    if (code != CURLE_OK) {
        return clock_check(error) && error_environment(error, "%s", curl_easy_strerror(code));
    }
    char sha256[DIGEST_TEXT_SIZE];
    digest_of(buffer_span(out), sha256);
    return strcmp(sha256, wheel->sha256) == 0 ||
           error_environment(error, "the download's SHA-256 is %s, and should be %s", sha256, wheel->sha256);
}

/* The checksum has pinned every byte of the zip, so its entry is known to follow this name, deflated. */
static void unzip_program(struct buffer *out, struct span zip)
{
    static const char name[] = "duckdb_cli/duckdb";
    const unsigned char *at = memmem(zip.data, zip.length, name, strlen(name));
    size_t extra_length = at[-2] + 256U * at[-1];
    z_stream stream = {.next_in = at + strlen(name) + extra_length,
                       .next_out = (unsigned char *)buffer_reserve(out, PROGRAM_BYTES_MAX),
                       .avail_out = PROGRAM_BYTES_MAX};
    stream.avail_in = (unsigned)(zip.data + zip.length - (const char *)stream.next_in);
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK || inflate(&stream, Z_FINISH) != Z_STREAM_END) {
        memory_exhausted();
    }
    out->length = stream.total_out;
    (void)inflateEnd(&stream);
}

static bool fetch(const char *path, struct arena *arena, struct error *error)
{
    struct utsname system = {0};
    (void)uname(&system);
    const struct wheel *wheel = wheels;
    while (strcmp(wheel->machine, system.machine) != 0) {
        if (++wheel == wheels + COUNT_OF(wheels)) {
            return error_environment(error, "there is no build for %s", system.machine);
        }
    }
    struct buffer zip = {0};
    struct buffer program = {0};
    const char *draft = arena_printf(arena, "%s.%d.tmp", path, (int)getpid());
    bool ok = file_make_folder(file_folder(arena, path), error) && download(&zip, wheel, error);
    if (ok) {
        unzip_program(&program, buffer_span(&zip));
        ok = file_write(draft, buffer_span(&program), error) &&
             ((chmod(draft, 0755) == 0 && rename(draft, path) == 0) ||
              error_environment(error, "cannot write %s: %s", path, strerror(errno)));
    }
    buffer_free(&zip);
    buffer_free(&program);
    return ok;
}

bool duckdb_program_find(const char **path, struct arena *arena, struct error *error)
{
    const char *cache = NULL;
    *path = find_on_path(arena);
    if (*path != NULL) {
        return true;
    }
    if (!file_cache_folder(arena, &cache, error)) {
        return false;
    }
    *path = file_absolute(arena, file_join(arena, cache, "duckdb-" VERSION "/duckdb"));
    return file_exists(*path) || fetch(*path, arena, error) ||
           error_prefix(error, "cannot fetch DuckDB " VERSION
                               " (put `duckdb` on PATH, or name a mirror of its wheel in " URL_VARIABLE ")");
}
