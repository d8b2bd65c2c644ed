/* Text files in any encoding, as UTF-8, through iconv. */
#ifndef BASE_ENCODING_H
#define BASE_ENCODING_H

#include "base/buffer.h"

struct text_converter;

/* The encoding that a byte order mark at the start names; NULL if there is none. */
const char *encoding_of_mark(struct span start);

/* For a file that belongs to a contract, which is seldom in the encoding of an export beside it: NULL if it
 * is UTF-8 text, and else `name`. */
const char *encoding_unless_utf8(const char *name, struct span content);

/* Takes iconv's name for it, and borrows the name. NULL is UTF-8, which is checked and left as it is. */
MUST_USE bool encoding_open(struct text_converter **out, const char *name, struct error *error);
void encoding_close(struct text_converter *encoding);

/* Appends the bytes as UTF-8, and leaves in them a last character that is not whole, unless the file `ends`
 * here. On failure `out` ends where the bad bytes begin, and the message lacks the file and line. */
MUST_USE bool encoding_convert(struct text_converter *encoding, struct buffer *out, struct span *bytes,
                               bool ends, struct error *error);

/* A whole file, by its byte order mark, or else in the encoding of this name unless it is UTF-8. A failure
 * gives the path and line. */
MUST_USE bool encoding_read_whole(struct buffer *out, struct span bytes, const char *name, const char *path,
                                  struct error *error);

#endif
