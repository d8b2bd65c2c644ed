/* How to reach a cluster: its address, and librdkafka's client settings as kcat takes them. Values may be
 * secrets, so messages go through settings_redact. */
#ifndef KAFKA_CONFIG_SETTINGS_H
#define KAFKA_CONFIG_SETTINGS_H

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
    LIST(const char *) secrets;  /* also those that were replaced or left out */
    struct token_source *tokens; /* NULL unless oauth_prepare has set it */
    struct arena arena;
};

/* Replaces an earlier value. `bootstrap.servers` sets the address. */
void settings_put(struct settings *settings, const char *name, const char *value);

/* The same for a user's value, which must fit on one line. PEM text is kept so, with \n for each line break.
 */
MUST_USE bool settings_put_checked(struct settings *settings, struct setting setting, struct error *error);

/* The value as librdkafka takes it, which may live in `scratch`. */
const char *settings_unfold(struct setting setting, struct buffer *scratch);

/* Both give the value, or NULL. */
const char *settings_get(const struct settings *settings, const char *name);
const char *settings_remove(struct settings *settings, const char *name);

bool settings_is_secret(const char *name);

/* Has the value redacted from now on, if the name is that of a secret. */
void settings_keep_secret(struct settings *settings, struct setting setting);

/* Adds all but the address and the source of tokens. */
void settings_copy(struct settings *settings, const struct settings *from);

/* Reads what settings_pack wrote. For a user's file, see kafka/config/properties.h. `source` is for messages.
 */
MUST_USE bool settings_add_lines(struct settings *settings, const char *source, struct span text,
                                 struct error *error);

/* The pairs without the address, as lines: the value of PARITYDRILL_CLIENT_SETTINGS. */
void settings_pack(const struct settings *settings, struct buffer *out);

/* In a started pipeline: reads PARITYDRILL_BOOTSTRAP, which must be set, and PARITYDRILL_CLIENT_SETTINGS. */
MUST_USE bool settings_add_environment(struct settings *settings, struct error *error);

/* Appends the text, with each secret value, token and JWT replaced by "[redacted]". */
void settings_redact(const struct settings *settings, struct span text, struct buffer *out);

/* The same for a message that quotes a command's output. Always false. */
bool settings_redact_error(const struct settings *settings, struct error *error);
void settings_free(struct settings *settings);

#endif
