/* The part of truth/truth.h that writes answers and notes to a packet. */
#include "truth/truth_inside.h"

static bool store_note(struct record_sink sink, struct span name, struct span note, struct error *error)
{
    return sink.take(sink.context,
                     &(struct record){PARTITION_NONE, .timestamp_ms = TIME_NONE, .key = name, .value = note},
                     error);
}

bool truth_store(const struct truth *truth, struct packet_writer *writer, struct error *error)
{
    static const char *const origins[] = {
        [TRUTH_CALM_RUN] = "a calm run", [TRUTH_SQL] = "DuckDB", [TRUTH_COMMAND] = "the command"};
    struct truth_inside *inside = truth->inside;
    const char *origin = origins[inside->metric->query->truth];
    struct record_sink notes = packet_add_stream(writer, truth_stream_name(inside, span_of("")), origin);
    bool ok = true;
    for (uint32_t i = 0; ok && i < inside->notes.contents.count; i++) {
        ok = store_note(notes, interner_key(&inside->notes.names, i), inside->notes.contents.items[i], error);
    }
    for (size_t i = 0; ok && i < inside->answers.count; i++) {
        struct held_answer *answer = &inside->answers.items[i];
        struct span number = span_of(arena_printf(&inside->state.arena, "%zu", i));
        ok = !answer->is_kept ||
             (store_note(notes, answer->question, number, error) &&
              record_list_read(&answer->records,
                               packet_add_stream(writer, truth_stream_name(inside, number), origin), error));
    }
    return ok;
}

struct rewritten_stream {
    const struct truth_redaction *redaction;
    struct record_sink sink;
};

static bool rewrite_record(void *context, const struct record *original, struct error *error)
{
    const struct rewritten_stream *stream = context;
    struct record record = *original;
    stream->redaction->rewrite(stream->redaction->context, &record);
    return stream->sink.take(stream->sink.context, &record, error);
}

/* The other notes hold only names of columns and ordinals of events. */
bool truth_store_redacted(const struct truth *truth, struct packet_writer *writer,
                          const struct truth_redaction *redaction, struct error *error)
{
    struct truth_inside *inside = truth->inside;
    struct record_sink notes = packet_add_stream(writer, truth_stream_name(inside, span_of("")), "redact");
    bool ok =
        store_note(notes, span_of(NOTE_REDACTED), span_of("yes"), error) &&
        store_note(notes, span_of(NOTE_OF), truth_describe_origin(inside, redaction->setup, true), error);
    for (uint32_t i = 0; ok && i < inside->notes.contents.count; i++) {
        struct span name = interner_key(&inside->notes.names, i);
        ok = span_is(name, NOTE_OF) || span_is(name, NOTE_REDACTED) || span_starts(name, NOTE_QUESTION) ||
             store_note(notes, name, inside->notes.contents.items[i], error);
    }
    for (uint32_t i = 0; ok && i < inside->recalled.contents.count; i++) {
        struct span number = inside->recalled.contents.items[i];
        const char *name = truth_stream_name(inside, number);
        struct rewritten_stream stream = {redaction, packet_add_stream(writer, name, "redact")};
        ok = store_note(notes, interner_key(&inside->recalled.names, i), number, error) &&
             packet_read(inside->request.packet, name, (struct record_sink){rewrite_record, &stream}, error);
    }
    return ok;
}
