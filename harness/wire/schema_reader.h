/* The side of a field reader for formats with a schema. For a record's key or its value, it finds the
 * writer's schema, and has that schema's format read the fields. */
#ifndef WIRE_SCHEMA_READER_H
#define WIRE_SCHEMA_READER_H

#include "wire/field_column.h"
#include "wire/field_slot.h"
#include "wire/schema_frame.h"

enum body_outcome {
    BODY_READ,
    BODY_MALFORMED, /* the record's fault */
    BODY_FAILED,    /* not its fault: the registry is down, or we do not read its format */
    BODY_IS_JSON,   /* it is for the JSON scanner */
};

struct schema_reader;

/* `values` are the field reader's, and must not move. */
struct schema_reader *schema_reader_new(const struct wire *wire, enum record_part part, bool folds_case,
                                        struct value *values);
void schema_reader_free(struct schema_reader *reader);

/* Before the first read. */
void schema_reader_add(struct schema_reader *reader, size_t index, struct span path,
                       struct field_request request);

/* Unless it is for the scanner, sets this reader's values, to absent if need be. `root` becomes an empty
 * object if the body is read, since only a wanted field is given as text. */
enum body_outcome schema_reader_read(struct schema_reader *reader, const struct record *record,
                                     struct value *root, const char **problem, struct error *error);

/* As field_reader_read_row, for a record that begins with the schema ID of the last body. There is a column
 * for each value, and this reader must have them all. */
bool schema_reader_read_row(struct schema_reader *reader, const struct record *record,
                            struct field_column *columns, size_t row);

/* The format of the last body that was not for the scanner. */
const struct wire_format *schema_reader_format(const struct schema_reader *reader);

/* Where the value of this index was last read; NULL if it is not one of this reader's. */
const struct field_slot *schema_reader_slot(const struct schema_reader *reader, size_t index);

#endif
