#include "kafka/cluster.h"

#include "base/file.h"
#include "kafka/client.h"
#include "kafka/config/oauth_settings.h"
#include "kafka/local/persistent.h"

#include <librdkafka/rdkafka_mock.h>

const char *const cluster_kind_names[] = {"embedded", "local", "external", NULL};

struct cluster {
    enum cluster_kind kind;
    struct settings settings;
    struct arena arena;
    struct brokers brokers;
    struct client host; /* the handle that the mock lives in */
    rd_kafka_mock_cluster_t *mock;
    /* The mock makes any topic that it is asked about, so we keep the list. */
    LIST(struct topic_request) mock_topics;
};

static bool start_embedded(struct cluster *cluster, struct error *error)
{
    static const struct settings none;
    if (!client_open(&cluster->host, &none, &(struct client_options){RD_KAFKA_PRODUCER}, error)) {
        return false;
    }
    cluster->mock = rd_kafka_mock_cluster_new(cluster->host.handle, 1);
    if (cluster->mock == NULL) {
        return error_environment(error, "cannot start the embedded cluster, which listens on 127.0.0.1");
    }
    cluster->settings.bootstrap = rd_kafka_mock_cluster_bootstraps(cluster->mock);
    return true;
}

static void stop_embedded(struct cluster *cluster)
{
    if (cluster->mock != NULL) {
        rd_kafka_mock_cluster_destroy(cluster->mock);
        cluster->mock = NULL;
        cluster->settings.bootstrap = NULL;
    }
    client_close(&cluster->host);
    cluster->mock_topics.count = 0;
}

static bool start_local(struct cluster *cluster, int32_t count, struct error *error)
{
    struct persistent_cluster persistent;
    if (!persistent_cluster_find(&persistent, &cluster->arena, error)) {
        return false;
    }
    struct brokers *brokers = &cluster->brokers;
    *brokers = persistent.id != 0 ? persistent.brokers : (struct brokers){.count = count};
    if (persistent.id == 0 && !(file_make_scratch(&brokers->folder, &cluster->arena, error) &&
                                brokers_start(brokers, &cluster->arena, error))) {
        return false;
    }
    cluster->settings.bootstrap = brokers->bootstrap;
    return true;
}

static bool check_reachable(const struct cluster *cluster, struct error *error)
{
    struct admin *admin = NULL;
    bool ok = admin_new(&admin, &cluster->settings, NULL, error);
    admin_free(admin);
    return ok;
}

/* With no address it connects to nothing, so a mistake is found before a broker is started. */
static bool check_settings(const struct settings *settings, struct error *error)
{
    struct client client = {0};
    bool ok = client_open(&client, &(struct settings){.pairs = settings->pairs, .secrets = settings->secrets},
                          &(struct client_options){RD_KAFKA_CONSUMER}, error);
    client_close(&client);
    return ok;
}

bool cluster_new(struct cluster **out, enum cluster_kind kind, int32_t brokers,
                 const struct settings *settings, struct error *error)
{
    struct cluster *cluster = memory_new(1, sizeof *cluster);
    cluster->kind = kind;
    settings_copy(&cluster->settings, settings);
    bool ok = settings->pairs.count == 0 ||
              (check_settings(settings, error) && oauth_prepare(&cluster->settings, error));
    if (kind == CLUSTER_EXTERNAL) {
        settings_put(&cluster->settings, "bootstrap.servers", settings->bootstrap);
        ok = ok && check_reachable(cluster, error);
    } else {
        ok = ok &&
             (kind == CLUSTER_LOCAL ? start_local(cluster, brokers, error) : start_embedded(cluster, error));
    }
    if (!ok) {
        cluster_free(cluster);
        return false;
    }
    *out = cluster;
    return true;
}

void cluster_free(struct cluster *cluster)
{
    if (cluster == NULL) {
        return;
    }
    stop_embedded(cluster);
    if (!cluster_is_persistent(cluster)) {
        brokers_end_children(&cluster->brokers);
        file_remove_tree(cluster->brokers.folder);
    }
    free(cluster->mock_topics.items);
    settings_free(&cluster->settings);
    arena_free(&cluster->arena);
    free(cluster);
}

enum cluster_kind cluster_kind(const struct cluster *cluster)
{
    return cluster->kind;
}

const struct settings *cluster_settings(const struct cluster *cluster)
{
    return &cluster->settings;
}

const char *cluster_broker_version(const struct cluster *cluster)
{
    return cluster->brokers.version;
}

const char *cluster_librdkafka_version(void)
{
    return rd_kafka_version_str();
}

bool cluster_is_persistent(const struct cluster *cluster)
{
    return cluster->brokers.outlive_us;
}

int32_t cluster_count_brokers(const struct cluster *cluster)
{
    return brokers_count_running(&cluster->brokers);
}

bool cluster_stop_broker(struct cluster *cluster, int32_t broker, struct error *error)
{
    if (cluster->mock == NULL) {
        return brokers_kill(&cluster->brokers, broker, error);
    }
    rd_kafka_resp_err_t code = rd_kafka_mock_broker_set_down(cluster->mock, broker);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&cluster->host, code, "stop", "the embedded broker", error);
}

bool cluster_start_broker(struct cluster *cluster, int32_t broker, struct error *error)
{
    if (cluster->mock == NULL) {
        return brokers_revive(&cluster->brokers, error);
    }
    rd_kafka_resp_err_t code = rd_kafka_mock_broker_set_up(cluster->mock, broker);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&cluster->host, code, "start", "the embedded broker", error);
}

static int32_t count_mock_partitions(const struct cluster *cluster, const char *topic)
{
    for (size_t i = 0; i < cluster->mock_topics.count; i++) {
        if (strcmp(cluster->mock_topics.items[i].name, topic) == 0) {
            return cluster->mock_topics.items[i].partitions;
        }
    }
    return 0;
}

bool cluster_count_partitions(struct cluster *cluster, struct admin *admin, const char *topic, int32_t *count,
                              struct error *error)
{
    if (cluster->mock == NULL) {
        return admin_count_partitions(admin, topic, count, error);
    }
    *count = count_mock_partitions(cluster, topic);
    return true;
}

bool cluster_create_topic(struct cluster *cluster, struct admin *admin, const struct topic_request *topic,
                          bool *made, struct error *error)
{
    if (cluster->mock == NULL) {
        return admin_create_topic(admin, topic, made, error);
    }
    *made = false;
    if (count_mock_partitions(cluster, topic->name) > 0) {
        return true;
    }
    rd_kafka_resp_err_t code = rd_kafka_mock_topic_create(cluster->mock, topic->name, topic->partitions, 1);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return client_fail(&cluster->host, code, "create the topic", topic->name, error);
    }
    LIST_PUSH(cluster->mock_topics,
              (struct topic_request){arena_text(&cluster->arena, span_of(topic->name)), topic->partitions});
    *made = true;
    return true;
}

bool cluster_delete_topics(struct cluster *cluster, struct admin *admin, const char *const *names,
                           size_t count, struct error *error)
{
    return cluster->mock != NULL || admin_delete_topics(admin, names, count, error);
}

bool cluster_reset(struct cluster *cluster, struct error *error)
{
    if (cluster->kind != CLUSTER_EMBEDDED || (cluster->mock != NULL && cluster->mock_topics.count == 0)) {
        return true;
    }
    stop_embedded(cluster);
    return start_embedded(cluster, error);
}
