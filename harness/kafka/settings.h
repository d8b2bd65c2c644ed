/* How to reach a cluster: its address, and librdkafka's client settings as kcat takes them. Values may be
 * secrets, so messages go through settings_redact. */
#ifndef KAFKA_SETTINGS_H
#define KAFKA_SETTINGS_H

#include "base/arena.h"
#include "base/buffer.h"

struct setting {
    const char *name;
    const char *value;
};

/* Zeroed settings are empty. */
struct settings {
    const char *bootstrap; /* NULL until it is known */
    LIST(struct setting) pairs;
    struct arena arena;
};

/* Replaces an earlier value. `bootstrap.servers` sets the address. */
void settings_put(struct settings *settings, const char *name, const char *value);

/* One "key=value". */
MUST_USE bool settings_add(struct settings *settings, struct span assignment, struct error *error);

/* A "key=value" a line; blank lines and those that begin with '#' are skipped. `source` is for messages. */
MUST_USE bool settings_add_lines(struct settings *settings, const char *source, struct span text,
                                 struct error *error);
MUST_USE bool settings_add_file(struct settings *settings, const char *path, struct error *error);

/* The pairs without the address, as lines: the value of PARITYDRILL_CLIENT_SETTINGS. */
void settings_pack(const struct settings *settings, struct buffer *out);

/* In a started pipeline: reads PARITYDRILL_BOOTSTRAP, which must be set, and PARITYDRILL_CLIENT_SETTINGS. */
MUST_USE bool settings_add_environment(struct settings *settings, struct error *error);

/* Appends the text, with each secret value replaced by "[redacted]". */
void settings_redact(const struct settings *settings, struct span text, struct buffer *out);
void settings_free(struct settings *settings);

#endif
