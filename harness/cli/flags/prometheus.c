#include "cli/flags/prometheus.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "history/position.h"
#include "report/suite/run_list.h"

enum {
    EARLIER_FILE_BYTES_MAX = 16 << 20
};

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

static bool is_reconcile(const struct invocation *invocation)
{
    return strcmp(invocation->command->name, "reconcile") == 0;
}

/* A series must not change its label because a YAML file no longer loads. */
static const char *guess_name(const struct invocation *invocation, const char *path, struct arena *arena)
{
    struct buffer earlier = {0};
    struct error ignored;
    const char *name = is_reconcile(invocation) && file_read(&earlier, path, EARLIER_FILE_BYTES_MAX, &ignored)
                           ? prometheus_find_run(arena, buffer_span(&earlier))
                           : NULL;
    buffer_free(&earlier);
    if (name == NULL && invocation->operands.count > 0) {
        name = file_stem(arena, invocation->operands.items[0]);
    }
    return name != NULL && name[0] != '\0' ? name : invocation->command->name;
}

/* A history that cannot be read has ended the run in an error already. */
static void add_history(struct run_list *run_list, const char *path, const char *pipeline)
{
    static const char *const kinds[] = {TRIAGE_FAILURE, TRIAGE_UNJUDGED, TRIAGE_ANOMALY};
    struct history *history = NULL;
    struct error ignored;
    if (!history_open(&history, path, HISTORY_READ, &ignored)) {
        return;
    }
    const char *source = history_reconcile_source(&run_list->arena, pipeline);
    struct span *gauges = &run_list->runs.items[0].gauges;
    struct buffer packed = {0};
    struct judged_times times = {0};
    buffer_add(&packed, *gauges);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        prometheus_pack_open_items(&packed, kinds[i], triage_queue_count_open(history, source, kinds[i]));
    }
    position_read_judged(history, source, &times);
    for (size_t i = 0; i < times.count; i++) {
        prometheus_pack_judged_until(&packed, times.items[i].metric, times.items[i].until_ms);
    }
    if (history_close(history, true, &ignored)) {
        *gauges = arena_span(&run_list->arena, buffer_span(&packed));
    }
    free(times.items);
    buffer_free(&packed);
}

bool prometheus_flag_write(struct invocation *invocation, struct error *error)
{
    struct run_list *run_list = invocation->workflow.run_list;
    const char *path = invocation_text(invocation, "--prometheus");
    const char *history = invocation_text(invocation, "--history");
    if (path == NULL) {
        return true;
    }
    const char *name = run_list->name;
    if (run_list->runs.count == 0) {
        name = name != NULL ? name : guess_name(invocation, path, &run_list->arena);
        run_list_add(run_list, name, NULL, (struct span){0}, NULL, 0);
    }
    if (history != NULL && is_reconcile(invocation)) {
        add_history(run_list, history, name);
    }
    struct buffer text = {0};
    report_prometheus(&text, run_list, clock_wall_ms());
    bool ok = file_write(path, buffer_span(&text), error);
    buffer_free(&text);
    run_list_release(run_list);
    *run_list = (struct run_list){0};
    return ok;
}
