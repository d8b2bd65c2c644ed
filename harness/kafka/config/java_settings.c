#include "kafka/config/java_settings.h"

#include <inttypes.h>
#include <librdkafka/rdkafka.h>

#include "kafka/config/oauth_settings.h"

static const struct renaming {
    const char *java;
    const char *ours; /* NULL if there is no equivalent */
    int64_t divisor;  /* for a number in another unit */
    bool shared;      /* librdkafka has the name too */
} renamings[] = {
    {"ssl.truststore.certificates", "ssl.ca.pem"},
    {"ssl.keystore.certificate.chain", "ssl.certificate.pem"},
    {"ssl.keystore.key", "ssl.key.pem"},
    {"ssl.truststore.location", "ssl.truststore.location"},
    {"ssl.truststore.password", "ssl.truststore.password"},
    {"ssl.truststore.type", "ssl.truststore.type"},
    {"ssl.keystore.type", "ssl.keystore.type"},
    {"max.request.size", "message.max.bytes"},
    {"buffer.memory", "queue.buffering.max.kbytes", 1024},
    {"fetch.max.wait.ms", "fetch.wait.max.ms"},
    {"send.buffer.bytes", "socket.send.buffer.bytes"},
    {"receive.buffer.bytes", "socket.receive.buffer.bytes"},
    {"sasl.jaas.config"},
    {"sasl.login.callback.handler.class"},
    {"sasl.oauthbearer.jwt.retriever.class"},
    {"key.serializer"},
    {"value.serializer"},
    {"key.deserializer"},
    {"value.deserializer"},
    /* Their values are the names of Java's classes and ciphers. */
    {"partition.assignment.strategy", .shared = true},
    {"ssl.cipher.suites", .shared = true},
};

static const struct renaming *find_renaming(struct span name)
{
    for (size_t i = 0; i < COUNT_OF(renamings); i++) {
        if (span_is(name, renamings[i].java)) {
            return &renamings[i];
        }
    }
    return NULL;
}

bool java_owns(struct span name)
{
    const struct renaming *renaming = find_renaming(name);
    return renaming != NULL && !renaming->shared;
}

bool java_is_implied(struct setting setting)
{
    static const char *const classes[] = {".OAuthBearerLoginCallbackHandler",
                                          ".JaasClientOauthLoginCallbackHandler",
                                          ".ClientCredentialsJwtRetriever", ".DefaultJwtRetriever"};
    const char *class = strrchr(setting.value, '.');
    for (size_t i = 0; class != NULL && i < COUNT_OF(classes); i++) {
        if (strcmp(class, classes[i]) == 0) {
            return true;
        }
    }
    return false;
}

static rd_kafka_conf_res_t try_setting(struct setting setting)
{
    /* Our librdkafka is not given these, and the pipeline's may be newer. */
    if (oauth_owns(setting.name) || strcmp(setting.name, "group.protocol") == 0 ||
        strcmp(setting.name, "group.remote.assignor") == 0) {
        return RD_KAFKA_CONF_OK;
    }
    char reason[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, setting.name, setting.value, reason, sizeof reason);
    rd_kafka_conf_destroy(conf);
    return result;
}

bool java_translate(struct setting *setting, struct arena *arena)
{
    struct setting ours = *setting;
    struct span name = span_of(setting->name);
    const struct renaming *renaming = find_renaming(name);
    int64_t number = 0;
    if (renaming != NULL) {
        ours.name = renaming->ours;
        if (renaming->divisor > 0 && span_to_integer(span_of(ours.value), &number)) {
            ours.value = arena_printf(arena, "%" PRId64, number / renaming->divisor);
        }
    } else if (span_is(name, "ssl.endpoint.identification.algorithm") && ours.value[0] == '\0') {
        ours.value = "none";
    }
    if (ours.name == NULL) {
        return false;
    }
    bool of_store = span_starts(name, "ssl.truststore.") || span_starts(name, "ssl.keystore.");
    /* A wrong value for one of these must be refused later: leaving it out would weaken the connection. */
    bool of_security =
        span_starts(name, "security.") || span_starts(name, "ssl.") || span_starts(name, "sasl.");
    rd_kafka_conf_res_t result = of_store && renaming != NULL ? RD_KAFKA_CONF_OK : try_setting(ours);
    if (result == RD_KAFKA_CONF_UNKNOWN || (result != RD_KAFKA_CONF_OK && !of_security)) {
        return false;
    }
    *setting = ours;
    return true;
}
