/* Floats and decimals as binary formats hold them, and as text. */
#ifndef WIRE_BINARY_NUMBER_H
#define WIRE_BINARY_NUMBER_H

#include "base/decimal.h"
#include "wire/value.h"

/* Appends a float (`single`) or a double as the shortest digits that give it back, and gives the kind of
 * value that the text is. NaN and the infinities are strings. */
enum value_kind binary_number_write_real(struct buffer *out, uint64_t bits, bool single);

/* The bits of `narrow` if `single`, else of `wide`. */
uint64_t binary_number_real_bits(double wide, float narrow, bool single);

/* Appends a big-endian integer in two's complement, over ten to the `scale`. False if it is empty or huge. */
bool binary_number_write_decimal(struct buffer *out, struct span bytes, int64_t scale);

/* The fewest bytes that hold such an integer, and the integer in at least that many. */
size_t binary_number_length(int128 integer);
void binary_number_add_integer(struct buffer *out, int128 integer, size_t length);

struct field_request;

/* As field_request_give_number, with the shortest decimal that gives this real back. False unless that has as
 * few digits as most amounts do. */
bool binary_number_give_real(const struct field_request *request, uint64_t bits, bool single);

/* Big-endian two's complement. False unless there are one to eight bytes. */
bool binary_number_read_short_integer(struct span bytes, int64_t *out);

#endif
