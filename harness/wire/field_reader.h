/* Picks fields out of records by path: a.b, @key, @key.a, @value, @timestamp, @header.NAME.
 *
 * This is the seam between wire formats and everything else: a format is whatever can fill these values. JSON
 * is read bare, behind a schema registry's five-byte prefix, or inside Kafka Connect's envelope with its
 * decimals; other formats as the wire says. */
#ifndef WIRE_FIELD_READER_H
#define WIRE_FIELD_READER_H

#include "wire/field_column.h"
#include "wire/field_slot.h"
#include "wire/json/scan.h"
#include "wire/schema_frame.h"

enum field_read {
    FIELDS_READ,
    FIELDS_MALFORMED, /* the value is unreadable; fields of the key and headers are still filled */
    FIELDS_FAILED,    /* through no fault of the record: a format that we do not read, a registry that is down
                       */
};

struct field_reader;

struct field_reader *field_reader_new(unsigned json_options);
void field_reader_free(struct field_reader *field_reader);

/* The path's index among the values: 0 for the first that is added, and so on. */
size_t field_reader_add(struct field_reader *field_reader, const char *path);

/* Before the first read. Without a wire, all is JSON. */
void field_reader_set_wire(struct field_reader *field_reader, const struct wire *wire);
void field_reader_expect(struct field_reader *field_reader, size_t index, struct field_request request);

/* The values and the problem last until the next call, and no longer than the record. */
enum field_read field_reader_read(struct field_reader *field_reader, const struct record *record,
                                  struct value **values, const char **problem);

/* The same for a batch of records, with a column for each value. The columns are the reader's. Make them once
 * all paths are added, and clear them before each batch. */
struct field_column *field_reader_make_columns(struct field_reader *field_reader);
void field_reader_clear_columns(struct field_reader *field_reader);

/* Reads a sound record that is like those before it, and whose wanted fields are scalars of its value,
 * straight into a row. The texts last as long as the record and its schema. False for any other record, of
 * which it may have written a part; field_reader_read takes those, and so makes later ones known. It may read
 * on to `readable_end`. */
bool field_reader_read_row(struct field_reader *field_reader, const struct record *record,
                           const char *readable_end, size_t row);

/* Of the last FIELDS_FAILED. */
enum error_kind field_reader_failure_kind(const struct field_reader *field_reader);

/* The format in which the last record's value was read (NULL for JSON), and where the value of this index lay
 * in it (or NULL). */
const struct wire_format *field_reader_format(const struct field_reader *field_reader);
const struct field_slot *field_reader_slot(const struct field_reader *field_reader, size_t index);

/* The record's whole value, and the Connect schema that came with it. Either may be absent. For the members
 * of a value with a schema, select @value. */
const struct value *field_reader_root(const struct field_reader *field_reader);
const struct value *field_reader_schema(const struct field_reader *field_reader);

/* Emptied by each field_reader_read. */
struct arena *field_reader_scratch(struct field_reader *field_reader);

#endif
