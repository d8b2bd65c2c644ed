#include "shrink/scenario_writer.h"

#include <inttypes.h>

#include "base/file.h"
#include "schemas/registry_http.h"
#include "schemas/schema_cache.h"
#include "traffic/replay_closing.h"
#include "wire/schema_frame.h"

enum {
    PIECE_BYTES = 1 << 20
};

static const char TRIAL_FILE[] = "the shrunk scenario";

static struct node *named(struct arena *arena, const char *name, struct node *value)
{
    value->name = arena_copy(arena, &(struct node){NODE_SCALAR, .text = span_of(name)}, 1, sizeof *value);
    return value;
}

static struct node *text_node(struct arena *arena, const char *text)
{
    return arena_copy(arena, &(struct node){NODE_SCALAR, true, .text = span_of(text)}, 1,
                      sizeof(struct node));
}

/* As a key of a document's root. */
static void write_key(struct buffer *out, struct arena *arena, const char *name, struct node *value)
{
    struct node root = {NODE_MAP};
    node_append(&root, named(arena, name, value));
    node_write(out, &root);
}

bool scenario_writer_prepare(struct scenario_writer *writer, struct error *error)
{
    return plan_write_faults(writer->setup, writer->partition_counts, &writer->arena, writer->faults, error);
}

void scenario_writer_free(struct scenario_writer *writer)
{
    arena_free(&writer->arena);
}

/* Writes an attachment beside the scenario, and gives a node that names the copy. The ending tells
 * its format. */
static bool place_entry(struct node **out, struct scenario_writer *writer, uint32_t entry, const char *ending,
                        struct error *error)
{
    struct arena *arena = &writer->arena;
    const char *slash = strrchr(ending, '/');
    const char *name = arena_printf(arena, "%s.%" PRIu32 ".%s", file_stem(arena, writer->path), entry + 1,
                                    slash != NULL ? slash + 1 : ending);
    *out = text_node(arena, name);
    return file_write(file_join(arena, file_folder(arena, writer->path), name),
                      writer->setup->attachments.contents.items[entry], error);
}

static bool place_named_files(struct scenario_writer *writer, struct node *node, struct error *error)
{
    static const char *const prefixes[] = {"lookup:", "sql:", WIRE_FILE_PREFIX};
    for (size_t i = 0; node->kind == NODE_SCALAR && i < COUNT_OF(prefixes); i++) {
        const char *name = arena_printf(&writer->arena, "%s%s", prefixes[i], node->text.data);
        uint32_t entry = interner_find(&writer->setup->attachments.names, span_of(name));
        struct node *copy = NULL;
        if (entry != INTERNER_ABSENT) {
            bool ok = place_entry(&copy, writer, entry, node->text.data, error);
            node->text = copy->text;
            return ok;
        }
    }
    bool ok = true;
    for (struct node *child = node->first; ok && child != NULL; child = child->next) {
        ok = place_named_files(writer, child, error);
    }
    return ok;
}

static bool place_models(struct scenario_writer *writer, const struct input *input, struct node *events,
                         struct error *error)
{
    struct arena *arena = &writer->arena;
    (void)node_remove(events, "registry");
    (void)node_remove(events, "subject");
    if (input->wire.framing == FRAMING_NONE && !input->wire.states_framing) {
        node_append(events, named(arena, "framing", text_node(arena, "none")));
    }
    for (enum record_part part = PART_COUNT; part-- > 0;) {
        const struct wire_format *format = wire_part(&input->wire, part)->format;
        const char *model =
            arena_printf(arena, "%s%s", input->prefix, part == PART_KEY ? WIRE_KEY_MODEL : WIRE_VALUE_MODEL);
        uint32_t entry = interner_find(&writer->setup->attachments.names, span_of(model));
        if (format == NULL || entry == INTERNER_ABSENT) {
            continue;
        }
        const char *key = arena_printf(arena, "%s%s", part == PART_KEY ? "key_" : "", format->schema_key);
        struct node *copy = NULL;
        if (node_find(events, key) == NULL) {
            if (!place_entry(&copy, writer, entry, arena_printf(arena, "model.%s", format->file_ending),
                             error)) {
                return false;
            }
            node_append(events, named(arena, key, copy));
        }
    }
    return true;
}

/* A registry that only the packet named must not come to be called through the file. */
static bool replace_registry(struct scenario_writer *writer, struct node *pipeline, struct node *contract,
                             struct error *error)
{
    (void)node_remove(pipeline, "registry");
    const char *url = schema_cache_registry(writer->setup->attachments.cache);
    if (url != NULL && getenv(REGISTRY_VARIABLE) == NULL) {
        node_append(pipeline, named(&writer->arena, "registry", text_node(&writer->arena, url)));
    }
    bool ok = true;
    for (size_t i = 0; ok && i < writer->setup->contract->input_count; i++) {
        const struct input *input = &writer->setup->contract->inputs[i];
        struct node *named_input = node_find(node_find(contract, "inputs"), input->name);
        ok = place_models(writer, input, named_input != NULL ? named_input : node_find(contract, "events"),
                          error);
    }
    return ok;
}

static bool copy_pipeline(struct node **out, struct scenario_writer *writer, struct error *error)
{
    const char *const *texts = writer->setup->texts;
    struct node *contract = NULL;
    if (!node_parse(out, &writer->arena, writer->path, span_of(texts[DOCUMENT_PIPELINE]), error) ||
        !node_parse(&contract, &writer->arena, writer->path, span_of(texts[DOCUMENT_CONTRACT]), error) ||
        !place_named_files(writer, *out, error) || !place_named_files(writer, contract, error) ||
        !replace_registry(writer, *out, contract, error)) {
        return false;
    }
    /* A replay runs none of these, so they need no trust; but `run` would. */
    (void)node_remove(*out, "on_alert");
    (void)node_remove(*out, "on_fail");
    (void)node_remove(*out, "on_inconclusive");
    (void)node_remove(*out, "on_error");
    node_append(*out, named(&writer->arena, "contract", contract));
    return true;
}

/* The ID whose schema this attachment of the packet is; null if it is something else. */
static struct span recorded_schema_id(const struct scenario_writer *writer, uint32_t entry)
{
    struct span name = interner_key(&writer->recorded->names, entry);
    return span_starts(name, SCHEMA_CACHE_ENTRY_PREFIX) ? span_after(name, strlen(SCHEMA_CACHE_ENTRY_PREFIX))
                                                        : (struct span){0};
}

/* The script's records carry the IDs of the registry that they were recorded under. */
static bool place_schemas(struct buffer *out, struct scenario_writer *writer, struct error *error)
{
    struct arena *arena = &writer->arena;
    for (uint32_t i = 0; i < writer->recorded->contents.count; i++) {
        struct span id = recorded_schema_id(writer, i);
        struct schema_id schema_id;
        if (id.data == NULL || !schema_id_parse(id, &schema_id)) {
            continue;
        }
        const char *id_text = arena_text(arena, id);
        const char *name = arena_printf(arena, "%s.%s.schema", file_stem(arena, writer->path), id_text);
        if (!file_write(file_join(arena, file_folder(arena, writer->path), name),
                        writer->recorded->contents.items[i], error)) {
            return false;
        }
        buffer_printf(out, "%s    %s: ", out->length == 0 ? "  schemas:\n" : "", id_text);
        trial_script_add_text(out, span_of(name));
        buffer_add_char(out, '\n');
    }
    return true;
}

/* A file that the commands were found in, and that is the whole pipeline; or NULL. */
static const char *find_pipeline_file(const struct setup *target)
{
    const char *found = NULL;
    for (size_t i = 0; found == NULL && !target->pipeline->is_reference && i < target->command_files.count;
         i++) {
        struct setup *setup = NULL;
        struct error is_another_file;
        const struct setup_request request = {.sources[DOCUMENT_PIPELINE].path =
                                                  target->command_files.items[i]};
        if (setup_load(&setup, &request, &is_another_file) &&
            strcmp(setup->texts[DOCUMENT_PIPELINE], target->texts[DOCUMENT_PIPELINE]) == 0 &&
            strcmp(setup->texts[DOCUMENT_CONTRACT], target->texts[DOCUMENT_CONTRACT]) == 0) {
            found = target->command_files.items[i];
        }
        setup_free(setup);
    }
    return found;
}

static void write_command_files(struct buffer *out, struct scenario_writer *writer)
{
    struct arena *arena = &writer->arena;
    const struct text_list *files = &writer->setup->command_files;
    struct node list = {NODE_LIST};
    for (size_t i = 0; i < files->count; i++) {
        node_append(
            &list, text_node(arena, file_relative(arena, file_folder(arena, writer->path), files->items[i])));
    }
    if (list.count > 0) {
        write_key(out, arena, "commands_from", &list);
    }
}

static void note_command(void *context, const struct node *value, const struct key *key, const char *path)
{
    (void)value;
    (void)path;
    *(bool *)context |= key->is_command;
}

bool scenario_writer_place(struct scenario_writer *writer, const char *path, const char *pipeline_path,
                           struct error *error)
{
    struct arena *arena = &writer->arena;
    struct node *pipeline = NULL;
    struct buffer text = {0};
    const struct node *faults = node_find(writer->setup->roots[DOCUMENT_SCENARIO], "faults");
    writer->path = path;
    pipeline_path = pipeline_path != NULL ? pipeline_path : find_pipeline_file(writer->setup);
    bool hides_commands = pipeline_path == NULL;
    if (faults != NULL) {
        commands_visit(faults, "", note_command, &hides_commands);
    }
    if (pipeline_path != NULL) {
        pipeline = text_node(arena, file_relative(arena, file_folder(arena, path), pipeline_path));
    }
    bool ok =
        (pipeline != NULL || copy_pipeline(&pipeline, writer, error)) && place_schemas(&text, writer, error);
    if (ok) {
        write_key(&text, arena, "pipeline", pipeline);
        if (hides_commands) {
            write_command_files(&text, writer);
        }
        writer->tail = arena_text(arena, buffer_span(&text));
    }
    buffer_free(&text);
    return ok;
}

static bool write_faults(struct buffer *out, const struct scenario_writer *writer,
                         const struct trial_script *script, struct error *error)
{
    struct arena arena = {0};
    struct node list = {NODE_LIST};
    bool ok = true;
    for (size_t i = 0; ok && i < script->placed_count; i++) {
        const char *text = writer->faults[script->placed[i]];
        struct node *item = NULL;
        ok = text != NULL ? node_parse(&item, &arena, TRIAL_FILE, span_of(text), error)
                          : error_set(error, "the packet has a fault that its scenario lacks");
        if (ok) {
            (void)node_remove(item->first, "at");
            (void)node_remove(item->first, "for");
            node_append(&list, item);
        }
    }
    if (ok && list.count > 0) {
        struct node root = {NODE_MAP};
        node_append(&root, named(&arena, "faults", &list));
        commands_write_hidden(out, &writer->setup->commands, &root);
    }
    arena_free(&arena);
    return ok;
}

static void write_partitions(struct buffer *out, const struct scenario_writer *writer)
{
    const struct contract *contract = writer->setup->contract;
    if (contract->input_count == 1) {
        buffer_add_integer(out, writer->partition_counts[0]);
        return;
    }
    for (size_t i = 0; i < contract->input_count; i++) {
        buffer_printf(out, "%s'%s': %" PRId32, i == 0 ? "{" : ", ", contract->inputs[i].name,
                      writer->partition_counts[i]);
    }
    buffer_add_char(out, '}');
}

/* All up to the script's items. */
static bool write_head(struct buffer *out, const struct scenario_writer *writer,
                       const struct trial_script *script, struct error *error)
{
    const struct scenario *scenario = writer->setup->scenario;
    buffer_add_text(out, "scenario: ");
    trial_script_add_text(out, span_of(writer->name));
    buffer_add_text(out, "\ndescription: ");
    trial_script_add_text(out, span_of(writer->description));
    /* The closing events must not be given the IDs of the script's own. */
    buffer_printf(out, "\nseed: %" PRId64 "\n", replay_closing_seed(scenario));
    for (size_t i = 0; writer->setup->undrilled_count > 0 && i < writer->setup->contract->metric_count; i++) {
        buffer_add_text(out, i == 0 ? "only_metrics:\n  - " : "  - ");
        trial_script_add_text(out, span_of(writer->setup->contract->metrics[i].name));
        buffer_add_char(out, '\n');
    }
    if (!write_faults(out, writer, script, error)) {
        return false;
    }
    buffer_add_text(out, "traffic:\n  partitions: ");
    write_partitions(out, writer);
    buffer_printf(out, "\n%s%s  script:",
                  scenario->traffic.timestamp == TIMESTAMP_EVENT ? "  timestamp: event_time\n" : "",
                  scenario->traffic.closing ? "" : "  closing: false\n");
    return true;
}

bool scenario_writer_write(struct buffer *out, const struct scenario_writer *writer,
                           const struct trial_script *script, struct error *error)
{
    if (!write_head(out, writer, script, error)) {
        return false;
    }
    buffer_add_char(out, '\n');
    buffer_add(out, buffer_span(&script->text));
    buffer_add_text(out, writer->tail);
    return true;
}

/* In pieces, since one YAML text has limits that a first guess may pass. */
static bool read_script(struct setup *setup, struct span rest, struct error *error)
{
    struct node *script = arena_copy(&setup->arena, setup->scenario->traffic.script, 1, sizeof *script);
    setup->scenario->traffic.script = script;
    while (rest.length > 0) {
        size_t least = LESSER(rest.length, PIECE_BYTES) - 1;
        const char *end = (const char *)memchr(rest.data + least, '\n', rest.length - least) + 1;
        struct node *piece = NULL;
        if (!node_parse(&piece, &setup->arena, TRIAL_FILE, span_between(rest.data, end), error)) {
            return false;
        }
        for (struct node *item = piece->first, *next = NULL; item != NULL; item = next) {
            next = item->next;
            item->next = NULL;
            node_append(script, item);
        }
        rest = span_after(rest, (size_t)(end - rest.data));
    }
    return true;
}

bool scenario_writer_load(struct setup **out, const struct scenario_writer *writer,
                          const struct trial_script *script, struct error *error)
{
    const struct setup *target = writer->setup;
    struct buffer head = {0};
    struct setup *setup = NULL;
    bool ok = write_head(&head, writer, script, error);
    buffer_add_text(&head, " []\n");
    const struct setup_request request = {
        .sources = {{TRIAL_FILE, buffer_text(&head)},
                    {"the pipeline", target->texts[DOCUMENT_PIPELINE]},
                    {"the contract", target->texts[DOCUMENT_CONTRACT]}},
        .attachments = &target->attachments,
        .commands = &target->commands,
        .untrusted = true,
    };
    ok = ok && setup_load(&setup, &request, error) && read_script(setup, buffer_span(&script->text), error);
    buffer_free(&head);
    for (uint32_t i = 0; ok && i < writer->recorded->contents.count; i++) {
        struct span id = recorded_schema_id(writer, i);
        ok = id.data == NULL ||
             schema_cache_restore(setup->attachments.cache, id, writer->recorded->contents.items[i], error);
    }
    if (!ok) {
        setup_free(setup);
        return false;
    }
    setup->pipeline->folder = target->pipeline->folder;
    if (schema_cache_registry(target->attachments.cache) != NULL) {
        schema_cache_set_registry(setup->attachments.cache, schema_cache_registry(target->attachments.cache));
    }
    *out = setup;
    return true;
}
