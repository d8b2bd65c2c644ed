/* Expected times, worked out by the C library so that they owe nothing to the code under test. */
#ifndef SUPPORT_INSTANT_H
#define SUPPORT_INSTANT_H

#include <stdint.h>

/* Reads "2026-03-01 10:00", with optional ":30" and ".250", as UTC milliseconds. */
int64_t instant_ms(const char *text);

#endif
