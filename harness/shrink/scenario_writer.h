/* The scenario around a script: for a trial, and as the file that the user gets. */
#ifndef SHRINK_SCENARIO_WRITER_H
#define SHRINK_SCENARIO_WRITER_H

#include "shrink/trial_script.h"

/* What all the scripts of one packet share. Set the first five, and call scenario_writer_prepare. */
struct scenario_writer {
    const struct setup *setup;          /* of the pipeline that is drilled, with the packet's scenario */
    const struct attachments *recorded; /* as the packet keeps them, with the writers' schemas */
    const char *name;
    const char *description;
    const int32_t *partition_counts; /* by input */
    const char *faults[FAULTS_MAX];  /* each as an item of `faults`; NULL if the scenario lacks it */
    const char *path;
    const char *tail; /* of the file, after the script */
    struct arena arena;
};

MUST_USE bool scenario_writer_prepare(struct scenario_writer *writer, struct error *error);
void scenario_writer_free(struct scenario_writer *writer);

/* Makes the file at `path` name this pipeline file, or if that is NULL, hold the pipeline and its contract.
 * Lookup tables and schemas that it then needs are written beside it. */
MUST_USE bool scenario_writer_place(struct scenario_writer *writer, const char *path,
                                    const char *pipeline_path, struct error *error);

/* The file's text. Requires scenario_writer_place. */
MUST_USE bool scenario_writer_write(struct buffer *out, const struct scenario_writer *writer,
                                    const struct trial_script *script, struct error *error);

/* What the file would load as, for a script of any length, and with no file read. */
MUST_USE bool scenario_writer_load(struct setup **out, const struct scenario_writer *writer,
                                   const struct trial_script *script, struct error *error);

#endif
