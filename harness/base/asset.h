/* Files of the repository that are built into the binary, so that it works with no checkout. */
#ifndef BASE_ASSET_H
#define BASE_ASSET_H

struct asset {
    const char *path;
    const char *text;
};

/* Ends with a row of NULLs. */
extern const struct asset assets[];

/* The text of the file at this path of the repository, or NULL. */
const char *asset_find(const char *path);

#endif
