#include "spec/setup.h"

#include "base/asset.h"
#include "base/encoding.h"
#include "base/file.h"
#include "schemas/registry_http.h"
#include "schemas/schema_cache.h"
#include "spec/metric_choice.h"

const char *const document_names[DOCUMENT_COUNT] = {"scenario", "pipeline", "contract"};

static const char BUILT_IN_PIPELINE[] = "fixtures/receipts/pipeline.yaml";
static const char BUILT_IN_PREFIX[] = "built-in:";

struct setup_loader {
    const struct setup_request *request;
    struct setup *setup;
    enum document first;
    struct node **roots;
    struct error *error;
};

static bool read_yaml_text(struct buffer *text, const char *path, const char *named, struct error *error)
{
    struct buffer bytes = {0};
    bool ok = file_read(&bytes, path, YAML_BYTES_MAX, error) &&
              encoding_read_whole(text, buffer_span(&bytes), named, path, error);
    buffer_free(&bytes);
    return ok;
}

static bool parse_source(struct node **out, struct arena *arena, struct document_source source,
                         const char *encoding, struct error *error)
{
    if (source.text == NULL && span_starts(span_of(source.path), BUILT_IN_PREFIX)) {
        source.text = asset_find(source.path + strlen(BUILT_IN_PREFIX));
    }
    struct buffer bytes = {0};
    bool ok = source.text != NULL ? node_parse(out, arena, source.path, span_of(source.text), error)
                                  : read_yaml_text(&bytes, source.path, encoding, error) &&
                                        node_parse(out, arena, source.path, buffer_span(&bytes), error);
    buffer_free(&bytes);
    return ok && ((*out)->kind == NODE_MAP ||
                  node_error(*out, error, "expected a YAML mapping of keys and values"));
}

/* The file that an override's path leads into, and the rest of the path. */
static enum document route(enum document first, const char **path)
{
    enum document document = first;
    for (enum document next = DOCUMENT_PIPELINE; next < DOCUMENT_COUNT; next++) {
        size_t length = strlen(document_names[next]);
        if (next >= first && strncmp(*path, document_names[next], length) == 0 && (*path)[length] == '.') {
            *path += length + 1;
            document = next;
        }
    }
    return document;
}

static bool apply_overrides(struct setup_loader *loader, enum document document)
{
    const struct text_list *overrides = &loader->request->overrides;
    for (size_t i = 0; i < overrides->count; i++) {
        const char *path = overrides->items[i];
        if (route(loader->first, &path) == document &&
            !node_override(loader->roots[document], &loader->setup->arena, overrides->items[i], path,
                           loader->error)) {
            return false;
        }
    }
    return true;
}

static bool load_document(struct setup_loader *loader, enum document document)
{
    struct arena *arena = &loader->setup->arena;
    struct node **root = &loader->roots[document];
    struct node *parent = document > loader->first ? loader->roots[document - 1] : NULL;
    struct node *reference = node_remove(parent, document_names[document]);
    struct document_source source = loader->request->sources[document];
    if (source.path != NULL || parent == NULL) {
        return parse_source(root, arena, source, loader->request->encoding, loader->error);
    }
    if (reference == NULL || reference->kind == NODE_NULL) {
        source.path = arena_printf(arena, "%s%s", BUILT_IN_PREFIX, BUILT_IN_PIPELINE);
        return document == DOCUMENT_PIPELINE
                   ? parse_source(root, arena, source, loader->request->encoding, loader->error)
                   : node_error(parent, loader->error,
                                "the key 'contract' is missing (a pipeline file names its contract)");
    }
    if (reference->kind == NODE_MAP) {
        *root = reference;
        return true;
    }
    if (reference->kind != NODE_SCALAR || loader->request->untrusted) {
        return node_error(reference, loader->error, "%s must be a path or a mapping",
                          document_names[document]);
    }
    source.path = file_join(arena, reference->line == 0 ? "." : file_folder(arena, reference->file),
                            reference->text.data);
    if (!span_starts(span_of(source.path), BUILT_IN_PREFIX) && !file_exists(source.path)) {
        return node_error(reference, loader->error, "there is no file %s", source.path);
    }
    return parse_source(root, arena, source, loader->request->encoding, loader->error);
}

static enum document classify(const struct node *root)
{
    if (node_find(root, "metrics") != NULL || node_find(root, "events") != NULL) {
        return DOCUMENT_CONTRACT;
    }
    bool scenario = node_find(root, "scenario") != NULL || node_find(root, "traffic") != NULL ||
                    node_find(root, "faults") != NULL;
    return !scenario && node_find(root, "contract") != NULL ? DOCUMENT_PIPELINE : DOCUMENT_SCENARIO;
}

static bool load_documents(struct setup_loader *loader)
{
    for (enum document document = loader->first; document < DOCUMENT_COUNT; document++) {
        if (!load_document(loader, document)) {
            return false;
        }
        const struct node *root = loader->roots[document];
        enum document actual = classify(root);
        bool inner = actual > document && node_find(root, document_names[document]) == NULL;
        bool outer = actual == DOCUMENT_PIPELINE && document == DOCUMENT_CONTRACT &&
                     (node_find(root, "contract")->kind == NODE_MAP || node_find(root, "results") != NULL);
        if (inner || outer) {
            return node_error(root, loader->error, "this is a %s file, and a %s file is needed here",
                              document_names[actual], document_names[document]);
        }
        if (!apply_overrides(loader, document)) {
            return false;
        }
    }
    return true;
}

static void add_command_file(struct setup *setup, const char *path)
{
    struct text_list *files = &setup->command_files;
    const char *absolute = file_absolute(&setup->arena, path);
    bool is_new = file_is_regular(absolute);
    for (size_t i = 0; i < files->count; i++) {
        is_new &= strcmp(files->items[i], absolute) != 0;
    }
    if (is_new) {
        files->items[files->count++] = absolute;
    }
}

static bool has_command(const struct node *contract)
{
    const struct node *metrics = node_find(contract, "metrics");
    bool found = false;
    for (const struct node *metric = metrics != NULL ? metrics->first : NULL; metric != NULL;
         metric = metric->next) {
        found |= node_find(metric, "command") != NULL;
    }
    return found;
}

static void restore_commands(struct setup_loader *loader)
{
    const struct setup_request *request = loader->request;
    struct setup *setup = loader->setup;
    struct arena *arena = &setup->arena;
    const struct node *named = node_find(loader->roots[DOCUMENT_SCENARIO], "commands_from");
    named = request->sources[DOCUMENT_SCENARIO].text == NULL ? named : NULL;
    setup->command_files.items = arena_new(
        arena, request->command_files.count + (named != NULL ? named->count + 1 : 0) + DOCUMENT_COUNT,
        sizeof(char *));
    for (size_t i = 0; i < request->command_files.count; i++) {
        add_command_file(setup, request->command_files.items[i]);
    }
    for (const struct node *item = named != NULL ? keys_first(named) : NULL; item != NULL;
         item = keys_next(named, item)) {
        if (item->kind == NODE_SCALAR) {
            add_command_file(setup, file_join(arena, file_folder(arena, item->file), item->text.data));
        }
    }
    for (enum document document = loader->first; document < DOCUMENT_COUNT; document++) {
        if (request->sources[document].text == NULL &&
            (document != DOCUMENT_CONTRACT || has_command(loader->roots[document]))) {
            add_command_file(setup, loader->roots[document]->file);
        }
    }
    for (enum document document = loader->first; document < DOCUMENT_COUNT; document++) {
        commands_restore(&setup->commands, loader->roots[document], request->commands, setup->command_files);
    }
}

static void note_reference(void *context, const struct node *value, const struct key *key, const char *path)
{
    (void)key;
    (void)path;
    if (commands_is_reference(value->text)) {
        *(const struct node **)context = value;
    }
}

/* A packet can be judged without its commands, but a file is loaded to be run. */
static bool hide_commands(struct setup_loader *loader)
{
    struct setup *setup = loader->setup;
    const struct node *missing = NULL;
    for (enum document document = loader->first; document < DOCUMENT_COUNT; document++) {
        commands_learn(&setup->commands, loader->roots[document], setup->contract->name,
                       loader->request->commands);
        if (!loader->request->untrusted && loader->request->sources[document].text == NULL) {
            commands_visit(loader->roots[document], "", note_reference, &missing);
        }
    }
    struct buffer all = {0};
    (void)node_remove(loader->roots[DOCUMENT_SCENARIO], "commands_from");
    for (enum document document = loader->first; document < DOCUMENT_COUNT; document++) {
        size_t start = all.length;
        commands_write_hidden(&all, &setup->commands, loader->roots[document]);
        setup->texts[document] = arena_text(&setup->arena, span_after(buffer_span(&all), start));
    }
    commands_list_words(&setup->commands, buffer_span(&all));
    buffer_free(&all);
    setup->command_files.count = setup->commands.known.count > 0 ? setup->command_files.count : 0;
    return missing == NULL ||
           node_error(
               missing, loader->error,
               "this command was left out, and no file under `commands_from` holds it unchanged; write "
               "it here, or name the pipeline file with --pipeline");
}

/* The weakness that the pipeline file accepts becomes the scenario's own, and is recorded as that. */
static void copy_expectation(struct setup *setup)
{
    struct node *root = setup->roots[DOCUMENT_SCENARIO];
    const struct node *name = node_find(root, "scenario");
    const struct node *causes = node_find(
        node_find(setup->roots[DOCUMENT_PIPELINE], "expect"),
        name != NULL && name->kind == NODE_SCALAR ? name->text.data : file_stem(&setup->arena, root->file));
    if (causes == NULL || node_find(root, "expect") != NULL) {
        return;
    }
    const struct node parts[] = {
        *causes, *causes->name, *causes->name, {.kind = NODE_MAP, .file = causes->file}};
    struct node *nodes = arena_copy(&setup->arena, parts, COUNT_OF(parts), sizeof *parts);
    struct node *cause = &nodes[0];
    struct node *expect = &nodes[3];
    cause->name = &nodes[1];
    cause->name->text = span_of("cause");
    expect->name = &nodes[2];
    expect->name->text = span_of("expect");
    node_append(expect, cause);
    node_append(root, expect);
}

static bool read_documents(struct setup_loader *loader)
{
    struct setup *setup = loader->setup;
    struct node *const *roots = loader->roots;
    struct reader reader = {
        .arena = &setup->arena, .attachments = &setup->attachments, .error = loader->error};
    struct contract *contract = arena_new(reader.arena, 1, sizeof *contract);
    setup->contract = contract;
    restore_commands(loader);
    if (!contract_read(contract, roots[DOCUMENT_CONTRACT], &reader)) {
        return false;
    }
    if (roots[DOCUMENT_PIPELINE] != NULL) {
        setup->pipeline = arena_new(reader.arena, 1, sizeof *setup->pipeline);
        if (!pipeline_read(setup->pipeline, contract, roots[DOCUMENT_PIPELINE], &reader)) {
            return false;
        }
        const char *file = roots[DOCUMENT_PIPELINE]->file;
        if (roots[DOCUMENT_PIPELINE]->line > 0 && file_exists(file)) {
            setup->pipeline->folder = file_folder(reader.arena, file);
        }
    }
    if (roots[DOCUMENT_SCENARIO] != NULL) {
        if (loader->request->sources[DOCUMENT_SCENARIO].text == NULL) {
            copy_expectation(setup);
        }
        setup->scenario = arena_new(reader.arena, 1, sizeof *setup->scenario);
        if (!metric_choice_apply(setup, contract, node_find(roots[DOCUMENT_SCENARIO], "only_metrics"),
                                 &reader) ||
            !scenario_read(setup->scenario, contract, setup->pipeline, roots[DOCUMENT_SCENARIO], &reader)) {
            return false;
        }
        if (setup->scenario->name == NULL) {
            setup->scenario->name = file_stem(reader.arena, roots[DOCUMENT_SCENARIO]->file);
        }
    }
    return true;
}

static bool is_overridden(const struct setup_request *request, const char *url)
{
    for (size_t i = 0; url != NULL && i < request->overrides.count; i++) {
        const char *key = strstr(request->overrides.items[i], "registry=");
        if (key != NULL && strcmp(key + strlen("registry="), url) == 0) {
            return true;
        }
    }
    return false;
}

/* We send a registry our credentials, so one that only a packet names is never called. */
static bool choose_registry(struct setup *setup, const struct setup_request *request, struct error *error)
{
    const char *const named[DOCUMENT_COUNT] = {
        NULL, setup->pipeline != NULL ? setup->pipeline->registry : NULL, contract_registry(setup->contract)};
    const char *url = getenv(REGISTRY_VARIABLE);
    url = url != NULL && url[0] != '\0' ? url : NULL;
    if (url != NULL && !registry_http_check_url(url, error)) {
        return error_prefix(error, REGISTRY_VARIABLE);
    }
    for (size_t i = 0; url == NULL && i < DOCUMENT_COUNT; i++) {
        bool recorded = request->untrusted && request->sources[i].text != NULL;
        url = recorded && !is_overridden(request, named[i]) ? NULL : named[i];
    }
    if (url != NULL) {
        schema_cache_set_registry(setup->attachments.cache, url);
    }
    return true;
}

static void set_subjects(struct setup *setup)
{
    struct pipeline *pipeline = setup->pipeline;
    for (size_t i = 0; i < setup->contract->input_count; i++) {
        struct input *input = &setup->contract->inputs[i];
        wire_set_subjects(&input->wire, input->subject, pipeline != NULL ? pipeline->input_topics[i] : NULL,
                          &setup->arena);
    }
    for (size_t i = 0; pipeline != NULL && i < setup->contract->metric_count; i++) {
        wire_set_subjects(&pipeline->results[i].wire, NULL, pipeline->results[i].topic, &setup->arena);
    }
}

/* Only a scenario generates events. Unless it `fetches`, only the attachments are searched. */
static bool find_models(struct setup *setup, bool fetches, struct error *error)
{
    for (size_t i = 0; setup->scenario != NULL && i < setup->contract->input_count; i++) {
        struct input *input = &setup->contract->inputs[i];
        if (!wire_find_models(&input->wire, &setup->attachments, input->prefix,
                              fetches ? input->subject : NULL,
                              fetches ? setup->pipeline->input_topics[i] : NULL, error)) {
            return false;
        }
    }
    return true;
}

bool setup_fetch_schemas(struct setup *setup, struct error *error)
{
    return find_models(setup, true, error);
}

bool setup_load(struct setup **out, const struct setup_request *request, struct error *error)
{
    struct setup *setup = memory_new(1, sizeof *setup);
    struct setup_loader loader = {.request = request, .setup = setup, .roots = setup->roots, .error = error};
    while (loader.first < DOCUMENT_CONTRACT && request->sources[loader.first].path == NULL) {
        loader.first++;
    }
    struct buffer text = {0};
    if (request->attachments != NULL) {
        attachments_pack(request->attachments, &text);
        attachments_unpack(&setup->attachments, buffer_span(&text));
    }
    setup->resources = request->resources;
    setup->runs_queries = !request->untrusted;
    setup->encoding = setup->attachments.encoding = request->encoding;
    setup->attachments.sealed = request->untrusted && request->sources[DOCUMENT_CONTRACT].text != NULL;
    bool ok = attachments_open_schema_cache(&setup->attachments, error) && load_documents(&loader) &&
              read_documents(&loader) && choose_registry(setup, request, error) &&
              find_models(setup, false, error) && hide_commands(&loader);
    buffer_free(&text);
    if (!ok) {
        setup_free(setup);
        return false;
    }
    set_subjects(setup);
    *out = setup;
    return true;
}

void setup_free(struct setup *setup)
{
    if (setup != NULL) {
        attachments_free(&setup->attachments);
        commands_free(&setup->commands);
        arena_free(&setup->arena);
        free(setup);
    }
}

bool setup_classify(const char *path, const char *encoding, enum document *document, struct error *error)
{
    struct arena arena = {0};
    struct node *root = NULL;
    bool ok = parse_source(&root, &arena, (struct document_source){.path = path}, encoding, error);
    if (ok) {
        *document = classify(root);
    }
    arena_free(&arena);
    return ok;
}
