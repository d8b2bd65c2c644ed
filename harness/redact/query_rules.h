/* What redaction does with a query's columns. Nothing is known of where a column's values come from, so a
 * whole number may be anyone's ID, and gets a pseudonym as text does. Times and amounts stay. */
#ifndef REDACT_QUERY_RULES_H
#define REDACT_QUERY_RULES_H

#include "redact/redactor.h"
#include "truth/truth.h"

/* Before the others: decides which columns stay. */
void query_rules_choose(struct redactor *redactor, const struct truth *truth);

/* For published rows and kept answers alike, so that equal values stay equal. */
void query_rules_add(struct rules *rules, const struct redactor *redactor, const struct truth *truth,
                     const struct layout *layout);

/* Appends the packed key and values of a row, as its redacted records give them. Either may be empty. */
void query_rules_redact_row(struct buffer *out, struct redactor *redactor, const struct truth *truth,
                            struct span key, struct span values);

/* For people: adds the columns whose values stay. */
void query_rules_list_kept(struct buffer *out, const struct redactor *redactor, const struct truth *truth);

#endif
