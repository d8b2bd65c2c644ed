#include "cli/schemas.h"

#include "avro/client.h"
#include "avro/shelf.h"

const struct flag schema_flags[] = {
    {"--avsc", "FILE", "the events' Avro schema, then any that it refers to", .repeats = true},
    {"--registry", "URL", "the schema registry of an Avro sample"},
    {"--subject", "NAME", "take the events' Avro schema from this subject of the registry"},
    {0},
};

static bool read_files(struct text_list paths, struct library *library, struct encoding *given,
                       struct error *error)
{
    struct span *texts = arena_new(&library->arena, paths.count, sizeof *texts);
    struct avro_schema *schema = NULL;
    for (size_t i = 0; i < paths.count; i++) {
        if (!library_file(library, paths.items[i], paths.items[i], &texts[i], error)) {
            return false;
        }
    }
    if (!avro_schema_parse(&schema, texts[0], texts + 1, paths.count - 1, error)) {
        return error_prefix(error, "%s is not a valid Avro schema", paths.items[0]);
    }
    given->schema = shelf_put(library->shelf, NULL, schema);
    return true;
}

bool schemas_read(struct invocation *invocation, struct library *library, struct encoding *given,
                  struct error *error)
{
    const char *subject = invocation_text(invocation, "--subject");
    const char *url = invocation_text(invocation, "--registry");
    struct text_list paths = invocation_texts(invocation, "--avsc");
    url = url != NULL ? url : getenv(REGISTRY_VARIABLE);
    url = url != NULL && url[0] != '\0' ? url : NULL;
    if (!library_open_shelf(library, error) || (url != NULL && !client_check_url(url, error))) {
        return false;
    }
    if (subject != NULL && (url == NULL || paths.count > 0)) {
        return error_set(error, "--subject needs --registry, and takes the place of --avsc");
    }
    if (url != NULL) {
        shelf_set_registry(library->shelf, url);
    }
    *given = (struct encoding){url != NULL || paths.count > 0 ? WIRE_AVRO : WIRE_JSON};
    return subject != NULL ? shelf_find_latest(library->shelf, subject, &given->schema, error)
                           : paths.count == 0 || read_files(paths, library, given, error);
}
