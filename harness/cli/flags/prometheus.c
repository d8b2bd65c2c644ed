#include "cli/flags/prometheus.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "report/suite/run_list.h"

bool prometheus_flag_check(struct invocation *invocation, const char *path, struct error *error)
{
    struct stat status;
    if (invocation_has(invocation, "--dry-run")) {
        return error_set(error, "--dry-run judges nothing, so it has nothing for --prometheus");
    }
    if (path[0] == '\0' || strcmp(path, "-") == 0 ||
        (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        return error_set(error, "--prometheus replaces its file whole, so '%s' must be a plain file", path);
    }
    return access(file_folder(&invocation->arena, path), W_OK) == 0 ||
           error_set(error, "--prometheus: cannot write %s: %s", path, strerror(errno));
}

bool prometheus_flag_write(struct invocation *invocation, const char *path, struct error *error)
{
    struct run_list *run_list = invocation->workflow.run_list;
    if (run_list->runs.count == 0) {
        const char *name = invocation->operands.count > 0
                               ? file_stem(&invocation->arena, invocation->operands.items[0])
                               : "";
        run_list_add(run_list, name[0] != '\0' ? name : invocation->command->name, NULL, (struct span){0},
                     NULL, 0);
    }
    struct buffer text = {0};
    report_prometheus(&text, run_list, clock_wall_ms());
    bool ok = file_write(path, buffer_span(&text), error);
    buffer_free(&text);
    return ok;
}
