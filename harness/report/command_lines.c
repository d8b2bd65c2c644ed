#include "report/command_lines.h"

#include "base/local_time.h"
#include "base/text.h"

enum {
    FLAGS_BYTES_MAX = 500
};

const char *command_line_for_packet(struct arena *arena, const struct judgement *judgement, const char *verb)
{
    struct buffer text = {0};
    const char *path = packet_path(judgement->analysis->packet);
    buffer_printf(&text, "paritydrill %s", verb);
    text_add_shell_word(&text, path[0] == '-' ? arena_printf(arena, "./%s", path) : path);
    return buffer_move_text(&text, arena);
}

struct replay_needs {
    enum document document;
    bool trust[DOCUMENT_COUNT];
    bool has_command; /* whose text the packet does not hold */
};

static void note_need(void *context, const struct node *value, const struct key *key, const char *path)
{
    (void)value;
    (void)path;
    struct replay_needs *needs = context;
    if (commands_is_replayed(key, needs->document == DOCUMENT_CONTRACT)) {
        needs->trust[needs->document] = true;
        needs->has_command |= key->is_command && needs->document != DOCUMENT_SCENARIO;
    }
}

struct replay_line command_line_for_replay(struct arena *arena, const struct judgement *judgement)
{
    const struct setup *setup = judgement->setup;
    if (judgement->analysis->lacks_events) {
        return (struct replay_line){NULL, "No events were read, so there is nothing to replay."};
    }
    struct replay_needs needs = {0};
    for (; needs.document < DOCUMENT_COUNT; needs.document++) {
        if (setup->roots[needs.document] != NULL) {
            commands_visit(setup->roots[needs.document], "", note_need, &needs);
        }
    }
    for (size_t i = 0; i < setup->contract->metric_count; i++) {
        const struct query *query = setup->contract->metrics[i].query;
        needs.trust[DOCUMENT_CONTRACT] |= query != NULL && query->truth == TRUTH_SQL;
    }
    const char *command = command_line_for_packet(arena, judgement, "replay");
    if (pipeline_is_attached(setup->pipeline) ||
        (needs.has_command && facts_text(judgement->analysis->facts, META_COMMANDS_FROM "1") == NULL)) {
        return (struct replay_line){
            arena_printf(arena, "%s%s --pipeline PIPELINE_FILE", command,
                         needs.trust[DOCUMENT_SCENARIO] ? " --trust" : ""),
            "Replace PIPELINE_FILE with a pipeline file whose command starts your job; the packet has none."};
    }
    if (needs.trust[DOCUMENT_SCENARIO] || needs.trust[DOCUMENT_PIPELINE] || needs.trust[DOCUMENT_CONTRACT]) {
        return (struct replay_line){
            arena_printf(arena, "%s --trust", command),
            "--trust runs the commands and SQL that the packet names. Give it only if "
            "you know where the packet came from."};
    }
    return (struct replay_line){command};
}

static void add_flag(struct buffer *out, const char *flag, const char *value)
{
    size_t before = out->length;
    buffer_printf(out, " %s", flag);
    text_add_shell_word(out, value);
    out->length = out->length > FLAGS_BYTES_MAX ? before : out->length;
}

const char *command_line_select_metric(struct arena *arena, const struct metric *metric)
{
    struct buffer flags = {0};
    add_flag(&flags, "--metric", metric->name);
    return buffer_move_text(&flags, arena);
}

const char *command_line_select_cell(struct arena *arena, const struct metric *metric, struct cell_key key)
{
    struct buffer flags = {0};
    int64_t start_ms = key.window.start_ms;
    add_flag(&flags, "--window",
             start_ms == TIME_NONE ? "none" : local_time_text(arena, metric->grid.zone, start_ms));
    add_flag(&flags, "--metric", metric->name);
    struct unpacker in = unpacker_of(key.group);
    for (size_t i = 0; key.group.data != NULL && i < metric->group_by.count; i++) {
        struct span value = unpack_span(&in);
        value = value.data != NULL ? value : span_of("(null)");
        if (value.length < FLAGS_BYTES_MAX && memchr(value.data, '\0', value.length) == NULL) {
            add_flag(&flags, "--group",
                     arena_printf(arena, "%s=%.*s", metric->input->fields[metric->group_by.items[i]].path,
                                  SPAN_ARGS(value)));
        }
    }
    return buffer_move_text(&flags, arena);
}
