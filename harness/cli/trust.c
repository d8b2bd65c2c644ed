#include "cli/trust.h"

#include "base/file.h"
#include "base/text.h"

/* Keys, at any depth, whose values are run, or name a file or a server. */
static const char *const ACTIVE_KEYS[] = {"command", "stop",   "alive",    "restart", "freeze",
                                          "thaw",    "sqlite", "registry", "url",     NULL};

static bool is_active(const struct node *node)
{
    for (size_t i = 0; node->name != NULL && node->kind != NODE_NULL && ACTIVE_KEYS[i] != NULL; i++) {
        if (span_is(node->name->text, ACTIVE_KEYS[i])) {
            return true;
        }
    }
    return false;
}

/* The records of a script have fields of any name. */
static bool is_only_data(const struct node *node)
{
    return node->name != NULL && span_is(node->name->text, "traffic");
}

/* Values that need trust, each beside its path. */
struct survey {
    struct interner values;
    LIST(const char *) paths;
    struct arena arena;
};

static void survey_node(struct survey *survey, const struct node *node, const char *path, bool active)
{
    active |= is_active(node);
    if (node->kind == NODE_SCALAR && active &&
        interner_add(&survey->values, node->text) == survey->paths.count) {
        LIST_PUSH(survey->paths, path);
    }
    size_t index = 0;
    for (const struct node *child = node->first; child != NULL; child = child->next, index++) {
        if (!is_only_data(child) || active) {
            survey_node(survey, child,
                        child->name != NULL
                            ? arena_printf(&survey->arena, "%s.%.60s", path, child->name->text.data)
                            : arena_printf(&survey->arena, "%s.%zu", path, index),
                        active);
        }
    }
}

static bool survey_text(struct survey *survey, enum document document, const char *text, struct error *error)
{
    struct node *root = NULL;
    if (text != NULL && !node_parse(&root, &survey->arena, document_names[document], span_of(text), error)) {
        return false;
    }
    if (root != NULL) {
        survey_node(survey, root, document_names[document], false);
    }
    return true;
}

static void survey_free(struct survey *survey)
{
    interner_free(&survey->values);
    free(survey->paths.items);
    arena_free(&survey->arena);
}

/* Lists what the stored document holds, and the one in use still does. */
static bool list_survivors(struct buffer *listing, enum document document, const char *stored_text,
                           const char *used_text, struct error *error)
{
    enum {
        VALUE_BYTES_SHOWN = 400
    };
    struct survey stored = {0};
    struct survey used = {0};
    bool ok =
        survey_text(&stored, document, stored_text, error) && survey_text(&used, document, used_text, error);
    for (uint32_t i = 0; ok && i < used.paths.count; i++) {
        struct span value = interner_key(&used.values, i);
        if (interner_find(&stored.values, value) != INTERNER_ABSENT) {
            buffer_add_text(listing, "\n  ");
            text_add_printable(listing, span_of(used.paths.items[i]));
            buffer_add_text(listing, ": ");
            text_add_printable(listing, (struct span){value.data, LESSER(value.length, VALUE_BYTES_SHOWN)});
            buffer_add_text(listing, value.length > VALUE_BYTES_SHOWN ? " [and more]" : "");
        }
    }
    survey_free(&stored);
    survey_free(&used);
    return ok;
}

bool trust_check(struct invocation *invocation, const struct packet *packet, struct setup *setup,
                 struct error *error)
{
    struct setup_request stored = packet_setup_request(packet);
    bool own_pipeline = invocation_has(invocation, "--pipeline");
    if (invocation_has(invocation, "--trust")) {
        const char *folder = facts_text(packet_facts(packet), META_PIPELINE_FOLDER);
        if (!own_pipeline && folder != NULL && file_exists(file_join(&setup->arena, folder, "."))) {
            setup->pipeline->folder = arena_text(&setup->arena, span_of(folder));
        }
        return true;
    }
    struct buffer listing = {0};
    bool ok = list_survivors(&listing, DOCUMENT_SCENARIO, stored.sources[DOCUMENT_SCENARIO].text,
                             setup->texts[DOCUMENT_SCENARIO], error);
    bool in_scenario = listing.length > 0;
    ok = ok &&
         (own_pipeline || list_survivors(&listing, DOCUMENT_PIPELINE, stored.sources[DOCUMENT_PIPELINE].text,
                                         setup->texts[DOCUMENT_PIPELINE], error));
    if (ok && listing.length > 0) {
        ok = error_set(error, "%s stores commands, which run only if you pass --trust%s:%s",
                       packet_path(packet),
                       in_scenario ? "" : " (or name a pipeline file of your own with --pipeline)",
                       buffer_text(&listing));
    }
    buffer_free(&listing);
    return ok;
}
