#include "cli/memo.h"

#include "base/clock.h"
#include "history/entry.h"

const struct flag memo_flags[] = {
    {"--history", "FILE", "record the verdict in this SQLite file, and warn of anomalies"},
    {0},
};

bool memo_check(const struct invocation *invocation, struct error *error)
{
    const char *path = invocation_text(invocation, "--history");
    return path == NULL || history_check(path, error);
}

int memo_record(const struct invocation *invocation, struct judgement *judgement)
{
    const char *path = invocation_text(invocation, "--history");
    struct error error;
    if (path == NULL || entry_record(path, judgement, clock_wall_ms(), &error)) {
        return EXIT_PASS;
    }
    /* The file was fit when the command began. */
    error.kind = ERROR_ENVIRONMENT;
    error_add_prefix(&error, "the run is not recorded");
    return command_fail(&error);
}
