/* Result records as rows: which cell, which figures. A record holds no row, one, or (in a changelog) several.
 */
#ifndef RESULTS_RESULT_ROW_H
#define RESULTS_RESULT_ROW_H

#include "dumps/dump.h"
#include "spec/pipeline.h"
#include "wire/value.h"

enum row_status {
    STATUS_UNSTATED,
    STATUS_PROVISIONAL,
    STATUS_STALE,
    STATUS_FINAL
};

extern const char *const row_status_names[];

enum row_kind {
    ROW_SET,
    ROW_DELETE,
    ROW_DELETE_BY_KEY, /* a tombstone or a delete that does not say which cell it means */
    ROW_DELETE_ALL,
    ROW_UNREADABLE,
};

/* Valid for the length of the visit. */
struct row {
    enum row_kind kind;
    bool is_replaced;   /* a delete that is the first half of an update */
    bool lacks_old_row; /* an update that has no such half */
    bool in_seconds;    /* its window was read as milliseconds, and seems to be in seconds */
    int64_t start_ms;
    int64_t wrong_end_ms; /* the end that it gives, if that is not its window's; else TIME_NONE */
    struct value image;   /* all its columns, in a changelog or a flattened delete */
    struct span group;    /* as event_pack_fields packs it */
    struct decimal values[MEASURES_MAX]; /* null where the row has none */
    enum row_status status;
    struct decimal version;
    const char *problem;    /* of an unreadable row */
    const char *key_to_fix; /* the layout's key that bears on the problem */
    uint32_t measures_present;
    uint64_t groups_present; /* a bit for each of the first 64 */
};

#define ROW_DELETE_PROBLEM "it is a delete, and neither its columns nor its Kafka key say of which row"

struct row_decoder;

struct row_decoder *row_decoder_new(const struct contract *contract, const struct metric *metric,
                                    const struct layout *layout, const struct engine *engine);
void row_decoder_free(struct row_decoder *decoder);

/* The metric as it is decoded. A query's columns are all groups; until they are known, those of its key are,
 * or with no key, the whole value. */
const struct metric *row_decoder_metric(const struct row_decoder *decoder);

/* Whether it looks in this column. The others are a row's extra columns. */
bool row_decoder_reads(const struct row_decoder *decoder, struct span column);

typedef void row_visitor(void *context, const struct row *row, const struct record *record);

/* Rows whose `metric` field names another of the contract's metrics are skipped. Fails only on a format
 * that we do not read. */
MUST_USE bool row_decode(struct row_decoder *decoder, const struct record *record, row_visitor *visit,
                         void *context, struct error *error);

/* The columns of a table of these rows. */
void row_request_columns(struct dump_request *request, const struct contract *contract,
                         const struct metric *metric, const struct layout *layout);

#endif
