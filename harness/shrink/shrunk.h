/* The scenario around a sketch: for a trial, and as the file that is handed over. */
#ifndef SHRINK_SHRUNK_H
#define SHRINK_SHRUNK_H

#include "shrink/sketch.h"

/* What all the sketches of one packet share. Set the first four, and call shrunk_prepare. */
struct shrunk {
    const struct setup *setup; /* of the pipeline that is drilled, with the packet's scenario */
    const char *name;
    const char *description;
    int32_t partition_count;
    const char *faults[FAULTS_MAX]; /* each as an item of `faults`; NULL if the scenario lacks it */
    const char *path;
    const char *tail; /* of the file, after the script */
    struct arena arena;
};

MUST_USE bool shrunk_prepare(struct shrunk *shrunk, struct error *error);
void shrunk_free(struct shrunk *shrunk);

/* Makes the file at `path` name this pipeline file, or if that is NULL, hold the pipeline and its contract.
 * Lookup tables and schemas that it then needs are written beside it. */
MUST_USE bool shrunk_place(struct shrunk *shrunk, const char *path, const char *pipeline_path,
                           struct error *error);

/* The file's text. Requires shrunk_place. */
MUST_USE bool shrunk_write(struct buffer *out, const struct shrunk *shrunk, const struct sketch *sketch,
                           struct error *error);

/* What the file would load as, for a script of any length, and with no file read. */
MUST_USE bool shrunk_load(struct setup **out, const struct shrunk *shrunk, const struct sketch *sketch,
                          struct error *error);

#endif
