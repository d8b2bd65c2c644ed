#include "kafka/broker.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/file.h"
#include "kafka/admin.h"
#include "kafka/jars.h"

enum {
    START_TIMEOUT_MS = 120000,
    PROBE_MS = 250,
    START_ATTEMPTS = 3,
    LOG_BYTES_MAX = 64 << 20
};
enum {
    PORT_CLIENTS,
    PORT_CONTROLLER,
    PORT_COUNT
};

/* Any 16 bytes in URL-safe base64 will do, since the node never meets another. */
static const char CLUSTER_ID[] = "cGFyaXR5ZHJpbGwtbm9kZQ";
static const char PROPERTIES_NAME[] = "server.properties";

static const char FIXED_PROPERTIES[] =
    "process.roles=broker,controller\n"
    "node.id=1\n"
    "controller.listener.names=CONTROLLER\n"
    "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT\n"
    "log.dirs=data\n"
    "offsets.topic.replication.factor=1\n"
    "offsets.topic.num.partitions=1\n"
    "transaction.state.log.replication.factor=1\n"
    "transaction.state.log.min.isr=1\n"
    "transaction.state.log.num.partitions=1\n"
    "group.initial.rebalance.delay.ms=0\n"
    "group.min.session.timeout.ms=1000\n"
    "log.retention.ms=-1\n"
    "log.message.timestamp.after.max.ms=9223372036854775807\n"
    "log.cleaner.dedupe.buffer.size=8388608\n"
    "log.segment.delete.delay.ms=1000\n"
    /* On a busy machine the node must not give itself up for dead. */
    "broker.session.timeout.ms=120000\n";

static bool find_ports(int ports[PORT_COUNT], struct error *error)
{
    int sockets[PORT_COUNT];
    bool ok = true;
    for (size_t i = 0; i < PORT_COUNT; i++) {
        struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        socklen_t size = sizeof address;
        sockets[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (sockets[i] < 0 || bind(sockets[i], (struct sockaddr *)&address, size) != 0 ||
            getsockname(sockets[i], (struct sockaddr *)&address, &size) != 0) {
            ok = error_environment(error, "cannot find a free loopback port: %s", strerror(errno));
        }
        ports[i] = ntohs(address.sin_port);
    }
    for (size_t i = 0; i < PORT_COUNT; i++) {
        if (sockets[i] >= 0) {
            (void)close(sockets[i]);
        }
    }
    return ok;
}

static bool configure(struct broker *broker, const char *folder, struct arena *arena, struct error *error)
{
    int ports[PORT_COUNT];
    if (!find_ports(ports, error)) {
        return false;
    }
    broker->bootstrap = arena_printf(arena, "127.0.0.1:%d", ports[PORT_CLIENTS]);
    const char *controller = arena_printf(arena, "127.0.0.1:%d", ports[PORT_CONTROLLER]);
    const char *properties =
        arena_printf(arena,
                     "%scontroller.quorum.voters=1@%s\n"
                     "listeners=PLAINTEXT://%s,CONTROLLER://%s\n"
                     "advertised.listeners=PLAINTEXT://%s\n",
                     FIXED_PROPERTIES, controller, broker->bootstrap, controller, broker->bootstrap);
    file_remove_tree(file_join(arena, folder, "data"));
    return file_write(file_join(arena, folder, PROPERTIES_NAME), span_of(properties), error);
}

static const char *const *java_command(struct arena *arena, const struct jars *jars, const char *const *rest)
{
    const char *home = getenv("JAVA_HOME");
    const char *java = home != NULL ? file_join(arena, home, "bin/java") : NULL;
    /* A short life favours a quick start over peak speed. */
    const char *const options[] = {
        java != NULL && file_exists(java) ? java : "java",
        "-Xmx1g",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-XX:-UsePerfData",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-cp",
        file_join(arena, jars->folder, "*"),
    };
    size_t count = 0;
    while (rest[count] != NULL) {
        count++;
    }
    const char **command = arena_new(arena, COUNT_OF(options) + count + 1, sizeof *command);
    memcpy(command, options, sizeof options);
    memcpy(command + COUNT_OF(options), rest, count * sizeof *rest);
    return command;
}

static bool format_storage(const struct jars *jars, const char *folder, struct arena *arena,
                           struct error *error)
{
    const char *const arguments[] = {"kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c",
                                     PROPERTIES_NAME,           NULL};
    struct buffer output = {0};
    bool ok = process_run(&(struct process_launch){java_command(arena, jars, arguments), .folder = folder},
                          START_TIMEOUT_MS, &output, error);
    buffer_free(&output);
    return ok || error_prefix(error, "cannot prepare the local cluster, which needs Java 17 or later");
}

static bool await_answer(struct broker *broker, const char *log_path, bool *port_taken, struct arena *arena,
                         struct error *error)
{
    const struct settings settings = {.bootstrap = broker->bootstrap};
    int64_t deadline_ms = clock_steady_ms() + START_TIMEOUT_MS;
    while (process_is_running(&broker->process) && clock_steady_ms() < deadline_ms) {
        if (admin_probe(&settings, PROBE_MS)) {
            return true;
        }
        if (!clock_check(error)) {
            return false;
        }
    }
    struct buffer log = {0};
    if (file_read(&log, log_path, LOG_BYTES_MAX, error)) {
        struct span tail = process_log_tail(buffer_span(&log), 12);
        *port_taken = span_contains(buffer_span(&log), span_of("Address already in use"));
        error_write(error, ERROR_ENVIRONMENT, "the local broker %s. Its log ends:\n%.*s",
                    broker->process.ended ? process_describe_end(&broker->process, arena)
                                          : "did not answer in time",
                    SPAN_ARGS(tail));
    }
    buffer_free(&log);
    return false;
}

bool broker_start(struct broker *broker, const char *folder, bool outlives_us, struct arena *arena,
                  struct error *error)
{
    struct jars jars;
    if (!jars_find(&jars, arena, error)) {
        return false;
    }
    if (jars.version == NULL) {
        return error_environment(error, "%s holds no Kafka; run `paritydrill cluster fetch`", jars.folder);
    }
    broker->version = jars.version;
    const char *const arguments[] = {"kafka.Kafka", file_join(arena, folder, PROPERTIES_NAME), NULL};
    const struct process_launch launch = {java_command(arena, &jars, arguments), .folder = folder,
                                          .log_path = file_join(arena, folder, "broker.log"),
                                          .outlives_us = outlives_us};
    /* Another process may take a port between our finding it and the broker's binding it. */
    bool port_taken = true;
    for (int attempt = 0; attempt < START_ATTEMPTS && port_taken; attempt++) {
        port_taken = false;
        (void)unlink(launch.log_path);
        if (configure(broker, folder, arena, error) && format_storage(&jars, folder, arena, error) &&
            process_start(&broker->process, &launch, error) &&
            await_answer(broker, launch.log_path, &port_taken, arena, error)) {
            return true;
        }
        process_stop(&broker->process, 0);
    }
    return false;
}

bool broker_is_process(pid_t id, const char *folder)
{
    struct arena arena = {0};
    struct buffer command = {0};
    struct error ignored;
    bool found = false;
    if (id > 1 &&
        file_read(&command, arena_printf(&arena, "/proc/%d/cmdline", (int)id), LOG_BYTES_MAX, &ignored)) {
        struct span previous = {0};
        for (struct span rest = buffer_span(&command); rest.data != NULL && !found;) {
            struct span argument = span_split(&rest, '\0');
            found = span_is(previous, "kafka.Kafka") &&
                    span_is(argument, file_join(&arena, folder, PROPERTIES_NAME));
            previous = argument;
        }
    }
    buffer_free(&command);
    arena_free(&arena);
    return found;
}
