/* What every workflow is given. A workflow is the work of one command: it takes this and a request of its
 * own, and fills a result. It reads no command line, prints nothing and picks no exit code. */
#ifndef WORKFLOW_WORKFLOW_H
#define WORKFLOW_WORKFLOW_H

#include "drill/drill.h"
#include "judge/judgement.h"
#include "report/suite/run_list.h"

/* How some work ended. Of several, the greatest stands for all. */
enum run_status {
    RUN_PASSED,
    RUN_INCONCLUSIVE,
    RUN_ENVIRONMENT_ERROR,
    RUN_INPUT_ERROR,
    RUN_FAILED,
    RUN_INTERRUPTED
};

/* "passed", "inconclusive", "error", "error", "failed", "interrupted". */
extern const char *const run_status_names[];

struct run_result {
    enum run_status status;
    const char *summary; /* of the verdict, or of the error that ended a drill; may be NULL */
    const char *packet_path;
};

struct progress_reading {
    const char *name;  /* whose work it is; may be users' text */
    const char *stage; /* "sending"; a string constant */
    const char *unit;  /* "events", "bytes"; NULL if nothing is counted */
    int64_t done;
    int64_t total;      /* 0 if it is not known */
    const char *remark; /* may be NULL */
};

/* Is told what happens while a workflow runs. Only `judged` may be NULL. */
struct observer {
    void *context;
    /* Lines for the user, each to be shown after the prefix. */
    void (*note)(void *context, const char *prefix, struct span lines);
    /* One step of long work, which need not be shown. */
    void (*step)(void *context, struct span line);
    /* An error after which the work goes on. */
    void (*problem)(void *context, const struct error *error);
    /* The reading is NULL when the work, or a drill, has ended. */
    void (*progress)(void *context, const struct progress_reading *reading);
    /* May set the callbacks of a drill that is about to begin. `sends` is 0 if it is not known. */
    void (*follow_drill)(void *context, struct drill_request *request, const char *title, int64_t sends);
    /* A verdict, before any on_fail command runs. `folder` holds its reports, or is NULL. */
    bool (*judged)(void *context, const struct judgement *judgement, const char *folder, struct error *error);
    /* What these callbacks wrote to standard output and standard error in a forked process. */
    bool (*forked_output)(void *context, struct span output, struct span errors, struct error *error);
    /* Must end the process. Called on another thread: see workflow/interrupt.h. */
    void (*stop_now)(const struct error *error);
};

struct cluster_choice {
    const char *kind; /* "embedded" or "local" */
    const char *bootstrap;
    struct text_list settings_files;
    struct text_list settings; /* KEY=VALUE */
};

/* Set the observer. Anything else may be left zero, for its default. */
struct workflow {
    struct observer observer;
    const char *contract_path, *pipeline_path; /* replace those of a scenario or a packet */
    struct text_list overrides;
    struct text_list metrics; /* the only ones that a scenario drills; empty for all */
    const char *encoding;
    struct resources resources;
    struct cluster_choice cluster;
    struct permissions permissions;
    bool trusts_packet;        /* its commands may run */
    const char *scenario_path; /* holds the commands of a trusted packet's faults */
    const char *out;           /* where the folders of runs are made */
    const char *index_page;    /* the file there that will list them; NULL for none */
    const char *history;       /* the file that new runs are recorded in */
    struct run_list *run_list; /* gets each judged run */
    struct buffer *outline;    /* if set, gets the run's outline in its place */
    bool is_gate; /* so one JUnit file stands for all runs, and one that cannot apply is not judged */

    /* Holds the texts of results. A caller that loops frees it after each pass. */
    struct arena arena;
    const char *activity;              /* names the progress of the lower layers; NULL hides it */
    struct cluster *temporary_cluster; /* a local one that must end with this process, or NULL */
};

enum run_status run_status_of_error(const struct error *error);

/* Tells the observer of the error, and gives its status. */
enum run_status workflow_problem(const struct workflow *workflow, const struct error *error);
void workflow_note(const struct workflow *workflow, const char *prefix, struct span lines);

/* Progress is shown under this name until the next call. NULL ends it. */
void workflow_set_activity(struct workflow *workflow, const char *activity);

/* The resources, with their progress sent to the observer. */
struct resources workflow_resources(struct workflow *workflow);

/* A request with the overrides, the encoding and the resources, and no sources yet. */
struct setup_request workflow_setup_request(struct workflow *workflow);

/* Reads a text as a YAML value of the key's type. Leaves `target` alone if the text is NULL. */
MUST_USE bool workflow_parse(struct workflow *workflow, const char *text, const struct key *key, void *target,
                             struct error *error);

/* Refuses SQL that is wrong, and a calm run that cannot be made, before the work is done. */
MUST_USE bool workflow_check_queries(struct setup *setup, struct error *error);

/* Refuses a history that could not take a run, before the work is done. */
MUST_USE bool workflow_check_history(const struct workflow *workflow, struct error *error);

#endif
