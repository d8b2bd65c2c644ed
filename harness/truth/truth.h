/* The expected rows of a metric with a query, and its answers to "what if these events were lost or
 * repeated?".
 *
 *     question --> kept in the packet? --no--> DuckDB, the command or a calm run --> kept, if it is worth it
 *
 * A query is code. It runs only if the setup allows that, so judging a stored packet again runs nothing. */
#ifndef TRUTH_TRUTH_H
#define TRUTH_TRUTH_H

#include "packet/writer.h"
#include "truth/arrivals.h"
#include "truth/question.h"
#include "truth/row_table.h"

struct truth_request {
    const struct setup *setup;
    size_t metric;
    const struct arrivals *arrivals;
    struct packet *packet;       /* may be NULL, and then nothing is kept */
    const char *snapshot_sha256; /* of its input */
};

struct truth {
    struct columns columns;
    struct row_table expected;
    uint32_t inputs_read;        /* a bit for each */
    bool is_running;             /* so it can answer what the packet does not hold */
    int questions_max;           /* that a search may ask */
    const struct layout *layout; /* of the records of its answers */
    const char
        *counter; /* the column that was found to count a row's events, and is judged by size; or NULL */
    struct truth_inside *inside;
};

/* Borrows all that the request points to. */
MUST_USE bool truth_open(struct truth **out, const struct truth_request *request, struct error *error);
void truth_free(struct truth *truth);

/* Fills a table that has the truth's columns. READ_END if there is no answer: the packet lacks it, or the
 * query fails on such events. An answer that is kept goes into the packet. */
enum read_result truth_ask(struct truth *truth, const struct question *question, bool keeps,
                           struct row_table *rows, struct error *error);

/* What a search found is kept beside the answers, by name. A note that there is not is null. */
void truth_set_note(struct truth *truth, const char *name, struct span note);
struct span truth_note(const struct truth *truth, const char *name);

/* Adds all that was kept to the packet. Requires a truth that is running. */
MUST_USE bool truth_store(const struct truth *truth, struct packet_writer *writer, struct error *error);

struct truth_redaction {
    const struct setup *setup; /* the copy's */
    void (*rewrite)(void *context, struct record *record);
    void *context;
};

/* Copies the stored answers that were asked for, with each record rewritten. The copy's query never runs.
 * Requires a truth that is not running. */
MUST_USE bool truth_store_redacted(const struct truth *truth, struct packet_writer *writer,
                                   const struct truth_redaction *redaction, struct error *error);

/* Refuses SQL that DuckDB does not accept or that lacks a column which the contract or the pipeline names,
 * and sets each such query's `columns`. Reads no event. */
MUST_USE bool truth_check_queries(struct setup *setup, struct error *error);

/* Refuses a layout that names a column which there is not. */
MUST_USE bool truth_check_layout(const struct metric *resolved, const struct layout *layout,
                                 struct error *error);

#endif
