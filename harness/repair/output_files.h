/* A repair as files: a script, or rows and their record. A different file is never overwritten. */
#ifndef REPAIR_OUTPUT_FILES_H
#define REPAIR_OUTPUT_FILES_H

#include "repair/changes.h"

struct output_files {
    const char *path;
    const char *record_path; /* NULL for a script */
    struct spill *spill;
    struct spool text, record; /* long texts: see spill_settle_text */
    bool has_text, has_record; /* they were there before */
    bool is_written;
    struct arena arena;
};

void output_files_begin(struct output_files *files, const char *path, struct spill *spill);

/* Fills in the rebuilt rows, as JSON Lines, and their record. */
MUST_USE bool output_files_add_rows(struct output_files *files, const struct restatement_plan *restatement,
                                    const struct changes *changes, struct error *error);

/* Sets whether the files hold this already. Fails if one holds something else. */
MUST_USE bool output_files_compare(struct output_files *files, bool *done, struct error *error);

/* Requires output_files_compare first. */
MUST_USE bool output_files_write(struct output_files *files, struct error *error);

/* Unless `ok`, removes what was written. Zeroed files may be closed too. */
void output_files_close(struct output_files *files, bool ok);

#endif
