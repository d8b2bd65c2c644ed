#include "kafka/config/oauth_settings.h"

#include "base/http.h"
#include "base/text.h"
#include "kafka/oauth/token_source.h"

static const char GRANT_TYPE[] = "sasl.oauthbearer.grant.type";
static const char CA_LOCATION[] = "https.ca.location";
static const char CA_PEM[] = "https.ca.pem";

const char *oauth_usual_name(const char *name)
{
    if (strcmp(name, "sasl.oauthbearer.client.credentials.client.id") == 0) {
        return OAUTH_CLIENT_ID;
    }
    return strcmp(name, "sasl.oauthbearer.client.credentials.client.secret") == 0 ? OAUTH_CLIENT_SECRET
                                                                                  : name;
}

bool oauth_owns(const char *name)
{
    static const char *const names[] = {
        OAUTH_METHOD,     OAUTH_URL,       OAUTH_CLIENT_ID, OAUTH_CLIENT_SECRET, OAUTH_SCOPE,
        OAUTH_EXTENSIONS, OAUTH_URLENCODE, GRANT_TYPE,      CA_LOCATION,         CA_PEM};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* An empty value is none. */
static const char *given(const struct settings *settings, const char *name)
{
    const char *value = settings_get(settings, name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static bool says(const struct settings *settings, const char *name, const char *word)
{
    return given(settings, name) != NULL && span_is_folded(span_of(given(settings, name)), word);
}

static bool has_command(void)
{
    const char *command = getenv(TOKEN_COMMAND_VARIABLE);
    return command != NULL && command[0] != '\0';
}

static bool has_other_grant(const struct settings *settings)
{
    return given(settings, GRANT_TYPE) != NULL && !says(settings, GRANT_TYPE, "client_credentials");
}

bool oauth_is_left_to_library(const struct settings *settings)
{
    static const char metadata[] = "sasl.oauthbearer.metadata.authentication.type";
    return !has_command() &&
           (says(settings, "enable.sasl.oauthbearer.unsecure.jwt", "true") || has_other_grant(settings) ||
            (given(settings, metadata) != NULL && !says(settings, metadata, "none")));
}

void oauth_translate(struct settings *settings)
{
    static const char *const credentials[] = {OAUTH_CLIENT_ID, OAUTH_CLIENT_SECRET};
    /* librdkafka has no such key, and sends the two as they are. */
    for (size_t i = 0; says(settings, OAUTH_URLENCODE, "true") && i < COUNT_OF(credentials); i++) {
        if (given(settings, credentials[i]) != NULL) {
            settings_put(settings, credentials[i],
                         http_escape(&settings->arena, given(settings, credentials[i])));
        }
    }
    (void)settings_remove(settings, OAUTH_URLENCODE);
    if (given(settings, OAUTH_URL) != NULL && given(settings, OAUTH_METHOD) == NULL) {
        settings_put(settings, OAUTH_METHOD, "oidc");
    }
}

static bool check_encrypted(const char *url, struct error *error)
{
    return span_starts(span_of(url), "https://") ||
           (span_starts(span_of(url), "http://") && http_is_loopback(url)) ||
           error_set(error, OAUTH_URL " must begin with https://, since the client's secret is sent to it; "
                                      "http:// is taken only for loopback");
}

static bool check_server(const struct settings *settings, struct error *error)
{
    const char *url = given(settings, OAUTH_URL);
    if (url == NULL) {
        return error_set(error,
                         "sasl.mechanism=OAUTHBEARER needs a token, and nothing supplies one: set " OAUTH_URL
                         " with a client's ID and secret, or put a command that prints a token "
                         "in " TOKEN_COMMAND_VARIABLE);
    }
    if (span_starts(span_of(url), "file:")) {
        return error_set(error, OAUTH_URL
                         " names a file; to log in with the token in it, set " TOKEN_COMMAND_VARIABLE
                         "='cat FILE'");
    }
    if (!check_encrypted(url, error)) {
        return false;
    }
    struct span rest = span_of(strstr(url, "//") + 2);
    if (span_contains(span_split(&rest, '/'), span_of("@"))) {
        return error_set(error, OAUTH_URL " may not hold credentials; set " OAUTH_CLIENT_ID
                                          " and " OAUTH_CLIENT_SECRET);
    }
    bool lacks_id = given(settings, OAUTH_CLIENT_ID) == NULL;
    return (!lacks_id && given(settings, OAUTH_CLIENT_SECRET) != NULL) ||
           error_set(error, "to get an OAuth token, set %s",
                     lacks_id ? OAUTH_CLIENT_ID ", or clientId in the JAAS line"
                              : OAUTH_CLIENT_SECRET ", or clientSecret in the JAAS line");
}

static struct token_source *open_server(struct settings *settings)
{
    struct buffer encoded = {0};
    struct buffer pem = {0};
    const char *secret = given(settings, OAUTH_CLIENT_SECRET);
    text_add_base64(
        &encoded, span_of(arena_printf(&settings->arena, "%s:%s", given(settings, OAUTH_CLIENT_ID), secret)));
    struct token_server server = {
        .url = given(settings, OAUTH_URL),
        .credentials = buffer_move_text(&encoded, &settings->arena),
        .scope = given(settings, OAUTH_SCOPE),
        /* With "probe", librdkafka looks for the system's authorities. */
        .ca_path = says(settings, CA_LOCATION, "probe") ? NULL : given(settings, CA_LOCATION),
        .ca_text = given(settings, CA_PEM) != NULL
                       ? settings_unfold((struct setting){CA_PEM, given(settings, CA_PEM)}, &pem)
                       : NULL,
    };
    LIST_PUSH(settings->secrets, server.credentials);
    struct token_source *source = token_source_new(&server);
    buffer_free(&pem);
    return source;
}

bool oauth_prepare(struct settings *settings, struct error *error)
{
    bool uses_sasl = says(settings, "security.protocol", "sasl_ssl") ||
                     says(settings, "security.protocol", "sasl_plaintext");
    const char *mechanism = given(settings, "sasl.mechanisms") != NULL ? "sasl.mechanisms" : "sasl.mechanism";
    if (!uses_sasl || !says(settings, mechanism, "OAUTHBEARER")) {
        bool names_another = given(settings, mechanism) != NULL && !says(settings, mechanism, "OAUTHBEARER");
        return names_another || given(settings, OAUTH_URL) == NULL ||
               error_set(
                   error,
                   "to log in with OAuth, set security.protocol=SASL_SSL and sasl.mechanism=OAUTHBEARER");
    }
    if (oauth_is_left_to_library(settings)) {
        /* A signed assertion is as good as a secret. A cloud's metadata service is sent neither. */
        const char *url = given(settings, OAUTH_URL);
        return !has_other_grant(settings) || url == NULL || check_encrypted(url, error);
    }
    if (!has_command() && !check_server(settings, error)) {
        return false;
    }
    settings->tokens = has_command() ? token_source_new(NULL) : open_server(settings);
    return true;
}

const char **oauth_extensions(const struct settings *settings, size_t *count, struct arena *arena)
{
    const char *at = given(settings, OAUTH_EXTENSIONS) != NULL ? given(settings, OAUTH_EXTENSIONS) : "";
    const char **words = arena_new(arena, strlen(at) + 1, 2 * sizeof *words);
    struct buffer pair = {0};
    for (*count = 0; *at != '\0'; at += *at == ',') {
        for (pair.length = 0; *at != '\0' && *at != ','; at++) {
            at += at[0] == '\\' && at[1] != '\0';
            buffer_add_char(&pair, *at);
        }
        struct span value = span_trim(buffer_span(&pair));
        if (value.length > 0) {
            words[(*count)++] = arena_text(arena, span_split(&value, '='));
            words[(*count)++] = arena_text(arena, value.data != NULL ? value : span_of(""));
        }
    }
    buffer_free(&pair);
    return words;
}
