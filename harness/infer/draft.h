/* A first contract and pipeline file, guessed from samples. Every column is a loan from those samples. */
#ifndef INFER_DRAFT_H
#define INFER_DRAFT_H

#include "infer/event_sample.h"
#include "spec/contract.h"

enum {
    DRAFT_GROUPS_MAX = 8,
    DRAFT_FILTER_VALUES_MAX = 63
};

#define DRAFT_SQL_ADVICE                                                                                     \
    "A join, a session, a ranking or a row for each event is written in SQL: see docs/sql-guide.md"

/* What the user has said, which is then not guessed. Zeroed, it says nothing. */
struct draft_options {
    const char *name;
    const char *engine;
    const char *registry;
    const char *id, *time;
    struct text_list group_by;
    int64_t window_ms;
};

/* Which of the records with one ID count. */
enum draft_keep {
    DRAFT_KEEP_ALL,
    DRAFT_KEEP_FIRST,
    DRAFT_KEEP_LATEST /* they are a change stream */
};

struct draft_id {
    const struct sample_column *field; /* NULL if no field names an event */
    enum draft_keep keep;
};

struct draft_window {
    const struct sample_column *time; /* of the events */
    struct grid grid;
    const struct sample_column *bound; /* the results' column that places a row in time; may be NULL */
    bool bound_is_end;
    const struct zone *time_zone, *bound_zone; /* in which those two are written, if they name none */
};

enum draft_condition {
    DRAFT_ONE_OF,
    DRAFT_NONE_OF,
    DRAFT_AT_LEAST,
    DRAFT_AT_MOST,
    DRAFT_EXISTS
};

struct draft_filter {
    const struct sample_column *field; /* NULL if all events pass */
    enum draft_condition condition;
    uint64_t values; /* bit N: the field's Nth value is listed */
    double limit;
};

struct draft_group {
    const struct sample_column *field;
    const struct sample_column *column; /* of the results; may be NULL */
};

struct draft_measure {
    const char *name;
    enum measure_kind kind;
    const struct sample_column *field;  /* NULL for a count of events */
    const struct sample_column *factor; /* that the field is multiplied by; may be NULL */
    const char *column;                 /* NULL unless the results have it under another name */
    size_t rows_matched;                /* how many sample results the sample events reproduce under it */
};

struct draft {
    const struct draft_options *options;
    const struct event_sample *events;
    const struct event_sample *results; /* NULL if there are none */
    struct draft_id id;
    struct draft_window window;
    struct draft_filter filter;
    const struct sample_column *key;
    struct draft_group groups[DRAFT_GROUPS_MAX];
    size_t group_count;
    struct draft_measure measures[MEASURES_MAX];
    size_t measure_count;
    size_t repeated_rows;   /* in a table of results, which should have one for each cell */
    bool rows_are_updated;  /* the results have differing rows for one cell */
    struct buffer unplaced; /* the results' columns that nothing explains */
    struct buffer doubts;   /* a line for each guess that the samples cannot confirm */
    struct arena arena;
};

/* Zero the draft, and set its options and samples. Free it even if this fails. */
MUST_USE bool draft_guess(struct draft *draft, struct error *error);
void draft_free(struct draft *draft);

/* Adds a measure under a name that no other has. */
void draft_add_measure(struct draft *draft, const char *name, struct draft_measure measure);

/* Whether a field looks like a quantity, and not like a code or a time. */
bool draft_is_amount(const struct draft *draft, const struct sample_column *field);

#endif
