#include "support/instant.h"

#include <time.h>

#include "support/rows.h"

int64_t instant_ms(const char *text)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%d %H:%M", &parts);
    if (rest != NULL && *rest == ':') {
        rest = strptime(rest, ":%S", &parts);
    }
    if (rest == NULL || strlen(rest) != (*rest == '.' ? 4 : 0)) {
        FAIL("'%s' is not a time such as 2026-03-01 10:00:30.250", text);
    }
    return (int64_t)timegm(&parts) * 1000 + (*rest == '.' ? strtol(rest + 1, NULL, 10) : 0);
}
