/* How earlier JSON texts were laid out: the bytes between their values. The records of a topic have few
 * layouts, and one comparison of those bytes then validates the names and the punctuation, and finds the slot
 * of the next value. Layouts that begin alike share their first pieces:
 *
 *     {"id":  value  ,"shop":{"name":  value  }}
 *                 `- ,"note":          value  ,"shop":{"name":  value  }}
 */
#ifndef WIRE_JSON_LAYOUT_H
#define WIRE_JSON_LAYOUT_H

#include "base/arena.h"
#include "base/memory.h"
#include "wire/json/step.h"

enum {
    JSON_LAYOUT_VALUES_MAX = 1000,
    JSON_PIECE_PADDED_BYTES = 32
};

struct json_piece {
    struct span bytes;
    struct json_piece *next;  /* after the value; NULL if the bytes end the text */
    struct json_piece *other; /* to try if the bytes differ */
    /* Of the value that follows. */
    const struct json_step *step;
    size_t slot_plus_one;
    int depth;
    /* The first bytes again, for a comparison of a fixed size, and a bit for each of them. */
    uint32_t padded_mask;
    char padded[JSON_PIECE_PADDED_BYTES];
};

/* Zeroed, it knows no layout. */
struct json_layouts {
    struct json_piece *first;
    LIST(struct json_piece) draft; /* the pieces of the text at hand, which they point into */
    size_t bytes;
    size_t unlearnt;
    struct arena arena;
};

/* Call it for each text that fits no layout. If it returns true, there is room to learn this one: fill the
 * draft, and call json_layouts_learn if the text proves valid. */
bool json_layouts_begin_draft(struct json_layouts *layouts);
void json_layouts_learn(struct json_layouts *layouts);

/* Leaves it as if zeroed. */
void json_layouts_forget(struct json_layouts *layouts);

#endif
