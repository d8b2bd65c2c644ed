#include "drill/transcript.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* The packet keeps a long log's beginning and its end. */
enum {
    FIRST_LINES = 50000,
    LAST_LINES = 200,
    SHOWN_LINES = 12
};
enum {
    LINE_BYTES_KEPT = 2000,
    LINE_BYTES_SHOWN = 300,
    READ_BYTES = 64 * 1024,
    READS_AT_ONCE = 256
};

struct transcript {
    const char *path;
    int file;
    const struct settings *settings;
    struct packet_writer *writer;
    struct line_watcher watcher;
    struct buffer unfinished;
    int64_t line_count;
    struct buffer recent[LAST_LINES]; /* by line number, round and round */
    int64_t recent_ms[LAST_LINES];
};

struct transcript *transcript_new(const char *path, const struct settings *settings,
                                  struct packet_writer *writer, struct line_watcher watcher)
{
    struct transcript *transcript = memory_new(1, sizeof *transcript);
    transcript->path = path;
    transcript->file = -1;
    transcript->settings = settings;
    transcript->writer = writer;
    transcript->watcher = watcher;
    return transcript;
}

static void keep_line(struct transcript *transcript, int64_t number)
{
    int64_t slot = number % LAST_LINES;
    packet_add_log(transcript->writer, &(struct log_fact){transcript->recent_ms[slot], "pipeline",
                                                          buffer_text(&transcript->recent[slot])});
}

static void end_line(struct transcript *transcript)
{
    struct buffer *raw = &transcript->unfinished;
    raw->length -= raw->length > 0 && raw->data[raw->length - 1] == '\r';
    transcript->watcher.see(transcript->watcher.context, buffer_text(raw));
    int64_t number = transcript->line_count++;
    struct buffer *line = &transcript->recent[number % LAST_LINES];
    line->length = 0;
    settings_redact(transcript->settings, buffer_span(raw), line);
    line->length = LESSER(line->length, LINE_BYTES_KEPT);
    raw->length = 0;
    transcript->recent_ms[number % LAST_LINES] = clock_wall_ms();
    if (number < FIRST_LINES) {
        keep_line(transcript, number);
    }
}

void transcript_follow(struct transcript *transcript, bool ended)
{
    if (transcript->file < 0) {
        transcript->file = open(transcript->path, O_RDONLY | O_CLOEXEC);
    }
    char bytes[READ_BYTES];
    /* A pipeline that logs without pause must not hold the drill here. */
    for (int reads = 0; transcript->file >= 0 && (ended || reads < READS_AT_ONCE); reads++) {
        ssize_t got = read(transcript->file, bytes, sizeof bytes);
        if (got <= 0) {
            break;
        }
        for (struct span rest = {bytes, (size_t)got}; rest.data != NULL;) {
            struct span piece = span_split(&rest, '\n');
            if (transcript->unfinished.length < READ_BYTES) {
                buffer_add(&transcript->unfinished, piece);
            }
            if (rest.data != NULL) {
                end_line(transcript);
            }
        }
    }
    if (ended && transcript->unfinished.length > 0) {
        end_line(transcript);
    }
}

/* A JVM's frames follow its exception's message, and would push it out of sight. */
static bool is_stack_frame(struct span line)
{
    return span_starts(line, "\tat ");
}

const char *transcript_tail(const struct transcript *transcript, struct arena *arena)
{
    struct buffer tail = {0};
    int64_t number = transcript->line_count;
    for (int shown = 0; shown < SHOWN_LINES && number > GREATER(transcript->line_count - LAST_LINES, 0);) {
        shown += !is_stack_frame(buffer_span(&transcript->recent[--number % LAST_LINES]));
    }
    for (; number < transcript->line_count; number++) {
        struct span line = buffer_span(&transcript->recent[number % LAST_LINES]);
        if (!is_stack_frame(line)) {
            buffer_add_text(&tail, "\n    ");
            text_add_printable(&tail, (struct span){line.data, LESSER(line.length, LINE_BYTES_SHOWN)});
        }
    }
    const char *text =
        tail.length > 0 ? arena_printf(arena, "Its log ends:%s", buffer_text(&tail)) : "Its log is empty.";
    buffer_free(&tail);
    return text;
}

void transcript_free(struct transcript *transcript)
{
    if (transcript == NULL) {
        return;
    }
    transcript_follow(transcript, true);
    int64_t resumed = GREATER(transcript->line_count - LAST_LINES, FIRST_LINES);
    if (resumed > FIRST_LINES) {
        struct buffer *line = &transcript->unfinished;
        buffer_printf(line, "[%" PRId64 " lines are left out]", resumed - FIRST_LINES);
        packet_add_log(transcript->writer, &(struct log_fact){transcript->recent_ms[resumed % LAST_LINES],
                                                              "pipeline", buffer_text(line)});
    }
    for (int64_t number = resumed; number < transcript->line_count; number++) {
        keep_line(transcript, number);
    }
    if (transcript->file >= 0) {
        (void)close(transcript->file);
    }
    for (size_t i = 0; i < LAST_LINES; i++) {
        buffer_free(&transcript->recent[i]);
    }
    buffer_free(&transcript->unfinished);
    free(transcript);
}
