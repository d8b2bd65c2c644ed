#include "kafka/config/oauth_settings.h"

#include "kafka/config/properties.h"
#include "support/rows.h"

#define BEARER "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n"
#define CLIENT OAUTH_CLIENT_ID "=ann\n" OAUTH_CLIENT_SECRET "=hunter2\n"
#define SERVER OAUTH_URL "=https://localhost/token\n"
#define OIDC OAUTH_METHOD "=oidc\n"
#define JAAS "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "

/* No row asks for a token. */
static const struct row {
    const char *name;
    const char *text;
    const char *packed;     /* NULL if it is refused */
    const char *message;    /* in the notes, or in the error */
    const char *extensions; /* each word, then a bar */
    bool needs_no_source;
} rows[] = {
    {"librdkafka's keys stay as they are", BEARER OIDC SERVER CLIENT, BEARER OIDC SERVER CLIENT},
    {"the JAAS line's options become keys",
     BEARER SERVER JAAS "clientId='ann' clientSecret=\"hunter2\" scope='a b' "
                        "extension_logicalCluster='lkc-1' extension_x='1,2';",
     BEARER SERVER CLIENT OAUTH_SCOPE "=a b\n" OAUTH_EXTENSIONS "=logicalCluster=lkc-1,x=1\\,2\n" OIDC,
     .extensions = "logicalCluster|lkc-1|x|1,2|"},
    {"Java's newer keys win over a later JAAS line",
     BEARER SERVER "sasl.oauthbearer.client.credentials.client.id=ann\n"
                   "sasl.oauthbearer.client.credentials.client.secret=hunter2\n" JAAS
                   "clientId=bob clientSecret=old;",
     BEARER SERVER CLIENT OIDC},
    {"Strimzi's options are taken",
     BEARER JAAS
     "oauth.token.endpoint.uri='https://localhost/token' oauth.client.id=ann oauth.client.secret=hunter2;",
     BEARER SERVER CLIENT OIDC},
    {"urlencode is done to the values",
     BEARER SERVER OAUTH_URLENCODE "=true\n" JAAS "clientId='a:n' clientSecret='hunter2+';",
     BEARER SERVER OAUTH_CLIENT_ID "=a%3An\n" OAUTH_CLIENT_SECRET "=hunter2%2B\n" OIDC},
    {"another option is noted", BEARER OIDC SERVER CLIENT JAAS "ssl.key.password=hunter2;",
     BEARER OIDC SERVER CLIENT, "only its client's ID"},
    {"a handler of one's own is named",
     BEARER OIDC SERVER CLIENT "sasl.login.callback.handler.class=my.Handler", BEARER OIDC SERVER CLIENT,
     "no equivalent: sasl.login.callback.handler.class"},
    {"extensions may be spaced", BEARER OIDC SERVER CLIENT OAUTH_EXTENSIONS "=a=1, b=x=y,\n",
     BEARER OIDC SERVER CLIENT OAUTH_EXTENSIONS "=a=1, b=x=y,\n", .extensions = "a|1|b|x=y|"},
    {"plain HTTP is taken on loopback", BEARER OIDC CLIENT OAUTH_URL "=http://[::1]:1/t\n",
     BEARER OIDC CLIENT OAUTH_URL "=http://[::1]:1/t\n"},
    {"but not elsewhere", BEARER CLIENT OAUTH_URL "=http://login.invalid/t", NULL,
     "must begin with https://"},
    {"nor where a name begins like loopback", BEARER CLIENT OAUTH_URL "=http://127.0.0.1.invalid/t", NULL,
     "must begin with https://"},
    {"nor where only the user is loopback", BEARER CLIENT OAUTH_URL "=http://localhost:80@login.invalid/",
     NULL, "must begin with https://"},
    {"nor for another grant",
     BEARER "sasl.oauthbearer.grant.type=jwt-bearer\n" OAUTH_URL "=http://login.invalid/t", NULL,
     "must begin with https://"},
    {"a URL may hold no password", BEARER CLIENT OAUTH_URL "=https://a:hunter2@localhost/", NULL,
     "may not hold credentials"},
    {"a file of Java's gets the command", BEARER OAUTH_URL "=file:///run/token", NULL, "'cat FILE'"},
    {"a missing secret is named", BEARER SERVER OAUTH_CLIENT_ID "=ann", NULL, "set " OAUTH_CLIENT_SECRET},
    {"a missing mechanism is named", SERVER CLIENT, NULL, "sasl.mechanism=OAUTHBEARER"},
    {"another mechanism needs no token", "sasl.mechanism=PLAIN\n" OIDC SERVER,
     "sasl.mechanism=PLAIN\n" OIDC SERVER, .needs_no_source = true},
    {"another grant is librdkafka's own", BEARER "sasl.oauthbearer.grant.type=jwt\n",
     BEARER "sasl.oauthbearer.grant.type=jwt\n", .needs_no_source = true},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct settings settings = {0};
    struct buffer text = {0};
    struct buffer notes = {0};
    struct error error;
    bool ok = properties_add_text(&settings, "a.conf", span_of(row->text), &notes, &error) &&
              properties_finish(&settings, &error) && oauth_prepare(&settings, &error);
    const char *said = ok ? buffer_text(&notes) : error.message;
    settings_pack(&settings, &text);
    assert_span_is(ok ? buffer_span(&text) : (struct span){0}, row->packed);
    assert_int_equal(settings.tokens != NULL, ok && !row->needs_no_source);
    if (row->message != NULL) {
        assert_contains(said, row->message);
    } else {
        assert_string_equal(said, "");
    }
    assert_null(strstr(said, "hunter2"));

    size_t count = 0;
    const char **words = oauth_extensions(&settings, &count, &settings.arena);
    text.length = 0;
    for (size_t i = 0; i < count; i++) {
        buffer_printf(&text, "%s|", words[i]);
    }
    assert_string_equal(buffer_text(&text), row->extensions != NULL ? row->extensions : "");
    buffer_free(&text);
    buffer_free(&notes);
    settings_free(&settings);
}

int main(void)
{
    return unsetenv("PARITYDRILL_TOKEN_COMMAND") != 0 || RUN_ROWS(rows, check_row);
}
