/* Inside a row decoder: where it looks for each field of a row. row_decoder.c sets it up from the layout, and
 * result_row.c reads records with it. */
#ifndef RESULTS_ROW_DECODER_H
#define RESULTS_ROW_DECODER_H

#include "results/result_row.h"
#include "wire/changelog.h"
#include "wire/field_reader.h"

/* The places where a field may be, as a run of the field reader's values. The first that is there wins. */
struct places {
    size_t first;
    size_t count;
    bool takes_objects; /* and arrays, even where it has several places */
    /* Of a nested field: the rest of its path, and the value that would hold it. */
    const char *member;
    size_t parent;
};

struct row_decoder {
    const struct contract *contract;
    const struct metric *metric;
    const struct layout *layout;
    struct field_reader *field_reader;
    struct field_reader *envelope;
    struct places start, end, status, version, metric_name, batch_metric, batch_values, deleted, operation;
    struct time_format date_format; /* for a bound with no time of day */
    struct time_format month_format, year_format;
    LIST(const char *) columns; /* the first name in each path */
    struct places *groups, *measures;
    struct change_list changes;
    struct buffer group, json;
    struct arena arena;
};

#endif
