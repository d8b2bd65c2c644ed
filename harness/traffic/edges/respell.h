/* The same JSON, as another serializer might write it. */
#ifndef TRAFFIC_EDGES_RESPELL_H
#define TRAFFIC_EDGES_RESPELL_H

#include "base/buffer.h"

enum json_spelling {
    SPELLING_USUAL,
    SPELLING_REVERSED, /* the members in reverse order, with spaces and line breaks */
    SPELLING_ESCAPED, /* \u for all that is no ASCII letter or digit, and for each string's first character */
    SPELLING_NESTED,  /* another event, as a member before the others and as one after them */
    SPELLING_LARGE    /* one more member, of 70,000 bytes */
};

struct respelling {
    enum json_spelling spelling;
    struct span other;       /* for SPELLING_NESTED */
    struct span path;        /* of a member to replace; may be null */
    const char *replacement; /* the bytes of its value; NULL leaves it out */
};

/* Appends the text as it is unless it is a JSON object. */
void respell_json(struct buffer *out, struct span json, const struct respelling *how);

#endif
