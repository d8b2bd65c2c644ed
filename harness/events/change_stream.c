#include "events/change_stream.h"

#include "wire/changelog.h"

enum {
    READ_WHOLE_MAX = 1000
};

const struct value *change_stream_add(struct change_stream *stream, const struct input *input,
                                      const struct record *record, const struct event *event)
{
    struct value *whole = NULL;
    const char *problem = NULL;
    for (size_t i = 0; i < input->field_count; i++) {
        stream->has_field[i] |= event->values[i].kind != VALUE_ABSENT;
    }
    if (stream->reader == NULL) {
        stream->reader = field_reader_new(0);
        (void)field_reader_add(stream->reader, "@value");
        field_reader_set_wire(stream->reader, &input->wire);
    }
    if (stream->records++ >= READ_WHOLE_MAX ||
        field_reader_read(stream->reader, record, &whole, &problem) != FIELDS_READ) {
        return NULL;
    }
    if (stream->format == NULL) {
        stream->format = changelog_name_format(whole, field_reader_scratch(stream->reader));
    }
    return whole;
}

static bool reads_path(const struct input *input, const char *start)
{
    bool reads = false;
    for (size_t i = 0; i < input->field_count; i++) {
        struct span path = span_of(input->fields[i].path);
        reads |= span_starts(span_after(path, span_starts(path, "@value.") ? strlen("@value.") : 0), start);
    }
    return reads;
}

bool change_stream_refuse(const struct change_stream *stream, const struct input *input, struct error *error)
{
    if (input->changes != CHANGES_NONE) {
        bool is_enveloped = stream->format != NULL && strcmp(stream->format, CHANGELOG_FLATTENED) != 0;
        bool is_declared = is_enveloped
                               ? span_is_folded(span_of(stream->format), change_format_names[input->changes])
                               : stream->format == NULL || input->changes == CHANGES_UPSERT;
        return is_declared ||
               error_set(error, "these events are a %s change stream, and the contract says `changes: %s`%s",
                         stream->format, change_format_names[input->changes],
                         is_enveloped ? "" : "; rows with no envelope are `changes: upsert`");
    }
    /* A contract that reads only the envelope counts the changes themselves, and is right about them. A field
     * that no record has is one of the row's, named without its envelope. */
    bool reads_rows =
        reads_path(input, "after.") || reads_path(input, "before.") || reads_path(input, "data.");
    for (size_t i = 0; i < input->field_count; i++) {
        reads_rows |= !stream->has_field[i];
    }
    /* Flattened rows have no envelope. A contract that reads their marks knows what they are. */
    bool is_flattened = span_is(span_of(stream->format), CHANGELOG_FLATTENED);
    bool is_misread =
        is_flattened ? !reads_path(input, "__op") && !reads_path(input, "__deleted") : reads_rows;
    if (stream->format == NULL || !is_misread) {
        return true;
    }
    const char *setting = is_flattened ? "upsert" : "";
    for (const char *const *name = change_format_names; *name != NULL; name++) {
        setting = span_is_folded(span_of(stream->format), *name) ? *name : setting;
    }
    return error_set(error,
                     "these events are a %s change stream, whose updates and deletes would be taken for new "
                     "events. Say so in the contract "
                     "with `changes: %s`, and name the fields as they are in the row%s",
                     stream->format, setting,
                     is_flattened ? ". If rows are only ever inserted, filter on __op or __deleted instead, "
                                    "as in `where: {__op: [c, r]}`"
                                  : "");
}

void change_stream_free(struct change_stream *stream)
{
    field_reader_free(stream->reader);
}
