/* Files of events or results, told apart by their content, as records in arrival order. */
#ifndef DUMPS_DUMP_H
#define DUMPS_DUMP_H

#include "base/resources.h"
#include "dumps/byte_stream.h"
#include "spec/input.h"
#include "wire/record.h"

/* A column that a table may have. Its rows become JSON objects with these names, whatever the header's
 * spelling, and with numbers and times spelled as the type and format expect. */
struct column {
    const char *name;
    enum field_type type;
    const struct time_format *format; /* of a timestamp */
    bool required;
    bool is_added_up; /* so its amounts must be of one currency */
};

enum date_order {
    DATES_UNSTATED,
    DATES_DAY_FIRST,
    DATES_MONTH_FIRST
};

enum backslashes {
    BACKSLASHES_UNSTATED,
    BACKSLASHES_ESCAPE,
    BACKSLASHES_LITERAL
};

/* Answers to what a table leaves ambiguous. */
struct spelling_hints {
    char decimal_mark; /* '.', ',' or 0 */
    enum date_order date_order;
    enum backslashes backslashes; /* between tabs */
};

struct dump_request {
    const char *path;
    struct resources resources;
    struct span content; /* read in place of the file, if not null */
    LIST(struct column) columns;
    const char *encoding; /* of a table with no byte order mark; NULL is UTF-8 */
    struct spelling_hints hints;
    struct schema_cache *cache; /* takes an Avro file's schema; with none, its records are given as JSON */
    bool is_array;              /* set likewise: it is one JSON array */
    bool is_table;              /* set before the first record: it is CSV or the like */
    struct buffer notes;        /* a line for each thing that the reader assumed or skipped */
};

void dump_request_free(struct dump_request *request);

/* The columns of a table of this contract's events. */
void dump_request_events(struct dump_request *request, const struct input *input);

/* The column that a heading or a member's name stands for: "Window Start" is window_start. NULL if none. */
const struct column *dump_find_column(const struct dump_request *request, struct span name);

/* Opens the file, as text unless it is of a form that holds records byte for byte. */
MUST_USE bool dump_open(struct byte_stream **out, const struct dump_request *request, struct error *error);
MUST_USE bool dump_read(struct dump_request *request, struct record_sink sink, struct error *error);

/* Each line of a file that a program of ours wrote, as a record. */
MUST_USE bool dump_read_lines(const char *path, struct record_sink sink, struct error *error);

/* One kind of file. `sample` is its beginning, from the first byte that is not white space. */
struct dump_format {
    bool (*recognises)(struct span sample);
    bool (*read)(struct dump_request *request, struct byte_stream *source, struct record_sink sink,
                 struct error *error);
};

enum {
    DUMP_SAMPLE_BYTES = 1 << 20
};

/* Whether a line is blank, a Markdown fence, or something that a Kafka tool prints beside the records. */
bool dump_is_tool_noise(struct span line);

/* The first line that is not such noise, taken off the sample. */
struct span dump_next_line(struct span *sample);

#endif
