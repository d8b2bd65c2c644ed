#include "drill/subject.h"

#include <regex.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "base/version.h"
#include "drill/environment.h"
#include "drill/transcript.h"

enum {
    ALIVE_MS = 500,
    LOG_POLL_MS = 2,
    PROBE_PAUSE_MS = 200,
    HOOK_TIMEOUT_MS = 30000,
    STOP_GRACE_MS = 3000
};
enum {
    HOOK_ANSWER_BYTES_MAX = 1000,
    CHECKPOINTS_KEPT = 64
};

struct subject {
    const struct pipeline *pipeline;
    const struct settings *settings;
    struct packet_writer *writer;
    const char *scratch;
    const char *const *environment;
    struct process process;
    const char *end;
    struct transcript *transcript;
    bool has_pattern;
    regex_t pattern;
    bool logged_ready;
    /* The built-in pipeline's latest, as "ID offsets {...}", round and round. */
    struct buffer checkpoints[CHECKPOINTS_KEPT];
    size_t checkpoint_count;
    bool checkpoint_hook_failed;
    struct arena arena;
};

static void see_line(void *context, const char *line)
{
    static const char announcement[] = "checkpoint ";
    struct subject *subject = context;
    const char *awaited = subject->pipeline->ready.log;
    if (awaited != NULL && !subject->logged_ready) {
        subject->logged_ready = strstr(line, awaited) != NULL ||
                                (subject->has_pattern && regexec(&subject->pattern, line, 0, NULL, 0) == 0);
    }
    const char *found = subject->pipeline->is_reference ? strstr(line, announcement) : NULL;
    if (found != NULL) {
        struct buffer *slot = &subject->checkpoints[subject->checkpoint_count++ % CHECKPOINTS_KEPT];
        slot->length = 0;
        buffer_add_text(slot, found + strlen(announcement));
    }
}

static bool launch(struct subject *subject, struct error *error)
{
    const struct pipeline *pipeline = subject->pipeline;
    const char *const shell[] = {"sh", "-c", pipeline->command, NULL};
    const char *const built_in[] = {file_absolute(&subject->arena, "/proc/self/exe"), "reference", "--defect",
                                    defect_names[pipeline->defect], NULL};
    const char *log_path = file_join(&subject->arena, subject->scratch, "pipeline.log");
    subject->transcript = transcript_new(log_path, subject->settings, subject->writer,
                                         (struct line_watcher){see_line, subject});
    return process_start(&subject->process,
                         &(struct process_launch){subject_is_built_in(pipeline) ? built_in : shell,
                                                  subject->environment, pipeline->folder, log_path},
                         error);
}

bool subject_new(struct subject **out, const struct setup *setup, const struct topics *topics,
                 const struct cluster *cluster, struct packet_writer *writer, struct error *error)
{
    struct subject *subject = memory_new(1, sizeof *subject);
    const struct pipeline *pipeline = setup->pipeline;
    subject->pipeline = pipeline;
    subject->settings = cluster_settings(cluster);
    subject->writer = writer;
    /* Text that is no valid expression still serves as text. */
    subject->has_pattern = pipeline->ready.log != NULL &&
                           regcomp(&subject->pattern, pipeline->ready.log, REG_EXTENDED | REG_NOSUB) == 0;
    if (!file_make_scratch(&subject->scratch, &subject->arena, error) ||
        !environment_make(&subject->environment, setup, topics, cluster, subject->scratch, &subject->arena,
                          error) ||
        !(pipeline_is_attached(pipeline) || launch(subject, error))) {
        subject_free(subject);
        return false;
    }
    *out = subject;
    return true;
}

void subject_free(struct subject *subject)
{
    if (subject == NULL) {
        return;
    }
    process_stop(&subject->process, STOP_GRACE_MS);
    transcript_free(subject->transcript);
    file_remove_tree(subject->scratch);
    if (subject->has_pattern) {
        regfree(&subject->pattern);
    }
    for (size_t i = 0; i < CHECKPOINTS_KEPT; i++) {
        buffer_free(&subject->checkpoints[i]);
    }
    arena_free(&subject->arena);
    free(subject);
}

const char *subject_watch(struct subject *subject)
{
    if (subject->transcript == NULL) {
        return NULL;
    }
    if (subject->end == NULL && !process_is_running(&subject->process)) {
        subject->end = process_describe_end(&subject->process, &subject->arena);
        /* What it started would otherwise go on writing. */
        process_stop(&subject->process, 0);
    }
    transcript_follow(subject->transcript, subject->end != NULL);
    return subject->end;
}

/* What the command prints, trimmed and redacted; NULL, with the error set, if it fails. */
static const char *ask(struct subject *subject, const char *const *arguments, struct error *error)
{
    struct buffer output = {0};
    struct buffer safe = {0};
    const char *answer = NULL;
    if (process_run(&(struct process_launch){arguments, subject->environment, subject->pipeline->folder},
                    HOOK_TIMEOUT_MS, &output, error)) {
        settings_redact(subject->settings, span_trim(buffer_span(&output)), &safe);
        safe.length = LESSER(safe.length, HOOK_ANSWER_BYTES_MAX);
        answer = arena_text(&subject->arena, buffer_span(&safe));
    } else {
        settings_redact(subject->settings, span_of(error->message), &safe);
        error_write(error, error->kind, "%s", buffer_text(&safe));
    }
    buffer_free(&output);
    buffer_free(&safe);
    return answer;
}

static const char *ask_shell(struct subject *subject, const char *command, struct error *error)
{
    return ask(subject, (const char *const[]){"sh", "-c", command, NULL}, error);
}

/* Sets `lacking` to the condition that does not hold yet, or to NULL. */
static bool probe(struct subject *subject, struct admin *admin, int64_t age_ms, const char **lacking,
                  struct error *error)
{
    const struct readiness *ready = &subject->pipeline->ready;
    bool stable = true;
    struct error failure;
    *lacking = NULL;
    if (ready->log == NULL && ready->command == NULL && !ready->group) {
        *lacking = subject->transcript != NULL && age_ms < LESSER(ALIVE_MS, ready->timeout_ms)
                       ? "it has just started"
                       : NULL;
    } else if (ready->log != NULL && subject->transcript != NULL && !subject->logged_ready) {
        *lacking = "no line of its log matches ready.log";
    } else if (ready->command != NULL && ask_shell(subject, ready->command, &failure) == NULL) {
        *lacking = arena_printf(&subject->arena, "ready.command fails: %.300s", failure.message);
        clock_sleep(PROBE_PAUSE_MS);
    } else if (ready->group && !admin_group_is_stable(admin, &stable, error)) {
        return false;
    } else if (!stable) {
        *lacking = "its consumer group is not stable, as ready.group asks";
        clock_sleep(PROBE_PAUSE_MS);
    }
    return true;
}

bool subject_await_ready(struct subject *subject, struct admin *admin, struct error *error)
{
    struct arena *arena = &subject->arena;
    int64_t timeout_ms = subject->pipeline->ready.timeout_ms;
    for (int64_t began_ms = clock_steady_ms(); clock_check(error); clock_sleep(LOG_POLL_MS)) {
        const char *end = subject_watch(subject);
        int64_t age_ms = clock_steady_ms() - began_ms;
        const char *lacking = "";
        /* One that says it is ready and then ends has died in the drill, however soon we notice. */
        if ((end == NULL || subject->logged_ready) && !probe(subject, admin, age_ms, &lacking, error)) {
            return false;
        }
        if (lacking == NULL) {
            return true;
        }
        if (end != NULL) {
            return error_environment(error, "the pipeline %s before it was ready. %s", end,
                                     transcript_tail(subject->transcript, arena));
        }
        if (age_ms > timeout_ms) {
            return error_environment(error, "the pipeline was not ready within %s (ready.timeout): %s. %s",
                                     calendar_duration_text(arena, timeout_ms), lacking,
                                     subject->transcript != NULL ? transcript_tail(subject->transcript, arena)
                                                                 : "");
        }
    }
    return false;
}

static const char *ask_hook(struct subject *subject, const char *name, const char *command,
                            bool *failed_before)
{
    struct error error;
    const char *answer = ask_shell(subject, command, &error);
    if (answer == NULL && !*failed_before && error.kind != ERROR_INTERRUPTED) {
        *failed_before = true;
        packet_add_log(subject->writer,
                       &(struct log_fact){clock_wall_ms(), "harness",
                                          arena_printf(&subject->arena, "the pipeline's %s hook failed: %s",
                                                       name, error.message)});
    }
    return answer != NULL && answer[0] != '\0' ? answer : NULL;
}

const char *subject_version(struct subject *subject)
{
    bool failed_before = false;
    if (subject->pipeline->version_command != NULL) {
        return ask_hook(subject, "version", subject->pipeline->version_command, &failed_before);
    }
    if (subject->pipeline->command == NULL) {
        /* The folder of an attached pipeline's file says nothing of the code that is running. */
        return subject->pipeline->is_reference ? version_text : NULL;
    }
    struct error no_repository;
    const char *commit =
        ask(subject, (const char *const[]){"git", "rev-parse", "HEAD", NULL}, &no_repository);
    if (commit == NULL) {
        return NULL;
    }
    const char *changes = ask(subject,
                              (const char *const[]){"git", "--no-optional-locks", "status", "--porcelain",
                                                    "--untracked-files=no", NULL},
                              &no_repository);
    return changes != NULL && changes[0] == '\0' ? commit : arena_printf(&subject->arena, "%s-dirty", commit);
}

const char *subject_checkpoint(struct subject *subject, const char *offsets)
{
    if (subject->pipeline->checkpoint_command != NULL) {
        return ask_hook(subject, "checkpoint", subject->pipeline->checkpoint_command,
                        &subject->checkpoint_hook_failed);
    }
    /* The built-in pipeline logs a checkpoint before it commits it, so the line is there by now. */
    (void)subject_watch(subject);
    for (size_t age = 1; age <= LESSER(subject->checkpoint_count, CHECKPOINTS_KEPT); age++) {
        struct span rest =
            buffer_span(&subject->checkpoints[(subject->checkpoint_count - age) % CHECKPOINTS_KEPT]);
        struct span id = span_split(&rest, ' ');
        if (span_starts(rest, "offsets ") && span_contains(rest, span_of(offsets))) {
            return arena_text(&subject->arena, id);
        }
    }
    return NULL;
}
