#include <stdio.h>

#include "base/clock.h"
#include "cli/connection.h"
#include "kafka/standing.h"

enum {
    PROBE_TIMEOUT_MS = 5000
};

/* Only the address goes to standard output, so that a script can take it. */
static void show(const struct standing *standing)
{
    (void)fprintf(stderr, "Apache Kafka %s is up as process %d, in %s.\n", standing->version,
                  (int)standing->id, standing->folder);
    (void)printf("%s\n", standing->bootstrap);
}

static bool bring_up(struct arena *arena, struct error *error)
{
    struct standing standing;
    struct jars jars;
    if (!standing_find(&standing, arena, error) ||
        (standing.id == 0 && !connection_provide_jars(&jars, arena, error)) ||
        !standing_start(&standing, arena, error)) {
        return false;
    }
    show(&standing);
    return true;
}

static bool take_down(struct arena *arena, struct error *error)
{
    struct standing standing;
    if (!standing_stop(&standing, arena, error)) {
        return false;
    }
    (void)fprintf(stderr, "The local cluster %s.\n",
                  standing.id != 0 ? "is down, and its topics are gone" : "was not up");
    return true;
}

static bool tell_status(struct arena *arena, struct error *error)
{
    struct standing standing;
    if (!standing_find(&standing, arena, error)) {
        return false;
    }
    if (standing.id == 0) {
        return error_environment(error, "the local cluster is down; `paritydrill cluster up` starts it");
    }
    if (!admin_probe(&(struct settings){.bootstrap = standing.bootstrap}, PROBE_TIMEOUT_MS)) {
        return clock_check(error) &&
               error_environment(error,
                                 "the local cluster, process %d, does not answer at %s; its log is in %s",
                                 (int)standing.id, standing.bootstrap, standing.folder);
    }
    show(&standing);
    return true;
}

static bool fetch(struct arena *arena, struct error *error)
{
    struct jars jars;
    if (!connection_provide_jars(&jars, arena, error)) {
        return false;
    }
    (void)fprintf(stderr, "The jars of Apache Kafka %s are in %s.\n", jars.version, jars.folder);
    return true;
}

static const struct action {
    const char *name;
    bool (*run)(struct arena *arena, struct error *error);
} actions[] = {{"up", bring_up}, {"down", take_down}, {"status", tell_status}, {"fetch", fetch}};

static int run(struct invocation *invocation)
{
    struct error error;
    const char *name = invocation->operands.items[0];
    clock_catch_signals();
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(name, actions[i].name) == 0) {
            return actions[i].run(&invocation->arena, &error) ? EXIT_PASS : command_fail(&error);
        }
    }
    error_write(&error, ERROR_INPUT, "cluster takes up, down, status or fetch, and not '%s'", name);
    return command_fail(&error);
}

const struct command command_cluster = {
    .name = "cluster",
    .operands = "up|down|status|fetch",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Keep a local Apache Kafka up between runs.",
    .examples = "paritydrill cluster up\n"
                "paritydrill run baseline --cluster local\n"
                "paritydrill cluster down",
    .run = run,
};
