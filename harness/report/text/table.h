/* Rows of named columns, written once by the caller and laid out as an aligned table, as JSON or as CSV.
 * Users' text stays text in each: it can neither drive a terminal nor be a spreadsheet's formula. */
#ifndef REPORT_TEXT_TABLE_H
#define REPORT_TEXT_TABLE_H

#include "base/spill.h"
#include "spec/contract.h"

enum listing_form {
    LISTING_TEXT,
    LISTING_JSON, /* members of an object that the caller has opened */
    LISTING_JSON_LINES,
    LISTING_CSV, /* with no header but the row that the caller writes as one */
};

struct listing_column {
    const char *heading;
    size_t width;
};

/* Zero it and set the first two, and the next two for LISTING_TEXT and LISTING_JSON. It serves for one table
 * after another. */
struct listing {
    struct buffer *out;
    enum listing_form form;
    struct spill *spill;
    struct spool *text; /* whose open buffer is `out` */
    const char *title;
    bool is_record;
    size_t column;                       /* how many cells the present row has */
    LIST(struct listing_column) columns; /* of a text table, which waits here until its widths are known */
    struct spool cells;
    struct buffer scratch;
    struct arena arena; /* callers may use it; it is emptied when the table is closed */
};

/* A table. Every row has the same columns. In text, a table with no rows and a column of nulls are left out.
 */
void listing_open(struct listing *listing, const char *name, const char *title);
void listing_end_row(struct listing *listing);

/* One row, which is an object in JSON and a line for each column in text. With no name, its members are the
 * enclosing object's. */
void listing_open_record(struct listing *listing, const char *name, const char *title);

/* Ends a table or a record, and frees what it held. */
void listing_close(struct listing *listing);

/* A line of prose in text; nothing in the other forms. */
void listing_say(struct listing *listing, const char *format, ...) PRINTF_LIKE(2, 3);

void listing_span(struct listing *listing, const char *column, struct span text);
void listing_text(struct listing *listing, const char *column, const char *text);
void listing_integer(struct listing *listing, const char *column, int64_t value);
void listing_boolean(struct listing *listing, const char *column, bool value);
void listing_decimal(struct listing *listing, const char *column, struct decimal value);

/* Null for TIME_NONE, or any number that is no time. */
void listing_time(struct listing *listing, const char *column, int64_t time_ms);

/* The same, but text gives it in the zone of the metric's windows. The metric may be NULL. */
void listing_window_time(struct listing *listing, const char *column, const struct metric *metric,
                         int64_t time_ms);

/* An array in JSON and CSV. Text shows the first `shown`. */
void listing_texts(struct listing *listing, const char *column, struct text_list texts, size_t shown);

/* Valid JSON, which the other forms show as text. */
void listing_json(struct listing *listing, const char *column, struct span json);

/* Objects in JSON and CSV, and "name=value" in text. */
void listing_group(struct listing *listing, const struct metric *metric, struct span group);
void listing_figures(struct listing *listing, const char *column, const struct metric *metric,
                     const struct decimal *figures);

#endif
