#include "cli/output/live_lags.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "report/health_section.h"

enum {
    PARTITIONS_SHOWN = 12,
    PLAIN_INTERVAL_MS = 10000
};

static void erase(struct live_lags *view, struct buffer *out)
{
    if (view->lines_drawn > 0) {
        buffer_printf(out, "\r\x1b[%zuA\x1b[J", view->lines_drawn);
    }
    view->lines_drawn = 0;
}

/* A line that wraps could not be erased, so the table is drawn with wrapping off. */
static void print(struct live_lags *view, struct buffer *text, bool is_table)
{
    struct buffer out = {0};
    erase(view, &out);
    buffer_add_text(&out, is_table ? "\x1b[?7l" : "");
    for (struct span rest = buffer_span(text); rest.length > 0; view->lines_drawn += is_table) {
        text_add_printable(&out, span_split(&rest, '\n'));
        buffer_add_char(&out, '\n');
    }
    buffer_add_text(&out, is_table ? "\x1b[?7h" : "");
    (void)fputs(buffer_text(&out), stderr);
    buffer_free(&out);
    buffer_free(text);
}

static void write_heading(struct live_lags *view, struct buffer *out)
{
    view->began_ms = view->began_ms != 0 ? view->began_ms : clock_steady_ms();
    int64_t seconds = (clock_steady_ms() - view->began_ms) / SECOND_MS;
    buffer_printf(out, "%s %" PRId64 ":%02" PRId64 " ", view->name, seconds / 60, seconds % 60);
}

void live_lags_tell(struct live_lags *view, const char *news, const struct alert *alert)
{
    struct buffer text = {0};
    write_heading(view, &text);
    buffer_add_text(&text, news);
    if (alert != NULL) {
        health_advice_text(&text, alert, 4);
    }
    print(view, &text, false);
}

static void remember(struct live_lags *view, const struct sample *sample)
{
    view->partitions = sample->index;
    for (size_t i = 0; i < sample->partitions.count; i++) {
        if (i == view->latest.count) {
            LIST_PUSH(view->latest, sample->partitions.items[i]);
        }
        for (size_t signal = 0; signal < LAG_COUNT; signal++) {
            int64_t value = sample->partitions.items[i].lags[signal];
            view->latest.items[i].lags[signal] = value >= 0 ? value : view->latest.items[i].lags[signal];
        }
    }
}

static const char *value_text(struct arena *arena, size_t signal, int64_t value)
{
    return value >= 0 ? signal_value_text(arena, (enum signal)signal, value) : "-";
}

static void write_worst(const struct live_lags *view, struct buffer *out, struct arena *arena)
{
    for (size_t signal = 0; signal < LAG_COUNT; signal++) {
        int64_t worst = NOT_OBSERVED;
        for (size_t i = 0; i < view->latest.count; i++) {
            worst = GREATER(worst, view->latest.items[i].lags[signal]);
        }
        buffer_printf(out, "%s %s %s", signal == 0 ? "; worst" : ",", signal_names[signal],
                      value_text(arena, signal, worst));
    }
}

/* Where there are too many, those in trouble come first. */
static void write_table(const struct live_lags *view, const struct diagnosis *diagnosis, struct buffer *out,
                        struct arena *arena)
{
    size_t troubled = 0;
    for (size_t i = 0; i < view->latest.count; i++) {
        troubled += diagnosis_trouble(diagnosis, (int32_t)i) != TROUBLE_NONE;
    }
    size_t spare = PARTITIONS_SHOWN - LESSER(troubled, PARTITIONS_SHOWN);
    buffer_printf(out, "\n  partition %10s %10s %12s %12s", "to broker", "backlog", "watermark",
                  "publication");
    for (size_t i = 0, shown = 0; i < view->latest.count && shown < PARTITIONS_SHOWN; i++) {
        enum trouble trouble = diagnosis_trouble(diagnosis, (int32_t)i);
        if (trouble == TROUBLE_NONE && spare == 0) {
            continue;
        }
        spare -= trouble == TROUBLE_NONE;
        shown++;
        buffer_printf(out, "\n  %9s", partition_index_text(&view->partitions, i, arena));
        for (size_t signal = 0; signal < LAG_COUNT; signal++) {
            buffer_printf(out, " %*s", signal_is_inferred((enum signal)signal) ? 12 : 10,
                          value_text(arena, signal, view->latest.items[i].lags[signal]));
        }
        if (trouble != TROUBLE_NONE) {
            buffer_printf(out, "  %s", trouble_names[trouble]);
        }
    }
    if (view->latest.count > PARTITIONS_SHOWN) {
        buffer_printf(out, "\n  and %zu more", view->latest.count - PARTITIONS_SHOWN);
    }
}

void live_lags_show(struct live_lags *view, const struct drill_progress *progress)
{
    if (progress->sample != NULL) {
        remember(view, progress->sample);
    }
    if (!view->redraws && view->shown_ms != 0 && clock_steady_ms() - view->shown_ms < PLAIN_INTERVAL_MS) {
        return;
    }
    view->shown_ms = clock_steady_ms();
    struct arena arena = {0};
    struct buffer text = {0};
    write_heading(view, &text);
    buffer_add_text(&text, progress->doing);
    if (progress->sample != NULL) {
        buffer_printf(&text, ": %" PRId64 " sent, %" PRId64 " published", progress->sent,
                      progress->published);
        if (view->redraws) {
            write_table(view, progress->diagnosis, &text, &arena);
        } else {
            write_worst(view, &text, &arena);
        }
        for (size_t i = 0; i < view->contract->alert_count; i++) {
            if (progress->alarms[i].firing) {
                buffer_printf(&text, "%sfiring: %s", view->redraws ? "\n  " : "; ",
                              view->contract->alerts[i].name);
            }
        }
    }
    print(view, &text, view->redraws);
    arena_free(&arena);
}

void live_lags_close(struct live_lags *view)
{
    print(view, &(struct buffer){0}, false);
    free(view->latest.items);
}
