#include "replay/replay.h"

#include <inttypes.h>

#include "base/text.h"
#include "replay/rewriter.h"
#include "traffic/replay_closing.h"

struct replay {
    struct replay_request request;
    struct recorded_steps *recorded;
    struct rewriter rewriter;
    bool keeps_closing; /* the recorded closing events */
    bool adds_closing;
    /* While it plays. */
    struct step_sink sink;
    bool past_traffic;
    int64_t arrival_ms;
};

static bool has_record(const struct step *step)
{
    return step->kind == STEP_SEND || step->record.value.data != NULL;
}

static bool forward(void *context, const struct step *original, struct error *error)
{
    struct replay *replay = context;
    struct step step = *original;
    replay->past_traffic |= (step.record.marks & MARK_CLOSING) != 0;
    bool only_closes =
        (step.record.marks & MARK_CLOSING) != 0 || step.kind == STEP_SYNC || step.kind == STEP_WAIT;
    if (replay->past_traffic && only_closes && !replay->keeps_closing) {
        return true;
    }
    if (has_record(&step) && !rewriter_apply(&replay->rewriter, &step, error)) {
        return false;
    }
    if (replay->request.speed > 0) {
        replay->arrival_ms =
            GREATER(replay->arrival_ms, step.kind == STEP_SEND ? step.record.seen_ms : TIME_NONE);
        step.due_ms = replay->arrival_ms;
    }
    return replay->sink.take(replay->sink.context, &step, error);
}

static bool play_recorded_steps(void *context, struct step_sink sink, struct error *error)
{
    struct replay *replay = context;
    replay->sink = sink;
    replay->past_traffic = false;
    replay->arrival_ms = TIME_NONE;
    return recorded_steps_play(replay->recorded, (struct step_sink){forward, replay}, error);
}

static bool play(void *context, struct step_sink sink, struct error *error)
{
    struct replay *replay = context;
    return replay->adds_closing
               ? replay_closing_play((struct step_source){play_recorded_steps, replay},
                                     replay->recorded->setup, replay->recorded->partition_counts, sink, error)
               : play_recorded_steps(replay, sink, error);
}

static bool discard(void *context, const struct step *step, struct error *error)
{
    (void)context;
    (void)step;
    (void)error;
    return true;
}

/* Whether the recorded closing events are all there, and close this pipeline's windows too. */
static bool closing_fits(const struct replay *replay)
{
    const struct facts *facts = packet_facts(replay->recorded->packet);
    const struct setup *then = replay->request.recorded;
    const struct setup *now = replay->recorded->setup;
    return replay->recorded->has_closing && packet_is_finished(replay->recorded->packet) &&
           facts_text(facts, META_DIED) == NULL && facts_text(facts, META_UNDRAINED) == NULL &&
           strcmp(then->texts[DOCUMENT_CONTRACT], now->texts[DOCUMENT_CONTRACT]) == 0 &&
           (now->pipeline->scope != SCOPE_KEY || then->pipeline->scope == SCOPE_KEY) &&
           now->pipeline->engine->closing_pause_ms <= then->pipeline->engine->closing_pause_ms;
}

static bool choose_shift(struct replay *replay, struct error *error)
{
    const struct replay_request *request = &replay->request;
    int64_t unit_ms = rewriter_unit_ms(replay->recorded->setup->contract);
    int64_t shift_ms = request->shift_ms;
    if (shift_ms == SHIFT_TO_NOW) {
        int64_t latest_ms = replay->recorded->latest_ms;
        shift_ms = latest_ms != TIME_NONE ? calendar_floor(request->now_ms - latest_ms, unit_ms) : 0;
    }
    if (shift_ms % unit_ms != 0) {
        struct arena arena = {0};
        error_write(error, ERROR_INPUT, "--shift must move whole windows: give a multiple of %s, or `now`",
                    calendar_duration_text(&arena, unit_ms));
        arena_free(&arena);
        return false;
    }
    replay->rewriter = (struct rewriter){
        replay->recorded->setup, shift_ms, request->now_ms, {replay->recorded->setup->contract}};
    return true;
}

static bool prepare(struct replay *replay, struct error *error)
{
    const struct setup *setup = replay->recorded->setup;
    if (!choose_shift(replay, error)) {
        return false;
    }
    if (replay->recorded->restarts && !pipeline_can_restart(setup->pipeline)) {
        return error_set(error,
                         "the replay restarts its pipeline, and '%s' is not started by the drill and has no "
                         "`restart:` command",
                         setup->pipeline->name);
    }
    bool closes = setup->scenario->traffic.closing;
    replay->keeps_closing = closes && closing_fits(replay);
    replay->adds_closing = closes && !replay->keeps_closing;
    return replay->rewriter.shift_ms == 0 || play(replay, (struct step_sink){discard}, error);
}

bool replay_new(struct replay **out, struct recorded_steps *recorded, const struct replay_request *request,
                struct error *error)
{
    struct replay *replay = memory_new(1, sizeof *replay);
    *replay = (struct replay){*request, recorded};
    if (!prepare(replay, error)) {
        replay_free(replay);
        return false;
    }
    *out = replay;
    return true;
}

void replay_free(struct replay *replay)
{
    if (replay != NULL) {
        rewriter_free(&replay->rewriter);
        free(replay);
    }
}

static struct fault_fact read_fault(void *context, size_t index)
{
    const struct replay *replay = context;
    return packet_facts(replay->recorded->packet)->faults.items[index];
}

struct feed replay_feed(struct replay *replay)
{
    /* Any record of a packet may be a poison, or dated where it moves a shared watermark. */
    struct feed feed = {.context = replay,
                        .name = "replay",
                        .run = play,
                        .fault = read_fault,
                        .fault_count = packet_facts(replay->recorded->packet)->faults.count,
                        .intent.irreversible_fault = "replay",
                        .speed = replay->request.speed};
    feed.drawn_faults = (uint64_t)facts_integer(packet_facts(replay->recorded->packet), META_DRAWN_FAULTS, 0);
    memcpy(feed.intent.partitions, replay->recorded->partition_counts, sizeof feed.intent.partitions);
    return feed;
}

int64_t replay_shift_ms(const struct replay *replay)
{
    return replay->rewriter.shift_ms;
}

static void record_selection(struct packet_writer *writer, const struct facts *facts, int64_t shift_ms)
{
    for (size_t i = 0; i < facts->meta.count; i++) {
        const char *name = facts->meta.items[i].name;
        bool is_time = span_starts(span_of(name), META_SINCE) || span_starts(span_of(name), META_UNTIL);
        int64_t value = facts_integer(facts, name, TIME_NONE);
        /* Pseudonyms would make another sample, which may lack the groups that failed. */
        bool is_sample = strcmp(name, META_SAMPLE) == 0 && facts_text(facts, META_REDACTED) == NULL;
        if ((is_time || is_sample) && value >= TIME_FIRST_MS && value <= TIME_LAST_MS) {
            packet_set_integer(writer, name, is_time ? value + shift_ms : value);
        }
    }
}

static void note_restart(struct buffer *notes, const struct added_restart *restart)
{
    buffer_printf(notes, "the pipeline was %s and started again after %" PRId64 " record%s",
                  restart->how == STEP_KILL ? "killed" : "stopped", restart->position,
                  text_plural(restart->position));
    if (restart->time_ms != TIME_NONE) {
        buffer_add_text(notes, ", at ");
        calendar_write(notes, restart->time_ms, false);
    }
    if (restart->cause != NULL) {
        buffer_printf(notes,
                      ", since the capture's %s fits a restart there; --crash-at TIME names another place, "
                      "and --crash-at none leaves it out",
                      restart->cause);
    }
    buffer_add_char(notes, '\n');
}

void replay_record_origin(const struct replay *replay, struct packet_writer *writer)
{
    const struct recorded_steps *recorded = replay->recorded;
    int64_t shift_ms = replay->rewriter.shift_ms;
    record_selection(writer, packet_facts(recorded->packet), shift_ms);
    struct arena arena = {0};
    struct buffer notes = {0};
    packet_set_integer(writer, META_REPLAY_SHIFT, shift_ms);
    if (shift_ms != 0) {
        buffer_printf(&notes, "event time was moved %s by %s\n", shift_ms > 0 ? "on" : "back",
                      calendar_duration_text(&arena, GREATER(shift_ms, -shift_ms)));
    }
    if (recorded->holds > 0) {
        buffer_printf(&notes, "%" PRId64 " silence%s of a partition in the capture %s made again\n",
                      recorded->holds, text_plural(recorded->holds), recorded->holds == 1 ? "was" : "were");
    }
    for (size_t i = 0; i < recorded->added_restarts.count; i++) {
        note_restart(&notes, &recorded->added_restarts.items[i]);
    }
    if (recorded->omits_aborted) {
        packet_set_text(writer, META_REPLAY_DOUBT, "the original's aborted records were not sent again");
    } else if (recorded->is_capture) {
        packet_set_text(
            writer, META_REPLAY_DOUBT,
            "a capture does not hold the pipeline's state, restarts or timing. Make it fail on the "
            "unfixed pipeline first (try --crash-at TIME for each restart in its logs, or --speed "
            "1x), and replay that run's packet on the fix");
    }
    packet_add_notes(writer, replay->request.now_ms, buffer_span(&notes));
    buffer_free(&notes);
    arena_free(&arena);
}
