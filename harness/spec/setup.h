/* The three YAML files of a run, loaded together: references followed, `--set` applied, values checked. */
#ifndef SPEC_SETUP_H
#define SPEC_SETUP_H

#include "base/resources.h"
#include "spec/commands.h"
#include "spec/scenario.h"

enum document {
    DOCUMENT_SCENARIO,
    DOCUMENT_PIPELINE,
    DOCUMENT_CONTRACT,
    DOCUMENT_COUNT
};

extern const char *const document_names[DOCUMENT_COUNT];

/* A file to read, or its text with a name for messages. Both NULL: whatever the file above refers to. */
struct document_source {
    const char *path;
    const char *text;
};

struct setup_request {
    /* Loading begins at the first that is given. A scenario that names no pipeline gets the built-in one. */
    struct document_source sources[DOCUMENT_COUNT];
    /* path=value. "pipeline." and "contract." lead into those files; other paths into the first. */
    struct text_list overrides;
    const char *encoding; /* of text files that are not UTF-8 and have no byte order mark; may be NULL */
    const struct attachments *attachments; /* entries to begin with, as from a packet; may be NULL */
    bool untrusted;                        /* texts came from a packet, and may not make us read files */
    /* Where the text of a hidden command is looked for: in another setup's, which may be NULL, and in files.
     */
    const struct commands *commands;
    struct text_list command_files;
    struct resources resources;
};

/* One that the scenario's `only_metrics` leaves out. The pipeline still publishes it. */
struct undrilled_metric {
    const char *name;
    bool is_first; /* in the contract as written */
    struct layout layout;
};

struct record_list;
struct record_sink;

/* Runs the pipeline afresh over these events, and gives the records of one metric's results. A repeat is
 * another run, even of the same events. */
struct calm_runner {
    bool (*run)(void *context, struct record_list *events, bool is_repeat, size_t metric,
                const struct record_sink *rows, struct error *error);
    void *context;
};

struct setup {
    const struct contract *contract;
    struct pipeline *pipeline; /* NULL if loading began at the contract */
    struct scenario *scenario; /* NULL unless loading began at the scenario */
    struct undrilled_metric *undrilled;
    size_t undrilled_count;
    /* As resolved, each without its reference to the next; or NULL. The texts have their commands hidden. */
    struct node *roots[DOCUMENT_COUNT];
    const char *texts[DOCUMENT_COUNT];
    struct commands commands;
    struct text_list command_files; /* that may hold them, by absolute paths */
    struct attachments attachments;
    const char *encoding;
    struct resources resources;
    bool runs_queries; /* the judge may run the contract's SQL and commands; unset if they came from a packet
                        */
    struct calm_runner calm_runner;
    struct arena arena;
};

/* Reads files, and never calls the network. */
MUST_USE bool setup_load(struct setup **out, const struct setup_request *request, struct error *error);
void setup_free(struct setup *setup);

/* Before a scenario's traffic is planned: where no file gives the schema of generated events, asks the
 * registry for their subject's latest, and attaches it. A packet's setup needs no such step. */
MUST_USE bool setup_fetch_schemas(struct setup *setup, struct error *error);

/* Which of the three a file is, by its keys. */
MUST_USE bool setup_classify(const char *path, const char *encoding, enum document *document,
                             struct error *error);

#endif
