#include "kafka/client.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "kafka/config/oauth_settings.h"
#include "kafka/oauth/token_source.h"

enum {
    LOOKUP_TIMEOUT_MS = 2000,
    RESEND_PAUSE_MS = 20,
    SCRAM_FIXED_VERSION = 0x02060100
};

static const struct setting common_defaults[] = {
    {"client.id", "paritydrill"},
    {"socket.nagle.disable", "true"},
    /* This also spaces out a new handle's first connections. */
    {"reconnect.backoff.ms", "20"},
    {"reconnect.backoff.max.ms", "1000"},
    {0},
};

/* A file that is shared with a pipeline may hold these, and they would make us act as that pipeline. */
static const char *const identity_names[] = {"transactional.id", "group.instance.id", "group.protocol",
                                             "group.remote.assignor"};

static void ignore_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    (void)handle;
    (void)level;
    (void)facility;
    (void)text;
}

static void remember_error(rd_kafka_t *handle, int code, const char *reason, void *opaque)
{
    (void)handle;
    struct client *client = opaque;
    bool login_refused =
        code == RD_KAFKA_RESP_ERR__AUTHENTICATION
            ? strstr(reason, "SASL authentication error") != NULL || strstr(reason, "mechanism") != NULL
            : strstr(reason, "certificate") != NULL;
    /* "1/1 brokers are down" follows the error that says why. */
    if (login_refused || (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && !client->login_refused)) {
        (void)snprintf(client->last_error, sizeof client->last_error, "%s", reason);
        client->login_refused = login_refused;
    }
}

static bool refuse_settings(const struct settings *settings, const char *reason, struct error *error)
{
    struct buffer safe = {0};
    settings_redact(settings, span_of(reason), &safe);
    error_write(error, ERROR_INPUT, "librdkafka %s does not take the client settings: %s",
                rd_kafka_version_str(), buffer_text(&safe));
    buffer_free(&safe);
    return false;
}

static bool apply(rd_kafka_conf_t *conf, const struct settings *settings, struct setting setting,
                  struct error *error)
{
    char reason[512];
    struct buffer scratch = {0};
    bool ok = setting.value == NULL ||
              rd_kafka_conf_set(conf, setting.name, settings_unfold(setting, &scratch), reason,
                                sizeof reason) == RD_KAFKA_CONF_OK ||
              refuse_settings(settings, reason, error);
    buffer_free(&scratch);
    return ok;
}

static bool apply_table(rd_kafka_conf_t *conf, const struct settings *settings, const struct setting *table,
                        struct error *error)
{
    for (; table != NULL && table->name != NULL; table++) {
        if (!apply(conf, settings, *table, error)) {
            return false;
        }
    }
    return true;
}

static bool apply_users(rd_kafka_conf_t *conf, const struct settings *settings, struct error *error)
{
    for (size_t i = 0; i < settings->pairs.count; i++) {
        bool skipped = oauth_owns(settings->pairs.items[i].name) && !oauth_is_left_to_library(settings);
        for (size_t j = 0; j < COUNT_OF(identity_names); j++) {
            skipped |= strcmp(settings->pairs.items[i].name, identity_names[j]) == 0;
        }
        if (!skipped && !apply(conf, settings, settings->pairs.items[i], error)) {
            return false;
        }
    }
    return apply(conf, settings, (struct setting){"bootstrap.servers", settings->bootstrap}, error);
}

/* Makes one printable line, with no secret in it, of what a token server or a command said. Always false. */
static bool clean_token_error(const struct settings *settings, struct error *error)
{
    struct buffer line = {0};
    (void)settings_redact_error(settings, error);
    for (struct span rest = span_of(error->message); rest.data != NULL;) {
        buffer_separate(&line, " ");
        text_add_printable(&line, span_trim(span_split(&rest, '\n')));
    }
    error_write(error, error->kind, "%s", buffer_text(&line));
    buffer_free(&line);
    return false;
}

static bool set_token(rd_kafka_t *handle, const struct settings *settings, struct error *error)
{
    struct token token;
    if (!token_source_get(settings->tokens, &token, error)) {
        return clean_token_error(settings, error);
    }
    char reason[512];
    struct arena arena = {0};
    size_t count = 0;
    const char **extensions = oauth_extensions(settings, &count, &arena);
    /* The principal's name is never sent: the broker takes it from the token. */
    bool ok = rd_kafka_oauthbearer_set_token(handle, token.text, token.expiry_ms, "paritydrill", extensions,
                                             count, reason, sizeof reason) == RD_KAFKA_RESP_ERR_NO_ERROR ||
              refuse_settings(settings, reason, error);
    arena_free(&arena);
    return ok;
}

static void refresh_token(rd_kafka_t *handle, const char *config, void *opaque)
{
    (void)config;
    struct error error;
    if (!set_token(handle, ((const struct client *)opaque)->settings, &error)) {
        (void)rd_kafka_oauthbearer_set_token_failure(handle, error.message);
    }
}

/* The library's own thread does the renewing, since many a handle is never polled. */
static bool start_renewing(struct client *client, struct error *error)
{
    if (!set_token(client->handle, client->settings, error)) {
        return false;
    }
    rd_kafka_error_t *failure = rd_kafka_sasl_background_callbacks_enable(client->handle);
    bool ok = failure == NULL || refuse_settings(client->settings, rd_kafka_error_string(failure), error);
    rd_kafka_error_destroy(failure);
    return ok;
}

bool client_open(struct client *client, const struct settings *settings, const struct client_options *options,
                 struct error *error)
{
    *client = (struct client){.settings = settings};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_log_cb(conf, ignore_log);
    rd_kafka_conf_set_error_cb(conf, remember_error);
    if (settings->tokens != NULL) {
        rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, refresh_token);
        rd_kafka_conf_enable_sasl_queue(conf, 1);
    }
    if (options->add_callbacks != NULL) {
        options->add_callbacks(conf);
    }
    /* Without it a consumer whose queue was full pauses for a second. Releases before 2.2 do not know it. */
    char reason[512];
    (void)rd_kafka_conf_set(conf, "fetch.queue.backoff.ms", "10", reason, sizeof reason);
    bool ok = apply_table(conf, settings, common_defaults, error) &&
              apply_table(conf, settings, options->defaults, error) && apply_users(conf, settings, error) &&
              apply_table(conf, settings, options->fixed, error);
    if (ok) {
        client->handle = rd_kafka_new(options->type, conf, reason, sizeof reason);
        ok = client->handle != NULL || refuse_settings(settings, reason, error);
    }
    if (!ok) {
        rd_kafka_conf_destroy(conf);
    } else if (settings->tokens != NULL && !start_renewing(client, error)) {
        client_close(client);
        return false;
    }
    return ok;
}

void client_close(struct client *client)
{
    for (size_t i = 0; i < client->topics.count; i++) {
        rd_kafka_topic_destroy(client->topics.items[i]);
    }
    free(client->topics.items);
    if (client->handle != NULL) {
        rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    }
    *client = (struct client){0};
}

/* Such a library repeats its nonce, and a strict broker answers that the credentials are invalid. */
static bool is_too_old_for_scram(const struct client *client)
{
    return rd_kafka_version() < SCRAM_FIXED_VERSION && client->login_refused &&
           strstr(client->last_error, "invalid credentials with SASL mechanism SCRAM") != NULL;
}

static const char *advise(const struct client *client)
{
    static const struct setting advice[] = {
        {"SASL authentication error", "check sasl.username and sasl.password, or the JAAS line"},
        {"certificate verify failed", "ssl.ca.location or the trust store must hold the broker's authority, "
                                      "and the broker's certificate must name its address"},
        {"alert bad certificate", "the broker wants a client certificate that it trusts"},
        {"alert certificate", "the broker wants a client certificate that it trusts"},
    };
    if (client->settings->tokens != NULL && strstr(client->last_error, advice[0].name) != NULL) {
        return "the broker refused the OAuth token: check its audience, issuer and scope, and the SASL "
               "extensions";
    }
    for (size_t i = 0; i < COUNT_OF(advice); i++) {
        if (strstr(client->last_error, advice[i].name) != NULL) {
            return advice[i].value;
        }
    }
    return NULL;
}

void client_write_error(const struct client *client, rd_kafka_resp_err_t code, const char *action,
                        const char *target, struct error *error)
{
    if (client->settings->tokens != NULL && !token_source_check(client->settings->tokens, error)) {
        (void)clean_token_error(client->settings, error);
        return;
    }
    struct buffer reason = {0};
    if (is_too_old_for_scram(client)) {
        buffer_printf(
            &reason,
            "the SCRAM login was refused. librdkafka %s is too old for SCRAM on Kafka 4, which refuses "
            "it whatever the password: use librdkafka 2.6.1 or later (LD_LIBRARY_PATH can point at "
            "one), or another mechanism. If the broker is older, check the user and the password",
            rd_kafka_version_str());
    } else {
        buffer_add_text(&reason, client->login_refused ? "the connection was not authenticated"
                                                       : rd_kafka_err2str(code));
        buffer_add_text(&reason, client->last_error[0] != '\0' ? "; the client last reported: " : "");
        settings_redact(client->settings, span_of(client->last_error), &reason);
        if (advise(client) != NULL) {
            buffer_printf(&reason, "; %s", advise(client));
        }
    }
    error_write(error, ERROR_ENVIRONMENT, "cannot %s %s: %s", action, target, buffer_text(&reason));
    buffer_free(&reason);
}

bool client_should_resend(rd_kafka_resp_err_t code, int64_t deadline_ms)
{
    if (code != RD_KAFKA_RESP_ERR__TRANSPORT || clock_steady_ms() >= deadline_ms) {
        return false;
    }
    clock_sleep(RESEND_PAUSE_MS);
    return true;
}

rd_kafka_resp_err_t client_count_partitions(struct client *client, const char *topic, int timeout_ms,
                                            int32_t *count)
{
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client->handle, topic, NULL);
    if (handle == NULL) {
        return rd_kafka_last_error();
    }
    const struct rd_kafka_metadata *metadata = NULL;
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        code = rd_kafka_metadata(client->handle, 0, handle, &metadata, timeout_ms);
    } while (client_should_resend(code, deadline_ms));
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        code = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
        *count = code == RD_KAFKA_RESP_ERR_NO_ERROR ? metadata->topics[0].partition_cnt : 0;
        rd_kafka_metadata_destroy(metadata);
    }
    rd_kafka_topic_destroy(handle);
    return code;
}

rd_kafka_topic_t *client_topic(struct client *client, const char *name)
{
    for (size_t i = 0; i < client->topics.count; i++) {
        if (strcmp(rd_kafka_topic_name(client->topics.items[i]), name) == 0) {
            return client->topics.items[i];
        }
    }
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client->handle, name, NULL);
    if (topic != NULL) {
        int32_t partitions = 0;
        LIST_PUSH(client->topics, topic);
        /* If this fails, the library goes on trying. */
        (void)client_count_partitions(client, name, LOOKUP_TIMEOUT_MS, &partitions);
    }
    return topic;
}

rd_kafka_topic_partition_list_t *client_list(const struct position *positions, size_t count)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)count);
    for (size_t i = 0; i < count; i++) {
        rd_kafka_topic_partition_list_add(list, positions[i].topic, positions[i].partition)->offset =
            positions[i].offset;
    }
    return list;
}
