/* Files of events or results, told apart by their content, as records in arrival order. */
#ifndef CODEC_DUMP_H
#define CODEC_DUMP_H

#include "base/resources.h"
#include "codec/record.h"
#include "codec/source.h"
#include "spec/contract.h"

/* A column that a table may have. Its rows become JSON objects with these names, whatever the header's
 * spelling, and with numbers and times spelled as the type and format expect. */
struct column {
    const char *name;
    enum field_type type;
    const struct time_format *format; /* of a timestamp */
    bool required;
};

enum date_order {
    DATES_UNSTATED,
    DATES_DAY_FIRST,
    DATES_MONTH_FIRST
};

/* Answers to what a table leaves ambiguous. */
struct spelling_hints {
    char decimal_mark; /* '.', ',' or 0 */
    enum date_order date_order;
};

struct dump_request {
    const char *path;
    struct resources resources;
    struct span content; /* read in place of the file, if not null */
    LIST(struct column) columns;
    struct spelling_hints hints;
    struct shelf *shelf; /* takes an Avro file's schema; with none, its records are given as JSON */
    struct buffer notes; /* a line for each thing that the reader assumed or passed over */
};

void dump_request_free(struct dump_request *request);

/* The columns of a table of this contract's events. */
void dump_request_events(struct dump_request *request, const struct contract *contract);

MUST_USE bool dump_read(struct dump_request *request, struct record_sink sink, struct error *error);

/* One kind of file. `sample` is its beginning, from the first byte that is not white space. */
struct dump_format {
    bool (*recognises)(struct span sample);
    bool (*read)(struct dump_request *request, struct source *source, struct record_sink sink,
                 struct error *error);
};

enum {
    DUMP_SAMPLE_BYTES = 1 << 20
};

/* Whether a line is blank, a Markdown fence, or something that a Kafka tool prints beside the records. */
bool dump_is_chatter(struct span line);

/* The first line that is not chatter, taken off the sample. */
struct span dump_next_line(struct span *sample);

#endif
