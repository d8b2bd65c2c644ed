#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_write(struct error *error, enum error_kind kind, const char *format, ...)
{
    /* The arguments may point into the old message. */
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(error->message, message, sizeof message);
    error->kind = kind;
}

void error_add_prefix(struct error *error, const char *format, ...)
{
    char prefix[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    error_write(error, error->kind, "%s: %s", prefix, error->message);
}
