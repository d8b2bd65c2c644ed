/* Picks fields out of records by path: a.b, @key, @key.a, @value, @timestamp, @header.NAME.
 *
 * This is the seam between wire formats and everything else: a format is whatever can fill these values. JSON
 * is read bare, behind a schema registry's five-byte prefix, or inside Kafka Connect's envelope. */
#ifndef CODEC_SELECTOR_H
#define CODEC_SELECTOR_H

#include "codec/json.h"
#include "codec/record.h"

enum selection {
    SELECTED,
    SELECTED_NOTHING, /* the value is unreadable; fields of the key and headers are still filled */
    SELECTED_FOREIGN, /* the value is in a format that we do not read, which is no fault of the record */
};

struct selector;

struct selector *selector_new(unsigned json_options);
void selector_free(struct selector *selector);

/* The path's index among the values: 0 for the first that is added, and so on. */
size_t selector_add(struct selector *selector, const char *path);

/* The values and the problem last until the next call, and no longer than the record. */
enum selection selector_read(struct selector *selector, const struct record *record, struct value **values,
                             const char **problem);

/* The record's whole value, and the Connect schema that came with it. Either may be absent. */
const struct value *selector_root(const struct selector *selector);
const struct value *selector_schema(const struct selector *selector);

/* Emptied by each selector_read. */
struct arena *selector_scratch(struct selector *selector);

#endif
