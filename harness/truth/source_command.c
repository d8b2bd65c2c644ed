/* The user's own batch job as the truth. It finds each input's events in a file, and prints rows. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/process.h"
#include "dumps/dump.h"
#include "truth/source.h"
#include "wire/json/write.h"

struct command_inputs {
    const struct arrivals *arrivals;
    const struct question *question;
    const char *paths[INPUTS_MAX];
    FILE *files[INPUTS_MAX];
    struct buffer line;
};

/* The job was written for the events as they are, so it gets each whole, with what its lookups add. */
static void write_event(struct buffer *out, const struct input *input, const struct event *event)
{
    const struct value *whole = &event->values[input->field_count - 1];
    buffer_add(out, whole->kind == VALUE_OBJECT ? span_trim(whole->text) : span_of("{}"));
    for (size_t i = 0; i < out->length; i++) {
        out->data[i] = (char)(out->data[i] == '\n' || out->data[i] == '\r' ? ' ' : out->data[i]);
    }
    out->length = span_trim((struct span){out->data, out->length - 1}).length;
    for (size_t i = 0; i + 1 < input->field_count; i++) {
        if (input->fields[i].lookup >= 0 ||
            (input->fields[i].path[0] == '@' && !span_starts(span_of(input->fields[i].path), "@value"))) {
            json_put(out, input->fields[i].path);
            json_write_value(out, &event->values[i]);
        }
    }
    buffer_add_text(out, "}\n");
}

static bool add_event(void *context, int64_t ordinal, const struct record *record, const struct event *event,
                      struct error *error)
{
    struct command_inputs *files = context;
    int copies =
        files->arrivals->items[ordinal].counts + event_changes_sign(&files->question->changes, ordinal);
    files->line.length = 0;
    write_event(&files->line, &files->arrivals->contract->inputs[record->input], event);
    for (; copies > 0; copies--) {
        if (fwrite(files->line.data, 1, files->line.length, files->files[record->input]) !=
            files->line.length) {
            return error_environment(error, "cannot write %s: %s", files->paths[record->input],
                                     strerror(errno));
        }
    }
    return true;
}

/* With one more field in each input, which is its whole value. */
static const struct contract *with_whole_values(const struct contract *original, struct arena *arena)
{
    struct contract *contract = contract_copy(original, arena);
    for (struct input *input = contract->inputs; input < contract->inputs + contract->input_count; input++) {
        struct field *fields = arena_new(arena, input->field_count + 1, sizeof *fields);
        memcpy(fields, input->fields, input->field_count * sizeof *fields);
        fields[input->field_count++] = (struct field){"@value", FIELD_ANY, .lookup = -1};
        input->fields = fields;
    }
    return contract;
}

static bool write_files(const struct source_state *state, const struct question *question, const char *folder,
                        const char **environment, struct arena *arena, struct error *error)
{
    struct arrivals arrivals = *state->arrivals;
    const struct contract *contract = arrivals.contract = with_whole_values(arrivals.contract, arena);
    struct command_inputs files = {&arrivals, question};
    bool ok = true;
    for (size_t i = 0; ok && i < contract->input_count; i++) {
        char *name = arena_copy(arena, contract->inputs[i].name, strlen(contract->inputs[i].name) + 1, 1);
        files.paths[i] = arena_printf(arena, "%s/%s.jsonl", folder, name);
        for (char *letter = name; *letter != '\0'; letter++) {
            *letter = (char)toupper((unsigned char)*letter);
        }
        environment[i] = arena_printf(arena, "PARITYDRILL_EVENTS_%s=%s", name, files.paths[i]);
        files.files[i] = fopen(files.paths[i], "we");
        ok = files.files[i] != NULL ||
             error_environment(error, "cannot write %s: %s", files.paths[i], strerror(errno));
    }
    ok = ok && arrivals_walk(&arrivals, state->inputs_read, add_event, &files, error);
    for (size_t i = 0; i < contract->input_count; i++) {
        if (files.files[i] != NULL && fclose(files.files[i]) != 0 && ok) {
            ok = error_environment(error, "cannot write %s: %s", files.paths[i], strerror(errno));
        }
    }
    buffer_free(&files.line);
    return ok;
}

static bool answer_command(struct source_state *state, const struct question *question,
                           struct record_sink rows, struct error *error)
{
    const struct metric *metric = &state->setup->contract->metrics[state->metric];
    const struct query *query = metric->query;
    const char *const arguments[] = {"/bin/sh", "-c", query->command, NULL};
    const char *environment[INPUTS_MAX + 1] = {0};
    const char *folder = NULL;
    struct arena arena = {0};
    struct buffer output = {0};
    struct dump_request request = {.path = "the command's output", .resources = state->setup->resources};
    bool ok =
        file_make_scratch(&folder, &arena, error) &&
        write_files(state, question, folder, environment, &arena, error) &&
        (process_run(&(struct process_launch){arguments, environment, query->folder, .is_supervised = true},
                     query->timeout_ms, &output, error) ||
         error_prefix(error, "the command failed"));
    request.content = buffer_span(&output);
    for (size_t i = 0; i < query->key.count; i++) {
        LIST_PUSH(request.columns, (struct column){query->key.items[i], FIELD_ANY});
    }
    ok = ok && dump_read(&request, rows, error);
    if (folder != NULL) {
        file_remove_tree(folder);
    }
    dump_request_free(&request);
    buffer_free(&output);
    arena_free(&arena);
    return ok || query_locate(query, metric->name, 0, error) ||
           commands_mask_error(&state->setup->commands, error);
}

/* A batch job may be slow, or cost money. */
const struct truth_source source_command = {.answer = answer_command, .questions_max = 8};
