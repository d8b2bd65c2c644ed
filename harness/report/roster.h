/* Finished runs, known by their report.json alone, so that runs of other processes can be reported together.
 */
#ifndef REPORT_ROSTER_H
#define REPORT_ROSTER_H

#include "base/arena.h"
#include "base/buffer.h"

struct json_object;

struct roster_run {
    const char *name;           /* no two are alike */
    const char *folder;         /* its last component; NULL if it has none */
    const char *problem;        /* why it has no report */
    struct json_object *report; /* NULL if it has none */
};

/* A zeroed roster is empty. */
struct roster {
    LIST(struct roster_run) runs;
    struct arena arena;
};

/* A report that is null, or no JSON, stands for a run that ended in an error. */
void roster_add(struct roster *roster, const char *name, const char *folder, struct span report,
                const char *problem);
void roster_release(struct roster *roster);

/* "pass", "fail", "inconclusive" or "error". */
const char *roster_verdict(const struct roster_run *run);

/* A member, or NULL; also NULL if `object` is not one. */
struct json_object *roster_member(struct json_object *object, const char *name);

/* A member's text, or its number as written; NULL if it is absent or null. */
const char *roster_text(struct json_object *object, const char *name);

/* 0 if it is no array. */
size_t roster_length(struct json_object *array);

/* A page that links to each run's report.html, to stand beside their folders. `planned` counts the runs that
 * were never started too. */
void report_index(struct buffer *out, const struct roster *roster, size_t planned);

/* Prometheus's text format. */
void report_prometheus(struct buffer *out, const struct roster *roster, int64_t now_ms);

#endif
