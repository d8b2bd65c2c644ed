#include "capture/topic_capture.h"

#include "base/clock.h"
#include "capture/gap_finder.h"
#include "capture/topic_range.h"
#include "events/event.h"
#include "packet/gaps.h"

enum {
    /* Kept after the last wanted record of a partition, to show that its time has moved on. */
    TAIL_OFFSETS = 1000,
    /* Enough to find the first few records of an open transaction among markers. */
    PEEK_OFFSETS = 16
};

bool topic_capture_ask(const struct topic_capture *capture, enum offset_kind kind, int64_t time_ms,
                       struct position **answer, struct error *error)
{
    *answer = arena_new(&capture->job->arena, capture->count, sizeof **answer);
    for (size_t i = 0; i < capture->count; i++) {
        (*answer)[i] = (struct position){capture->topic->name, (int32_t)i, time_ms};
    }
    return admin_offsets(capture->job->admin, kind, *answer, capture->count, error);
}

bool topic_capture_take_ends(struct topic_capture *capture, struct error *error)
{
    return topic_capture_ask(capture, OFFSETS_END, 0, &capture->high_watermarks, error) &&
           topic_capture_ask(capture, OFFSETS_STABLE, 0, &capture->ends, error);
}

/* The first record of each partition that is stamped at or after the time, or else its end. */
static bool seek(const struct topic_capture *capture, int64_t time_ms, struct position **answer,
                 struct error *error)
{
    if (!topic_capture_ask(capture, OFFSETS_AT_TIME, GREATER(time_ms, 0), answer, error)) {
        return false;
    }
    for (size_t i = 0; i < capture->count; i++) {
        int64_t end = capture->ends[i].offset;
        (*answer)[i].offset = (*answer)[i].offset == OFFSET_NONE ? end : LESSER((*answer)[i].offset, end);
    }
    return true;
}

static void record_gap(const struct topic_capture *capture, enum gap_kind kind, size_t partition,
                       int64_t time_ms)
{
    struct capture_job *job = capture->job;
    const char *stream = capture->input != NULL && capture->input->is_one_of_several
                             ? arena_printf(&job->arena, STREAM_OF_INPUT "%s", capture->input->name)
                             : capture->topic->stream;
    gap_record(job->writer, stream, (struct gap_fact){kind, (int32_t)partition, time_ms});
}

struct tail_scan {
    const struct capture_job *job;
    struct event_decoder *decoder;
    struct position *wanted_ends;
};

/* Either time alone may be wrong: a backfill is stamped late, and a skewed clock runs early. */
static bool note_if_wanted(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct tail_scan *scan = context;
    struct event event;
    struct error ignored;
    if (record->timestamp_ms <= scan->job->beyond_ms ||
        !event_decode(scan->decoder, record, &event, &ignored) ||
        (event.time_ms != TIME_NONE && event.time_ms <= scan->job->beyond_ms)) {
        scan->wanted_ends[record->partition].offset = record->offset + 1;
    }
    return true;
}

/* A wanted event may stand behind any number from a wrong clock, so the rest of the input is scanned. */
static bool lower_ends(struct topic_capture *capture, struct error *error)
{
    struct capture_job *job = capture->job;
    struct tail_scan scan = {job};
    struct position *starts = NULL;
    if (!seek(capture, job->beyond_ms, &starts, error) ||
        !event_decoder_new(&scan.decoder, capture->input, error)) {
        return false;
    }
    scan.wanted_ends = arena_copy(&job->arena, starts, capture->count, sizeof *starts);
    bool ok = topic_range_read(&(struct topic_range){.starts = starts,
                                                     .ends = capture->ends,
                                                     .count = capture->count,
                                                     .in_any_order = true,
                                                     .resources = job->setup->resources,
                                                     .sink = {note_if_wanted, &scan}},
                               job->settings, error);
    event_decoder_free(scan.decoder);
    for (size_t i = 0; ok && i < capture->count; i++) {
        if (scan.wanted_ends[i].offset + TAIL_OFFSETS < capture->ends[i].offset) {
            capture->ends[i].offset = scan.wanted_ends[i].offset + TAIL_OFFSETS;
            record_gap(capture, GAP_NOT_READ, i, job->beyond_ms);
        }
    }
    return ok;
}

static bool record_open_transactions(const struct topic_capture *capture, struct error *error)
{
    struct capture_job *job = capture->job;
    struct position *ends = arena_copy(&job->arena, capture->ends, capture->count, sizeof *ends);
    for (size_t i = 0; i < capture->count; i++) {
        ends[i].offset = LESSER(ends[i].offset + PEEK_OFFSETS, capture->high_watermarks[i].offset);
    }
    struct gap_finder *finder =
        gap_finder_new(capture->ends, capture->count, COMPACTION_OFF, job->read_at_ms);
    bool ok =
        topic_range_read(&(struct topic_range){.starts = capture->ends,
                                               .ends = ends,
                                               .count = capture->count,
                                               .uncommitted = true,
                                               .in_any_order = true,
                                               .sink = gap_finder_sink(finder, (struct record_sink){0})},
                         job->settings, error);
    for (size_t i = 0; ok && i < capture->count; i++) {
        if (ends[i].offset > capture->ends[i].offset) {
            record_gap(capture, GAP_OPEN_TRANSACTION, i, gap_finder_first_ms(finder, i));
        }
    }
    gap_finder_free(finder);
    return ok;
}

struct cleanup {
    enum compaction compaction;
    int64_t retention_ms; /* INT64_MAX unless the broker is known to delete by age alone */
    struct error why_unknown;
};

static void find_cleanup(const struct topic_capture *capture, struct cleanup *cleanup)
{
    struct buffer settings = {0};
    *cleanup = (struct cleanup){COMPACTION_UNKNOWN, INT64_MAX};
    if (admin_describe_topic(capture->job->admin, capture->topic->name, &settings, &cleanup->why_unknown)) {
        cleanup->compaction = admin_topic_is_compacted(&settings) ? COMPACTION_ON : COMPACTION_OFF;
        if (admin_topic_limit(&settings, "retention.bytes") == INT64_MAX) {
            cleanup->retention_ms = admin_topic_limit(&settings, "retention.ms");
        }
    }
    buffer_free(&settings);
}

/* A topic that has been made again has other records at those offsets, which are stamped after they were
 * found.
 */
static bool skip_to_resume_offsets(struct topic_capture *capture, struct error *error)
{
    const struct capture_job *job = capture->job;
    struct position *newer = NULL;
    int64_t sought_ms = TIME_NONE;
    for (size_t index = 0; index < job->resume.count; index++) {
        const struct resume_offset *resume = &job->resume.items[index];
        size_t i = (size_t)resume->partition;
        if (strcmp(resume->stream, capture->topic->stream) != 0 ||
            strcmp(resume->topic, capture->topic->name) != 0 || i >= capture->count ||
            resume->from_ms > job->from_ms || resume->offset > capture->ends[i].offset ||
            resume->offset <= capture->starts[i].offset) {
            continue;
        }
        if ((newer == NULL || resume->at_ms != sought_ms) && !seek(capture, resume->at_ms, &newer, error)) {
            return false;
        }
        sought_ms = resume->at_ms;
        capture->starts[i].offset =
            GREATER(capture->starts[i].offset, LESSER(resume->offset, newer[i].offset));
    }
    return true;
}

/* A result may bear any timestamp, its window's start say, but none that is long before its events'. */
static bool find_starts(struct topic_capture *capture, const struct position *oldest,
                        enum compaction compaction, struct error *error)
{
    capture->starts = arena_copy(&capture->job->arena, oldest, capture->count, sizeof *oldest);
    if (capture->job->from_ms > 0 && !(seek(capture, capture->job->from_ms, &capture->starts, error) &&
                                       skip_to_resume_offsets(capture, error))) {
        return false;
    }
    for (size_t i = 0; i < capture->count; i++) {
        /* The broker finds the first record that is left. One offset before shows if others were removed. */
        int64_t start = capture->starts[i].offset - (compaction != COMPACTION_OFF);
        capture->starts[i].offset = LESSER(GREATER(start, oldest[i].offset), capture->ends[i].offset);
    }
    return true;
}

static void record_removals(const struct topic_capture *capture, const struct gap_finder *finder,
                            const struct position *oldest, const struct cleanup *cleanup)
{
    struct capture_job *job = capture->job;
    bool any_compacted = false;
    for (size_t i = 0; i < capture->count; i++) {
        /* retention.ms gives no bound on what is gone, since records are also deleted by size and by hand. */
        int64_t first_ms = gap_finder_first_ms(finder, i);
        if (oldest[i].offset > 0 && capture->starts[i].offset <= oldest[i].offset &&
            first_ms >= job->from_ms) {
            record_gap(capture, GAP_DELETED, i, first_ms);
        }
        int64_t compacted_ms = gap_finder_compacted_ms(finder, i, capture->ends[i].offset);
        if (compacted_ms != TIME_NONE) {
            record_gap(capture, GAP_COMPACTED, i, compacted_ms);
            any_compacted = true;
        }
    }
    if (any_compacted && cleanup->compaction == COMPACTION_UNKNOWN) {
        const char *note = arena_printf(
            &job->arena,
            "%s lacks some offsets, from either transactions or compaction; allow DescribeConfigs on it so "
            "that these can be told apart (%s)",
            capture->topic->name, cleanup->why_unknown.message);
        packet_add_notes(job->writer, clock_wall_ms(), span_of(note));
    }
}

static bool take_aborted(void *context, const struct record *record, struct error *error)
{
    const struct topic_capture *capture = context;
    struct record own = *record;
    own.input = (uint32_t)capture->input->index;
    return capture->job->aborted.take(capture->job->aborted.context, &own, error);
}

static struct record_sink open_aborted(void *context)
{
    struct topic_capture *capture = context;
    if (capture->job->aborted.take == NULL) {
        capture->job->aborted = packet_add_stream(capture->job->writer, STREAM_ABORTED, capture->topic->name);
    }
    return (struct record_sink){take_aborted, capture};
}

bool topic_capture_read(struct topic_capture *capture, struct record_sink sink, struct error *error)
{
    struct capture_job *job = capture->job;
    bool is_input = capture->input != NULL;
    struct position *oldest = NULL;
    struct cleanup cleanup;
    find_cleanup(capture, &cleanup);
    if (is_input && cleanup.retention_ms != INT64_MAX) {
        const char *name = capture->input->is_one_of_several
                               ? arena_printf(&job->arena, META_READ_EXPIRED ".%s", capture->input->name)
                               : META_READ_EXPIRED;
        packet_set_integer(job->writer, name, job->read_at_ms - cleanup.retention_ms);
    }
    if (!record_open_transactions(capture, error) ||
        (is_input && job->beyond_ms != INT64_MAX && !lower_ends(capture, error)) ||
        !topic_capture_ask(capture, OFFSETS_START, 0, &oldest, error) ||
        !find_starts(capture, oldest, cleanup.compaction, error)) {
        return false;
    }
    struct gap_finder *finder =
        gap_finder_new(capture->starts, capture->count, cleanup.compaction, job->read_at_ms);
    bool ok = topic_range_read(&(struct topic_range){.starts = capture->starts,
                                                     .ends = capture->ends,
                                                     .unsettled = capture->unsettled,
                                                     .count = capture->count,
                                                     .resources = job->setup->resources,
                                                     .sink = gap_finder_sink(finder, sink),
                                                     .open_aborted = is_input ? open_aborted : NULL,
                                                     .context = capture},
                               job->settings, error);
    record_removals(capture, finder, oldest, &cleanup);
    gap_finder_free(finder);
    return ok && packet_writer_flush(job->writer, error);
}
