#include "kafka/config/jaas.h"

#include "base/env_expand.h"
#include "kafka/config/oauth_settings.h"
#include "kafka/oauth/token_source.h"

/* Until jaas_finish, an OAuth option is kept under this and librdkafka's name for it. */
#define PENDING "login.option."

static const struct setting password_options[] = {
    {"username", "sasl.username"}, {"password", "sasl.password"}, {0}};

/* Those that begin with "oauth." are Strimzi's. */
static const struct setting oauth_options[] = {
    {"clientId", PENDING OAUTH_CLIENT_ID},
    {"clientSecret", PENDING OAUTH_CLIENT_SECRET},
    {"scope", PENDING OAUTH_SCOPE},
    {"ssl.truststore.location", PENDING "https.truststore.location"},
    {"ssl.truststore.password", PENDING "https.truststore.password"},
    {"ssl.truststore.type", PENDING "https.truststore.type"},
    {"ssl.truststore.certificates", PENDING "https.ca.pem"},
    {"oauth.client.id", PENDING OAUTH_CLIENT_ID},
    {"oauth.client.secret", PENDING OAUTH_CLIENT_SECRET},
    {"oauth.scope", PENDING OAUTH_SCOPE},
    {"oauth.token.endpoint.uri", PENDING OAUTH_URL},
    {"oauth.ssl.truststore.location", PENDING "https.truststore.location"},
    {"oauth.ssl.truststore.password", PENDING "https.truststore.password"},
    {"oauth.ssl.truststore.type", PENDING "https.truststore.type"},
    {0},
};

static const char EXTENSION[] = "extension_";

struct login {
    struct settings *settings;
    const struct setting *options; /* each module's name for one, and ours */
    bool expands_variables;
    struct buffer extensions;
    bool has_others;
};

/* A bare word, or text in either kind of quotes. False if there is none, or a quote is left open. */
static bool take_word(const char **at, struct buffer *word)
{
    word->length = 0;
    *at += strspn(*at, " \t\r\n");
    char quote = **at;
    if (quote != '"' && quote != '\'') {
        size_t length = strcspn(*at, " \t\r\n=;");
        buffer_add(word, (struct span){*at, length});
        *at += length;
        return length > 0;
    }
    for (++*at; **at != quote; ++*at) {
        *at += **at == '\\';
        if (**at == '\0') {
            return false;
        }
        buffer_add_char(word, **at);
    }
    ++*at;
    return true;
}

static bool take_sign(const char **at, char sign)
{
    *at += strspn(*at, " \t\r\n");
    bool there = **at == sign;
    *at += there && sign != '\0';
    return there;
}

static void add_extension(struct buffer *extensions, const char *name, const char *value)
{
    buffer_separate(extensions, ",");
    buffer_printf(extensions, "%s=", name);
    for (; *value != '\0'; value++) {
        buffer_add_text(extensions, *value == ',' || *value == '\\' ? "\\" : "");
        buffer_add_char(extensions, *value);
    }
}

static bool put_option(struct login *login, const char *name, struct span value, struct error *error)
{
    const struct setting *option = login->options;
    while (option->name != NULL && strcmp(option->name, name) != 0) {
        option++;
    }
    if (option->name == NULL && !(login->options == oauth_options && span_starts(span_of(name), EXTENSION))) {
        login->has_others = true;
        return true;
    }
    struct buffer expanded = {0};
    buffer_add(&expanded, login->expands_variables ? span_of("") : value);
    bool ok = !login->expands_variables || env_expand(&expanded, value, NULL, error);
    if (option->name == NULL) {
        add_extension(&login->extensions, name + strlen(EXTENSION), buffer_text(&expanded));
    } else {
        ok = ok && settings_put_checked(login->settings,
                                        (struct setting){option->value, buffer_text(&expanded)}, error);
    }
    buffer_free(&expanded);
    return ok || error_prefix(error, "sasl.jaas.config");
}

/* NULL, with a note, for a module that we cannot stand in for. */
static const struct setting *find_options(struct span module, struct buffer *notes)
{
    if (span_contains(module, span_of(".PlainLoginModule")) ||
        span_contains(module, span_of(".ScramLoginModule"))) {
        return password_options;
    }
    if (span_contains(module, span_of(".OAuthBearerLoginModule"))) {
        return oauth_options;
    }
    buffer_printf(
        notes, "sasl.jaas.config is left out, since its module is not that of PLAIN, SCRAM or OAuth: %s\n",
        span_contains(module, span_of("Krb5"))
            ? "for Kerberos, set sasl.kerberos.principal and sasl.kerberos.keytab"
            : "for a scheme such as AWS IAM, set sasl.mechanism=OAUTHBEARER, and put a command that "
              "prints a token in " TOKEN_COMMAND_VARIABLE);
    return NULL;
}

bool jaas_put_login(struct settings *settings, const char *line, bool expand_variables, struct buffer *notes,
                    struct error *error)
{
    struct buffer name = {0};
    struct buffer value = {0};
    bool well_formed = take_word(&line, &name) && take_word(&line, &value);
    struct login login = {settings, well_formed ? find_options(buffer_span(&name), notes) : NULL,
                          expand_variables};
    bool ok = true;
    while (ok && login.options != NULL && well_formed && !take_sign(&line, ';') && !take_sign(&line, '\0')) {
        well_formed = take_word(&line, &name) && take_sign(&line, '=') && take_word(&line, &value);
        ok = !well_formed || put_option(&login, buffer_text(&name), buffer_span(&value), error);
    }
    if (ok && login.extensions.length > 0) {
        ok = settings_put_checked(
            settings, (struct setting){PENDING OAUTH_EXTENSIONS, buffer_text(&login.extensions)}, error);
    }
    if (login.has_others) {
        buffer_printf(notes, "sasl.jaas.config: only its %s are carried over\n",
                      login.options == oauth_options
                          ? "client's ID and secret, scope, extensions and trust store"
                          : "username and password");
    }
    buffer_free(&login.extensions);
    buffer_free(&name);
    buffer_free(&value);
    return ok && (well_formed || error_set(error, "sasl.jaas.config must be written MODULE required "
                                                  "NAME=\"VALUE\" NAME=\"VALUE\";"));
}

void jaas_finish(struct settings *settings)
{
    for (size_t i = 0; i < settings->pairs.count;) {
        struct setting option = settings->pairs.items[i];
        if (!span_starts(span_of(option.name), PENDING)) {
            i++;
            continue;
        }
        (void)settings_remove(settings, option.name);
        if (settings_get(settings, option.name + strlen(PENDING)) == NULL) {
            settings_put(settings, option.name + strlen(PENDING), option.value);
        }
    }
}
