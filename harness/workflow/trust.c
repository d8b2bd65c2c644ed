#include "workflow/trust.h"

#include "base/file.h"
#include "base/text.h"

enum {
    VALUE_BYTES_SHOWN = 400
};

struct text_list trust_command_files(struct workflow *workflow, const struct packet *packet)
{
    const struct facts *facts = packet_facts(packet);
    struct text_list files = {arena_new(&workflow->arena, facts->meta.count + 1, sizeof *files.items)};
    if (!workflow->trusts_packet) {
        return files;
    }
    if (workflow->scenario_path != NULL) {
        files.items[files.count++] = workflow->scenario_path;
    }
    for (const struct meta_fact *fact = facts->meta.items; fact < facts->meta.items + facts->meta.count;
         fact++) {
        if (span_starts(span_of(fact->name), META_COMMANDS_FROM) && fact->value != NULL) {
            files.items[files.count++] = fact->value;
        }
    }
    return files;
}

/* The packet's commands and locations that are still in use, as lines for the user. */
struct command_list {
    bool trusted; /* then only the commands that were not found are listed */
    enum document document;
    bool in_scenario;
    struct buffer lines;
};

static void list_value(void *context, const struct node *value, const struct key *key, const char *path)
{
    struct command_list *list = context;
    bool hidden = commands_is_reference(value->text);
    bool is_from_set = value->line == 0;
    if (is_from_set || !commands_is_replayed(key, list->document == DOCUMENT_CONTRACT) ||
        (list->trusted && !hidden)) {
        return;
    }
    list->in_scenario |= list->document == DOCUMENT_SCENARIO;
    buffer_add_text(&list->lines, "\n  ");
    text_add_printable(&list->lines, span_of(path));
    if (!hidden) {
        buffer_add_text(&list->lines, ": ");
        text_add_printable(&list->lines,
                           (struct span){value->text.data, LESSER(value->text.length, VALUE_BYTES_SHOWN)});
        buffer_add_text(&list->lines, value->text.length > VALUE_BYTES_SHOWN ? " [and more]" : "");
    }
}

static void list_files(struct buffer *out, const struct facts *facts)
{
    for (const struct meta_fact *fact = facts->meta.items; fact < facts->meta.items + facts->meta.count;
         fact++) {
        if (span_starts(span_of(fact->name), META_COMMANDS_FROM)) {
            buffer_add_text(out, "\nThe commands are looked for in ");
            text_add_printable(out, span_of(fact->value));
        }
    }
}

/* Those of metrics that were not drilled too, since `shrink` copies the whole contract into a file. */
static void list_queries(struct buffer *out, const struct node *contract)
{
    const struct node *metrics = node_find(contract, "metrics");
    for (const struct node *metric = metrics != NULL ? metrics->first : NULL; metric != NULL;
         metric = metric->next) {
        if (node_find(metric, "sql") != NULL && node_find(metric, "name") != NULL) {
            buffer_add_text(out, "\n  the SQL of ");
            text_add_printable(out, node_find(metric, "name")->text);
        }
    }
}

bool trust_check(struct workflow *workflow, const struct packet *packet, struct setup *setup,
                 struct error *error)
{
    bool own_pipeline = workflow->pipeline_path != NULL;
    struct command_list list = {workflow->trusts_packet};
    for (; list.document < (own_pipeline ? DOCUMENT_PIPELINE : DOCUMENT_COUNT); list.document++) {
        commands_visit(setup->roots[list.document], document_names[list.document], list_value, &list);
    }
    if (!own_pipeline && !list.trusted) {
        list_queries(&list.lines, setup->roots[DOCUMENT_CONTRACT]);
    }
    const struct contract *contract = setup->contract;
    for (size_t i = 0; !own_pipeline && i < contract->metric_count; i++) {
        struct query *query = contract->metrics[i].query;
        /* Of the files that hold commands, the contract is the last. */
        struct text_list files = trust_command_files(workflow, packet);
        if (query != NULL && files.count > 0) {
            query->folder = file_folder(&setup->arena, files.items[files.count - 1]);
        }
    }
    bool ok = setup->runs_queries = list.lines.length == 0;
    list_files(&list.lines, packet_facts(packet));
    if (!ok && list.trusted) {
        error_write(
            error, ERROR_INPUT,
            "%s does not store the text of these commands, and no file here holds them unchanged; %s:%s",
            packet_path(packet),
            list.in_scenario ? "name the scenario's file with --scenario, and the pipeline's with --pipeline"
                             : "name the pipeline file with --pipeline",
            buffer_text(&list.lines));
    } else if (!ok) {
        error_write(error, ERROR_INPUT, "%s names commands, which run only if you pass --trust%s:%s",
                    packet_path(packet),
                    list.in_scenario ? "" : " (or name a pipeline file of your own with --pipeline)",
                    buffer_text(&list.lines));
    }
    buffer_free(&list.lines);
    const char *folder = facts_text(packet_facts(packet), META_PIPELINE_FOLDER);
    if (list.trusted && !own_pipeline && folder != NULL &&
        file_exists(file_join(&setup->arena, folder, "."))) {
        setup->pipeline->folder = arena_text(&setup->arena, span_of(folder));
    }
    return ok;
}
