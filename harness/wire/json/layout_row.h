/* The shortest way through a JSON text: by a known layout, straight into a row of columns. */
#ifndef WIRE_JSON_LAYOUT_ROW_H
#define WIRE_JSON_LAYOUT_ROW_H

#include "wire/field_column.h"
#include "wire/json/scan.h"

/* Takes a text that json_scan has learnt the layout of, and whose values are strings of plain ASCII, numbers
 * of up to 18 digits with no exponent, booleans and nulls. False for any other, of which it may have written
 * a part. `columns` has a spare one, then one for each slot. It may read bytes past the text, up to
 * `readable_end`. */
bool json_read_row(const struct json_query *query, struct span text, const char *readable_end,
                   struct field_column *columns, size_t row);

#endif
