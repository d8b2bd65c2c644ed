/* Takes the personal data out of a setup's records, one at a time. What stays of a record is what its rules
 * name; one that cannot be read is replaced whole. */
#ifndef REDACT_REDACTOR_H
#define REDACT_REDACTOR_H

#include "events/decoders.h"
#include "redact/field_rules.h"
#include "spec/setup.h"

struct redactor {
    const struct setup *setup;
    enum redaction redaction;
    struct pseudonyms pseudonyms;
    struct rules events[INPUTS_MAX];
    struct event_decoders decoders;
    bool has_no_side_records;        /* then malformed values need not be remembered */
    struct interner malformed;       /* the hashes of such values, by which their dead letters are known */
    LIST(uint32_t) malformed_inputs; /* the input of each */
    struct buffer key, value, headers;
    bool keeps_filter_values[INPUTS_MAX][FIELDS_MAX];
    bool keeps_columns[METRICS_MAX][FIELDS_MAX]; /* by the leaves of a query: see redact/query_rules.h */
    bool keeps_extra_columns; /* of changelog rows, under pseudonyms: one may be the primary key */
};

/* With `keeps_contract`, the values that the contract, its SQL and its lookup tables name are kept, so the
 * records still fit those files. Otherwise only the schema versions are.
 * Free the redactor even if this fails. */
MUST_USE bool redactor_begin(struct redactor *redactor, const struct setup *setup, enum redaction redaction,
                             bool keeps_contract, struct error *error);
void redactor_free(struct redactor *redactor);

/* Before the first record: the values in filters are kept, unless their field is an ID, a key or a group. */
void redactor_keep_filters(struct redactor *redactor);

/* Before the first record: the symbols of the enums in these schemas are kept. */
void redactor_keep_symbols(struct redactor *redactor, const struct attachments *attachments);

/* In these three, the record then points into the redactor, until the next call. */
void redactor_event(struct redactor *redactor, struct record *record);

/* A late record or a dead letter, after every event. */
void redactor_side_record(struct redactor *redactor, struct record *record);
void redactor_row(struct redactor *redactor, const struct rules *rules, const struct layout *layout,
                  struct record *record);

/* Appends a cell's packed group, as its rows and events then give it. */
void redactor_add_group(struct redactor *redactor, struct buffer *out, const struct metric *metric,
                        struct span group);

/* Calls `visit` for each value that the contract compares a field with, or lists for the generator. */
typedef void literal_visitor(void *context, const struct input *input, int field,
                             const struct literal *literal, bool is_hint);
void redactor_visit_literals(const struct contract *contract, literal_visitor *visit, void *context);

/* For people: the fields whose values stay, such as "ts, amount". */
void redactor_list_figures(const struct redactor *redactor, struct buffer *out);

#endif
