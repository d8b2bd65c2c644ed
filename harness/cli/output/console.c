#include "cli/output/console.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "report/report.h"

struct console console_open(bool is_quiet, bool prints_json)
{
    const char *no_colour = getenv("NO_COLOR");
    bool is_dumb = span_is(span_of(getenv("TERM")), "dumb");
    return (struct console){.colour = isatty(STDOUT_FILENO) && !is_dumb && !prints_json &&
                                      (no_colour == NULL || no_colour[0] == '\0'),
                            .shows_progress = isatty(STDERR_FILENO) && !is_dumb && !is_quiet,
                            .prints_json = prints_json,
                            .detail = is_quiet ? DETAIL_VERDICT : DETAIL_ALL};
}

bool console_print(struct span text, struct error *error)
{
    return (fwrite(text.data, 1, text.length, stdout) == text.length && fflush(stdout) == 0) ||
           error_environment(error, "cannot write to standard output");
}

bool console_print_and_free(struct buffer *text, struct error *error)
{
    bool ok = text->length == 0 || console_print(buffer_span(text), error);
    buffer_free(text);
    return ok;
}

void console_say(const char *prefix, struct span lines)
{
    struct buffer text = {0};
    while (lines.length > 0) {
        buffer_add_text(&text, prefix);
        text_add_printable(&text, span_split(&lines, '\n'));
        buffer_add_char(&text, '\n');
    }
    (void)fputs(buffer_text(&text), stderr);
    buffer_free(&text);
}

int console_exit_code(enum run_status status)
{
    static const int codes[] = {[RUN_PASSED] = 0,
                                [RUN_FAILED] = 1,
                                [RUN_INPUT_ERROR] = 2,
                                [RUN_INCONCLUSIVE] = 3,
                                [RUN_ENVIRONMENT_ERROR] = 4};
    return status == RUN_INTERRUPTED ? 128 + clock_signal() : codes[status];
}

int console_fail(const struct error *error)
{
    (void)fputs("paritydrill: ", stderr);
    console_say("", span_of(error->message));
    return console_exit_code(run_status_of_error(error));
}

/* A forked run's standard error is no terminal, though the command's is. */
static bool can_redraw(const struct console *console)
{
    return console->shows_progress && isatty(STDERR_FILENO);
}

static void show_progress(void *context, const struct progress_reading *reading)
{
    struct console *console = context;
    if (reading == NULL) {
        meter_erase(&console->meter);
        live_lags_close(&console->lags);
        console->lags = (struct live_lags){0};
    } else if (can_redraw(console)) {
        meter_show(&console->meter, reading);
    }
}

static void show_note(void *context, const char *prefix, struct span lines)
{
    meter_erase(&((struct console *)context)->meter);
    console_say(prefix, lines);
}

static void show_step(void *context, struct span line)
{
    enum detail detail = ((struct console *)context)->detail;
    if (detail != DETAIL_VERDICT && detail != DETAIL_NONE) {
        show_note(context, "", line);
    }
}

static void show_problem(void *context, const struct error *error)
{
    meter_erase(&((struct console *)context)->meter);
    (void)console_fail(error);
}

static void show_lags(void *context, const struct drill_progress *progress)
{
    live_lags_show(&((struct console *)context)->lags, progress);
}

static void show_news(void *context, const char *news, const struct alert *alert)
{
    live_lags_tell(&((struct console *)context)->lags, news, alert);
}

static void show_drill(void *context, const struct drill_progress *progress)
{
    struct console *console = context;
    struct buffer remark = {0};
    buffer_printf(&remark, "%" PRId64 " published", progress->published);
    int64_t backlog = NOT_OBSERVED;
    for (size_t i = 0; progress->sample != NULL && i < progress->sample->partitions.count; i++) {
        int64_t waiting = progress->sample->partitions.items[i].lags[SIGNAL_CONSUMER_BACKLOG];
        backlog = waiting >= 0 ? GREATER(backlog, 0) + waiting : backlog;
    }
    if (backlog >= 0) {
        buffer_printf(&remark, ", backlog %" PRId64, backlog);
    }
    bool has_sent = progress->sent > 0;
    meter_show(&console->meter,
               &(struct progress_reading){console->lags.name, progress->doing, has_sent ? "sent" : NULL,
                                          progress->sent, console->expected_sends,
                                          has_sent ? buffer_text(&remark) : NULL});
    buffer_free(&remark);
}

static void follow_drill(void *context, struct drill_request *request, const char *title, int64_t sends)
{
    struct console *console = context;
    console->lags = (struct live_lags){title, request->setup->contract, can_redraw(console)};
    console->expected_sends = sends;
    request->context = console;
    request->show = can_redraw(console) ? show_drill : NULL;
    /* A drill at 1x shows its lags and news, on a terminal or not. */
    if (request->feed.is_real_time &&
        (console->detail == DETAIL_ALL || console->detail == DETAIL_UNLESS_PASSED)) {
        request->show = show_lags;
        request->tell = show_news;
    }
}

static bool show_verdict(void *context, const struct judgement *judgement, const char *folder,
                         struct error *error)
{
    const struct console *console = context;
    struct buffer text = {0};
    struct arena arena = {0};
    enum detail detail = console->detail;
    if (console->prints_json) {
        report_json(&text, judgement);
    } else if (detail != DETAIL_NONE &&
               (detail != DETAIL_UNLESS_PASSED || judgement->overall.verdict != VERDICT_PASS)) {
        report_terminal(&text, judgement, console->colour);
        if (folder != NULL) {
            buffer_add_text(&text, "  report  ");
            text_add_printable(&text, span_of(file_join(&arena, folder, "report.html")));
            buffer_add_char(&text, '\n');
        }
        text.length = detail == DETAIL_VERDICT ? strcspn(buffer_text(&text), "\n") : text.length;
        buffer_add_char(&text, '\n');
    }
    arena_free(&arena);
    return console_print_and_free(&text, error);
}

static bool show_forked_output(void *context, struct span output, struct span errors, struct error *error)
{
    meter_erase(&((struct console *)context)->meter);
    if (errors.length > 0) {
        (void)fwrite(errors.data, 1, errors.length, stderr);
    }
    return output.length == 0 || console_print(output, error);
}

static void stop_now(const struct error *error)
{
    _exit(console_fail(error));
}

struct observer console_observer(struct console *console)
{
    return (struct observer){console,      show_note,    show_step,          show_problem, show_progress,
                             follow_drill, show_verdict, show_forked_output, stop_now};
}
