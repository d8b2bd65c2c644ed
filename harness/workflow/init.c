#include "workflow/init.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/capture.h"
#include "infer/schema_sample.h"
#include "infer/yaml_writer.h"
#include "schemas/registry_http.h"
#include "schemas/schema_cache.h"
#include "workflow/clusters.h"
#include "workflow/init_check.h"

/* The schemas come first, by part, and only where the events have them. */
enum {
    FILE_CONTRACT = PART_COUNT,
    FILE_PIPELINE,
    FILE_COUNT
};

struct new_file {
    const char *path;
    struct buffer text;
    const char *name; /* of a schema, as the contract has it */
};

static bool read_schema_files(struct schema **out, const struct init_request *request, const char *message,
                              struct attachments *attachments, struct error *error)
{
    struct text_list paths = request->schema_paths;
    struct schema_file *files = arena_new(&attachments->arena, paths.count, sizeof *files);
    for (size_t i = 0; i < paths.count; i++) {
        if (!wire_attach_file(attachments, request->format, paths.items[i], paths.items[i], &files[i].text,
                              error)) {
            return false;
        }
    }
    return request->format->parse_schema(
               out, &(struct schema_source){files[0].text, message, files + 1, paths.count - 1}, error) ||
           error_prefix(error, "%s is not a valid %s schema", paths.items[0], request->format->title);
}

static bool read_subject(struct schema **out, const char *subject, const char *message,
                         struct schema_cache *cache, struct error *error)
{
    const struct cached_schema *latest = NULL;
    return schema_cache_find_latest(cache, subject, &latest, error) &&
           (schema_for_message(out, latest->schema, message, error) ||
            error_prefix(error, "the subject %s", subject));
}

/* Opens the schema cache, with the registry if there is one. `given` gets the schema that the request names.
 */
static bool read_schemas(const struct init_request *request, struct attachments *attachments,
                         struct encoding *given, struct error *error)
{
    const char *subject = request->subject;
    const char *url = request->options.registry;
    struct text_list paths = request->schema_paths;
    url = url != NULL ? url : getenv(REGISTRY_VARIABLE);
    url = url != NULL && url[0] != '\0' ? url : NULL;
    if (!attachments_open_schema_cache(attachments, error) ||
        (url != NULL && !registry_http_check_url(url, error))) {
        return false;
    }
    if (subject != NULL && url == NULL) {
        return error_set(error, "--subject needs --registry");
    }
    if (url != NULL) {
        schema_cache_set_registry(attachments->cache, url);
    }
    *given = (struct encoding){url != NULL ? request->format : NULL, .message = request->message};
    if (subject == NULL && paths.count == 0) {
        return true;
    }
    struct schema *schema = NULL;
    const char *message = request->message != NULL ? request->message : "";
    if (!(subject != NULL ? read_subject(&schema, subject, message, attachments->cache, error)
                          : read_schema_files(&schema, request, message, attachments, error))) {
        return false;
    }
    given->format = schema->format;
    given->schema = schema_cache_put(attachments->cache, NULL, schema);
    return true;
}

static bool sample_topic(struct workflow *workflow, const char *topic, struct event_sample *sample,
                         struct error *error)
{
    enum cluster_kind kind = CLUSTER_EXTERNAL;
    struct cluster *cluster = NULL;
    bool ok = clusters_choose_to_read(workflow, &kind, error) &&
              clusters_open(&cluster, workflow, kind, error) &&
              capture_sample(cluster, topic, EVENT_SAMPLE_RECORDS_MAX, event_sample_sink(sample), error);
    cluster_free(cluster);
    return ok;
}

static bool read_sample(struct workflow *workflow, struct sample_source source, struct event_sample *sample,
                        struct error *error)
{
    const char *path = source.path;
    const char *topic = source.topic;
    if (path != NULL) {
        return event_sample_read_file(sample, path, workflow->encoding, error) &&
               event_sample_finish(sample, strcmp(path, "-") == 0 ? "standard input" : path, error);
    }
    return topic == NULL ||
           (sample_topic(workflow, topic, sample, error) &&
            event_sample_finish(sample, arena_printf(&workflow->arena, "the topic %s", topic), error));
}

static bool read_samples(struct workflow *workflow, const struct init_request *request,
                         struct attachments *attachments, struct event_sample *events,
                         struct event_sample *results, struct error *error)
{
    struct encoding given;
    if (!read_schemas(request, attachments, &given, error)) {
        return false;
    }
    struct encoding registered = {schema_cache_registry(attachments->cache) != NULL ? given.format : NULL};
    events->wire = (struct wire){attachments->cache, registered, given};
    results->wire = (struct wire){attachments->cache, registered, registered};
    bool has_sample = request->events.path != NULL || request->events.topic != NULL;
    return (has_sample ? read_sample(workflow, request->events, events, error)
                       : schema_sample_fill(events, given.schema, error) &&
                             event_sample_finish(events, "the schema", error)) &&
           read_sample(workflow, request->results, results, error);
}

static bool check_absent(const struct new_file *file, struct error *error)
{
    return !file_exists(file->path) ||
           error_set(error, "%s exists, and is never overwritten; move it, or pass another --out",
                     file->path);
}

static bool load(struct setup **out, struct new_file *files, struct attachments *attachments,
                 struct error *error)
{
    struct new_file *contract = &files[FILE_CONTRACT];
    struct new_file *pipeline = &files[FILE_PIPELINE];
    for (size_t part = 0; part < PART_COUNT; part++) {
        if (files[part].name != NULL) {
            attachments_put(attachments,
                            arena_printf(&attachments->arena, WIRE_FILE_PREFIX "%s", files[part].name),
                            buffer_span(&files[part].text));
        }
    }
    struct setup_request request = {
        .attachments = attachments,
        .sources[DOCUMENT_PIPELINE] = {pipeline->path, buffer_text(&pipeline->text)},
        .sources[DOCUMENT_CONTRACT] = {contract->path, buffer_text(&contract->text)}};
    return setup_load(out, &request, error) ||
           error_prefix(error, "nothing is written, since what was guessed is not valid");
}

/* Exclusive creation also keeps a file that appeared while the sample was read. */
static bool create(struct new_file *file, struct error *error)
{
    FILE *stream = fopen(file->path, "wxe");
    if (stream == NULL) {
        return error_environment(error, "cannot create %s: %s", file->path, strerror(errno));
    }
    bool ok = fwrite(file->text.data, 1, file->text.length, stream) == file->text.length;
    if (fclose(stream) != 0 || !ok) {
        ok = error_environment(error, "cannot write %s: %s", file->path, strerror(errno));
        (void)remove(file->path);
    }
    return ok;
}

/* All that have a text, or none. */
static bool create_all(struct new_file *files, size_t count, struct error *error)
{
    if (count == 0) {
        return true;
    }
    bool wanted = files->text.length > 0;
    if (wanted && !(check_absent(files, error) && create(files, error))) {
        return false;
    }
    bool ok = create_all(files + 1, count - 1, error);
    if (wanted && !ok) {
        (void)remove(files->path);
    }
    return ok;
}

static void note_gaps(struct workflow *workflow, struct draft *draft, const struct init_check *check)
{
    struct buffer *notes = &draft->doubts;
    if (draft->events->unreadable > 0) {
        buffer_printf(notes, "%zu of the sample's records are not JSON objects\n", draft->events->unreadable);
    }
    if (check->malformed > (int64_t)draft->events->unreadable) {
        buffer_printf(notes,
                      "the contract skips %" PRId64
                      " of the sample's records as malformed; `paritydrill batch` "
                      "says why\n",
                      check->malformed);
    }
    if (draft->unplaced.length > 0) {
        buffer_printf(notes, "these columns of the results were not worked out: %s\n",
                      buffer_text(&draft->unplaced));
    }
    workflow_note(workflow, "note: ", buffer_span(notes));
}

static void check_draft(struct init_result *result, struct workflow *workflow, const struct setup *setup,
                        struct draft *draft, struct event_sample *events, struct event_sample *results)
{
    struct init_check check = {0};
    struct buffer text = {0};
    struct error error;
    if (!events->is_invented && !init_check_run(&check, workflow, setup, events, results, &error)) {
        buffer_add_text(&text, "The draft cannot judge the sample: ");
        text_add_printable(&text, span_of(error.message));
        buffer_add_char(&text, '\n');
        result->is_doubtful = true;
    } else if (!events->is_invented && draft->results != NULL) {
        result->is_doubtful = !init_check_describe(&text, &check, draft);
    } else {
        buffer_add_text(&text,
                        "The draft is not checked: that takes a sample of events, and their --results.\n");
    }
    result->outcome = arena_text(&workflow->arena, buffer_span(&text));
    note_gaps(workflow, draft, &check);
    buffer_free(&text);
}

bool init_run(struct init_result *result, struct workflow *workflow, const struct init_request *request,
              struct error *error)
{
    struct arena *arena = &workflow->arena;
    const char *folder = workflow->out != NULL ? workflow->out : ".";
    struct new_file files[FILE_COUNT] = {[FILE_CONTRACT] = {file_join(arena, folder, COMPOSED_CONTRACT)},
                                         {file_join(arena, folder, COMPOSED_PIPELINE)}};
    struct new_file *contract = &files[FILE_CONTRACT];
    struct new_file *pipeline = &files[FILE_PIPELINE];
    struct attachments attachments = {0};
    struct event_sample events = {0};
    struct event_sample results = {.reads_keys = true};
    struct setup *setup = NULL;
    clock_catch_signals();
    bool ok = check_absent(contract, error) && check_absent(pipeline, error) &&
              read_samples(workflow, request, &attachments, &events, &results, error);
    struct draft draft = {&request->options, &events, results.records > 0 ? &results : NULL};
    ok = ok && draft_guess(&draft, error);
    if (ok) {
        yaml_writer_contract(&contract->text, &draft);
        yaml_writer_pipeline(&pipeline->text, &draft);
    }
    for (enum record_part part = 0; ok && part < PART_COUNT; part++) {
        if (events.schemas[part] != NULL) {
            files[part].name = yaml_writer_schema_name(arena, events.schemas[part], part);
            files[part].path = file_join(arena, folder, files[part].name);
            yaml_writer_schema(&files[part].text, events.schemas[part]);
        }
    }
    ok = ok && load(&setup, files, &attachments, error);
    if (ok) {
        *result = (struct init_result){contract->path, pipeline->path};
        check_draft(result, workflow, setup, &draft, &events, &results);
    }
    if (ok && result->is_doubtful) {
        /* The terminal is soon gone, and the file stays. */
        contract->text.length = 0;
        buffer_add_text(&contract->text,
                        "# WARNING: this draft does not reproduce the sample that it was guessed from.\n");
        yaml_writer_contract(&contract->text, &draft);
    }
    ok = ok && clock_check(error) && file_make_folder(folder, error) && create_all(files, FILE_COUNT, error);
    setup_free(setup);
    for (size_t i = 0; i < FILE_COUNT; i++) {
        buffer_free(&files[i].text);
    }
    attachments_free(&attachments);
    draft_free(&draft);
    event_sample_free(&events);
    event_sample_free(&results);
    return ok;
}
