/* The client settings of an OAuth login. They are kept under librdkafka's names, for the pipeline's sake, but
 * we get the tokens ourselves, since many builds of librdkafka cannot. */
#ifndef KAFKA_CONFIG_OAUTH_SETTINGS_H
#define KAFKA_CONFIG_OAUTH_SETTINGS_H

#include "kafka/config/settings.h"

#define OAUTH_METHOD "sasl.oauthbearer.method"
#define OAUTH_URL "sasl.oauthbearer.token.endpoint.url"
#define OAUTH_CLIENT_ID "sasl.oauthbearer.client.id"
#define OAUTH_CLIENT_SECRET "sasl.oauthbearer.client.secret"
#define OAUTH_SCOPE "sasl.oauthbearer.scope"
#define OAUTH_EXTENSIONS "sasl.oauthbearer.extensions"
#define OAUTH_URLENCODE "sasl.oauthbearer.header.urlencode"

/* The client's ID and secret have a second name each, in Java and in newer librdkafka. Others stay as they
 * are. */
const char *oauth_usual_name(const char *name);

/* Whether it is a key that we act on, which librdkafka need not know. */
bool oauth_owns(const char *name);

/* Whether the settings ask for a way to get tokens that only librdkafka has, such as a signed assertion. */
bool oauth_is_left_to_library(const struct settings *settings);

/* Call it once all of the user's settings are in. Adds what librdkafka needs and Java leaves unsaid. */
void oauth_translate(struct settings *settings);

/* Sets `tokens` if the settings need it, or says what they lack. Asks for no token yet. */
MUST_USE bool oauth_prepare(struct settings *settings, struct error *error);

/* The SASL extensions, each name followed by its value, in the arena. */
const char **oauth_extensions(const struct settings *settings, size_t *count, struct arena *arena);

#endif
