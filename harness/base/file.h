/* Whole files, folders and paths. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/arena.h"
#include "base/buffer.h"

/* Appends the file, or standard input for "-". A longer file than the limit is refused. */
MUST_USE bool file_read(struct buffer *out, const char *path, size_t limit_bytes, struct error *error);

/* Readers see the old file or the whole new one. */
MUST_USE bool file_write(const char *path, struct span content, struct error *error);

/* For a file of any size. */
MUST_USE bool file_copy(const char *from, const char *to, struct error *error);

bool file_exists(const char *path);
bool file_is_regular(const char *path);

/* Makes an empty file that only its owner can read, unless there is one. SQLite gives a journal the mode of
 * its database. */
MUST_USE bool file_make_private(const char *path, struct error *error);

/* Makes the folder and any missing parents. */
MUST_USE bool file_make_folder(const char *path, struct error *error);

/* A new private folder under $TMPDIR, by its absolute path. */
MUST_USE bool file_make_scratch(const char **path, struct arena *arena, struct error *error);

/* Removes a folder that we made, with all in it. Follows no links. */
void file_remove_tree(const char *path);

const char *file_folder(struct arena *arena, const char *path);

/* `path` as seen from `folder`; an absolute one stays as it is. */
const char *file_join(struct arena *arena, const char *folder, const char *path);
const char *file_absolute(struct arena *arena, const char *path);

/* The way from a folder to a file, both of which exist. The file itself may be a link, and is not followed.
 */
const char *file_relative(struct arena *arena, const char *folder, const char *path);

/* The last component, up to its first dot. */
const char *file_stem(struct arena *arena, const char *path);

/* The path in this variable; NULL if it is unset or empty. */
const char *file_from_environment(const char *name);

/* For what we fetch: $PARITYDRILL_CACHE, else $XDG_CACHE_HOME/paritydrill, else ~/.cache/paritydrill. */
MUST_USE bool file_cache_folder(struct arena *arena, const char **folder, struct error *error);

/* $TMPDIR, or /tmp. */
const char *file_temporary_folder(void);

/* A new file there with no name, which goes when it is closed. -1 on failure, with errno set. */
int file_open_temporary(void);

/* Says that such a file cannot be written, for this errno. Returns false. */
bool file_refuse_temporary(int failure, struct error *error);

#endif
