/* The per-record JSON scanner.
 *
 * One pass validates a whole text (RFC 8259, UTF-8 included) and notes where the wanted fields are. It builds
 * no tree and leaves numbers as text, so they stay exact. The wanted paths form a trie:
 *
 *     id, shop.name, shop.city      root -> id
 *                                        -> shop -> name, city
 *                                        -> "shop.name", "shop.city"     (a key may hold a dot, as in CSV)
 *
 * Of two equal keys the last wins. Only a string with escapes is copied, into the caller's scratch arena.
 * A text that is laid out as an earlier one takes a shorter way: see wire/json/layout.h. */
#ifndef WIRE_JSON_SCAN_H
#define WIRE_JSON_SCAN_H

#include "base/arena.h"
#include "base/buffer.h"
#include "wire/value.h"

enum {
    JSON_DEPTH_MAX = 128
};

enum json_option {
    JSON_FOLD_CASE = 1,  /* match keys whatever their ASCII case */
    JSON_RAW_BYTES = 2,  /* let strings hold bytes that are not UTF-8, as kcat writes them */
    JSON_INNER_DOTS = 4, /* let a.b.c find {"a": {"b.c": 1}} too */
};

/* Zero it and set the options. It learns from what it scans, so only one thread may use it. */
struct json_query {
    unsigned options;
    struct json_step *root;
    size_t slot_count;
    struct json_layouts *layouts;
    struct arena arena;
};

/* The slot that json_scan fills with this dotted path. The empty path is the whole text. */
size_t json_query_add(struct json_query *query, struct span path);
void json_query_free(struct json_query *query);

/* Fills every slot. Returns NULL, or what is wrong with the text. */
const char *json_scan(const struct json_query *query, struct span text, struct value *slots,
                      struct arena *scratch);

/* The whole text as one value. Returns NULL, or what is wrong. */
const char *json_parse(struct span text, unsigned options, struct value *out, struct arena *scratch);

/* Walks an object or an array that the scanner has accepted. Any other value has no items. */
struct json_items {
    struct span rest;
    bool named;
};

struct json_items json_items_of(const struct value *container);
bool json_items_next(struct json_items *items, struct span *name, struct value *item, struct arena *scratch);
struct value json_member(const struct value *object, const char *name, struct arena *scratch);

#endif
