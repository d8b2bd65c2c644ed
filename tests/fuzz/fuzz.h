/* What the fuzz targets share. Each NAME_fuzz.c defines fuzz_one, and has its first inputs in seeds/NAME. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include "base/arena.h"
#include "base/buffer.h"
#include "spec/setup.h"

/* The arena is emptied after each input. */
void fuzz_one(struct span input, struct arena *arena);

/* Takes what precedes the next separator off `rest`; an empty span once there is no more. The part is a copy
 * with no byte to spare, so that the sanitizer sees a read past its end. It lasts as long as the input. */
struct span fuzz_part(struct span *rest, const char *separator);

/* An empty buffer that lasts as long as the input. */
struct buffer *fuzz_buffer(void);

/* Loading takes far longer than decoding, so each pair of texts, which must be constants, is loaded once. */
const struct setup *fuzz_setup(const char *pipeline, const char *contract);

/* Ends the run as a crash would, so that libFuzzer keeps the input. */
_Noreturn void fuzz_fail(const char *property, const char *file, int line);

#define REQUIRE(property) ((property) ? (void)0 : fuzz_fail(#property, __FILE__, __LINE__))

#endif
