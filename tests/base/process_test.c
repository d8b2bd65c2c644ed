#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "support/rows.h"

static const struct row {
    const char *name, *script, *output, *problem;
    int64_t timeout_ms;
} commands[] = {
    {"stdout is collected without stderr", "echo out; echo noise >&2", "out\n"},
    {"added variables replace ours", "echo \"$HOME\"; env | grep -c ^HOME=", "/elsewhere\n1\n"},
    {"it runs in its folder", "pwd", "/\n"},
    {"its input is empty", "cat; echo end", "end\n"},
    {"a failure quotes stderr", "echo broken >&2; exit 3", "", "it exited with status 3: broken"},
    {"a signal is named", "kill -KILL $$", "", "was killed by signal 9"},
    {"a deadline ends it", "exec sleep 600", "", "did not finish", 1},
};

static void check_command(void **state)
{
    const struct row *row = *state;
    struct process_launch launch = {(const char *[]){"sh", "-c", row->script, NULL},
                                    (const char *[]){"HOME=/elsewhere", NULL}, "/"};
    struct buffer output = {0};
    struct error error;
    bool ok = process_run(&launch, row->timeout_ms > 0 ? row->timeout_ms : 300000, &output, &error);
    if (row->problem == NULL) {
        assert_ok(ok, &error);
    } else {
        assert_false(ok);
        assert_contains(error.message, row->problem);
    }
    assert_string_equal(buffer_text(&output), row->output);
    buffer_free(&output);
}

static void a_missing_program_is_an_environment_error(void **state)
{
    (void)state;
    struct process process = {0};
    struct error error;
    struct process_launch launch = {(const char *[]){"/nonexistent/program", NULL}, .log_path = "/dev/null"};
    assert_false(process_start(&process, &launch, &error));
    assert_int_equal(error.kind, ERROR_ENVIRONMENT);
    assert_contains(error.message, strerror(ENOENT));
    assert_false(process_is_running(&process));
}

/* The log is a pipe, which reaches its end only when every process that holds it has gone. */
static void stopping_ends_children_that_ignore_the_signal(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct error error;
    const char *folder = NULL;
    assert_ok(file_make_scratch(&folder, &arena, &error), &error);
    const char *path = file_join(&arena, folder, "log");
    assert_int_equal(mkfifo(path, 0600), 0);
    int log = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    assert_int_equal(fcntl(log, F_SETFL, 0), 0);

    struct process process = {0};
    struct process_launch launch = {
        (const char *[]){"sh", "-c", "trap '' TERM; sleep 900 & printf r; wait", NULL}, .log_path = path};
    assert_ok(process_start(&process, &launch, &error), &error);
    char byte = 0;
    assert_int_equal(read(log, &byte, 1), 1);
    assert_true(process_is_running(&process));
    process_stop(&process, 1);
    assert_int_equal(read(log, &byte, 1), 0);
    assert_contains(process_describe_end(&process, &arena), "signal 9");

    (void)close(log);
    file_remove_tree(folder);
    assert_false(file_exists(folder));
    arena_free(&arena);
}

static void the_tail_is_the_last_lines(void **state)
{
    (void)state;
    assert_span_is(process_log_tail(span_of("a\nb\nc\n\n"), 2), "b\nc");
    assert_span_is(process_log_tail(span_of("a\n"), 2), "a");
}

int main(void)
{
    return RUN_ROWS(commands, check_command) +
           RUN_TESTS(cmocka_unit_test(a_missing_program_is_an_environment_error),
                     cmocka_unit_test(stopping_ends_children_that_ignore_the_signal),
                     cmocka_unit_test(the_tail_is_the_last_lines));
}
