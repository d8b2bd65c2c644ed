#include "drill/schema_sync.h"

#include "schemas/mock_registry.h"
#include "schemas/registry_client.h"
#include "wire/schema_frame.h"

static const char *const part_names[PART_COUNT] = {"key", "value"};

/* What one of the feed's tags is at the registry. */
struct schema_mapping {
    const struct cached_schema *cached;
    struct registered_schema registered;
};

struct synced_part {
    const struct input *input; /* the feed's */
    enum record_part part;
    const char *subject;
    bool is_ours; /* to register under */
    bool is_new;  /* as in struct own_subject; its imports' subjects go by it */
    struct interner schema_ids;
    LIST(struct schema_mapping) mappings;
    struct buffer bytes, headers;
};

struct own_subject {
    const char *name;
    bool is_new; /* otherwise it has soft-deleted versions from before, which are not ours to remove */
};

struct schema_sync {
    const struct setup *fed;
    struct setup live;
    struct mock_registry *server;                      /* NULL if the registry is the user's */
    struct registry_http *client;                      /* NULL if none is needed */
    struct synced_part parts[INPUTS_MAX * PART_COUNT]; /* by input, then by part */
    LIST(struct own_subject) to_delete;
    struct arena arena;
};

static bool needs_registry(const struct setup *setup)
{
    bool needs = false;
    for (size_t i = 0; i < setup->contract->input_count; i++) {
        needs |= wire_needs_registry(&setup->contract->inputs[i].wire);
    }
    for (size_t i = 0; i < setup->contract->metric_count; i++) {
        needs |= wire_needs_registry(&setup->pipeline->results[i].wire);
    }
    for (size_t i = 0; i < setup->undrilled_count; i++) {
        needs |= wire_needs_registry(&setup->undrilled[i].layout.wire);
    }
    return needs;
}

bool schema_sync_check(const struct setup *setup, struct error *error)
{
    return !needs_registry(setup) || !pipeline_is_attached(setup->pipeline) ||
           schema_cache_registry(setup->attachments.cache) != NULL ||
           error_set(error,
                     "a pipeline that is already running has a schema registry of its own; name it with "
                     "`registry`, or in " REGISTRY_VARIABLE);
}

static void rebind(struct schema_sync *registry, struct schema_cache *cache)
{
    struct setup *live = &registry->live;
    struct contract *contract = contract_copy(live->contract, &registry->arena);
    live->attachments.cache = cache;
    for (size_t i = 0; i < contract->input_count; i++) {
        contract->inputs[i].wire.cache = cache;
    }
    live->contract = contract;
    live->pipeline = arena_copy(&registry->arena, live->pipeline, 1, sizeof *live->pipeline);
    live->pipeline->results =
        arena_copy(&registry->arena, live->pipeline->results, contract->metric_count, sizeof(struct layout));
    for (size_t i = 0; i < contract->metric_count; i++) {
        live->pipeline->results[i].wire.cache = cache;
    }
}

bool schema_sync_new(struct schema_sync **out, const struct setup *setup, struct error *error)
{
    struct mock_registry *server = NULL;
    const char *url = schema_cache_registry(setup->attachments.cache);
    if (needs_registry(setup) && url == NULL && !mock_registry_start(&server, error)) {
        return false;
    }
    struct schema_sync *registry = memory_new(1, sizeof *registry);
    *registry = (struct schema_sync){setup, *setup, server};
    if (needs_registry(setup)) {
        url = server != NULL ? mock_registry_url(server) : url;
        registry->client = registry_http_new(url);
        rebind(registry, schema_cache_new());
        schema_cache_set_registry(registry->live.attachments.cache, url);
    }
    *out = registry;
    return true;
}

void schema_sync_free(struct schema_sync *registry)
{
    if (registry == NULL) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(registry->parts); i++) {
        struct synced_part *synced = &registry->parts[i];
        interner_free(&synced->schema_ids);
        free(synced->mappings.items);
        buffer_free(&synced->bytes);
        buffer_free(&synced->headers);
    }
    if (registry->client != NULL) {
        schema_cache_free(registry->live.attachments.cache);
    }
    registry_http_free(registry->client);
    mock_registry_free(registry->server);
    free(registry->to_delete.items);
    arena_free(&registry->arena);
    free(registry);
}

const struct setup *schema_sync_setup(const struct schema_sync *registry)
{
    return registry->client != NULL ? &registry->live : registry->fed;
}

static bool obtain(struct schema_sync *registry, const struct synced_part *synced,
                   struct schema_mapping *mapping, struct error *error)
{
    const struct schema *schema = mapping->cached->schema;
    if (synced->is_ours) {
        /* What is referred to can be deleted only after what refers to it. */
        for (size_t i = schema->file_count; i > 1; i--) {
            LIST_PUSH(registry->to_delete,
                      (struct own_subject){
                          registry_import_subject(&registry->arena, synced->subject, &schema->files[i - 2]),
                          synced->is_new});
        }
        return registry_register(registry->client, synced->subject, schema, &mapping->registered, error);
    }
    return registry_look_up(registry->client, synced->subject, schema, &mapping->registered, error) &&
           (mapping->registered.id.length > 0 ||
            error_set(
                error,
                "no version of the subject %s is the schema %s that is to be sent, and a drill registers "
                "only under the subjects of topics that it made; register it yourself, or name the "
                "right `events.subject`",
                synced->subject, schema->name));
}

static bool find_mapping(struct schema_sync *registry, struct synced_part *synced,
                         const struct schema_id *schema_id, const struct schema_mapping **out,
                         struct error *error)
{
    const struct wire *wire = &synced->input->wire;
    uint32_t number = interner_find(&synced->schema_ids, schema_id_span(schema_id));
    if (number == INTERNER_ABSENT) {
        struct schema_mapping mapping = {0};
        if (!frame_resolve(wire->cache, wire, synced->part, schema_id, &mapping.cached, error) ||
            (mapping.cached->schema != NULL && !obtain(registry, synced, &mapping, error))) {
            return false;
        }
        number = interner_add(&synced->schema_ids, schema_id_span(schema_id));
        LIST_PUSH(synced->mappings, mapping);
    }
    *out = &synced->mappings.items[number];
    return true;
}

/* A topic that we made may bear the name of one elsewhere, whose subject this registry already has. */
static bool choose_subject(struct schema_sync *registry, const struct topic *input,
                           struct synced_part *synced, struct error *error)
{
    enum record_part part = synced->part;
    enum subject_state state = SUBJECT_ABSENT;
    synced->subject = arena_printf(&registry->arena, "%s-%s", input->name, part_names[part]);
    if (registry->server == NULL && input->owned && !input->unique &&
        !registry_find_subject(registry->client, synced->subject, &state, error)) {
        return false;
    }
    synced->is_ours = registry->server != NULL || (input->owned && state != SUBJECT_PRESENT);
    synced->is_new = state == SUBJECT_ABSENT;
    if (synced->is_ours && !input->unique) {
        LIST_PUSH(registry->to_delete, (struct own_subject){synced->subject, synced->is_new});
    }
    if (!synced->is_ours) {
        synced->subject =
            wire_subject(synced->input->subject, input->name, part_names[part], &registry->arena);
    }
    return true;
}

static bool begin_part(struct schema_sync *registry, const struct topics *topics, size_t input,
                       enum record_part part, struct error *error)
{
    struct synced_part *synced = &registry->parts[input * PART_COUNT + part];
    *synced = (struct synced_part){&registry->fed->contract->inputs[input], part};
    const struct encoding *encoding = wire_part(&synced->input->wire, part);
    const struct schema_mapping *mapping = NULL;
    if (encoding->format == NULL || synced->input->wire.framing == FRAMING_NONE) {
        return true;
    }
    if (!choose_subject(registry, &topics->items[input], synced, error)) {
        return false;
    }
    /* What is read back was written under this subject, whichever the contract names. */
    struct wire *live = &registry->live.contract->inputs[input].wire;
    (part == PART_KEY ? &live->key : &live->value)->subject = synced->subject;
    return encoding->model == NULL ||
           find_mapping(registry, synced, &encoding->model->schema_id, &mapping, error);
}

bool schema_sync_begin(struct schema_sync *registry, const struct topics *topics, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; registry->client != NULL && i < registry->live.contract->metric_count; i++) {
        wire_set_subjects(&registry->live.pipeline->results[i].wire, NULL,
                          topics->items[topics_first_results(topics) + i].name, &registry->arena);
    }
    for (enum record_part part = 0; ok && registry->client != NULL && part < PART_COUNT; part++) {
        for (size_t i = 0; i < topics->count; i++) {
            if (topics->items[i].unique) {
                const char *subject =
                    arena_printf(&registry->arena, "%s-%s", topics->items[i].name, part_names[part]);
                LIST_PUSH(registry->to_delete, (struct own_subject){subject, true});
            }
        }
        for (size_t i = 0; ok && i < topics->input_count; i++) {
            ok = begin_part(registry, topics, i, part, error);
        }
    }
    if (!ok) {
        /* A registry that does not answer now would only make the clean-up wait for it too. */
        registry->to_delete.count = error->kind == ERROR_ENVIRONMENT ? 0 : registry->to_delete.count;
    }
    return ok;
}

static void convert(struct frame *frame, const struct schema_mapping *mapping,
                    const struct synced_part *synced)
{
    const struct cached_schema *cached = mapping->cached;
    if (cached->schema == NULL) {
        /* What named no schema then must name none now. */
        frame->schema_id = frame->schema_id.length == SCHEMA_ID_NUMBER_BYTES
                               ? schema_id_of_number(SCHEMA_ID_UNKNOWN)
                               : frame->schema_id;
        return;
    }
    bool wants_guid = frame->schema_id.length == SCHEMA_ID_GUID_BYTES;
    const struct wire *wire = &synced->input->wire;
    const struct schema *schema = cached->schema;
    /* A record that was read as the contract's own message is sent as that. */
    if (schema->names_message &&
        frame_choose_message(frame, wire_part(wire, synced->part), &schema) == MESSAGE_FOUND) {
        frame->indexes = schema->message_indexes;
    }
    if (cached->is_local &&
        span_equal(schema_id_span(&cached->schema_id), schema_id_span(&frame->schema_id))) {
        wants_guid = frame->in_header = wire->framing == FRAMING_HEADER;
        if (schema->format->body_for_registry != NULL) {
            frame->body = schema->format->body_for_registry(schema, frame->body);
        }
    }
    frame->schema_id =
        wants_guid && mapping->registered.guid.length > 0 ? mapping->registered.guid : mapping->registered.id;
}

bool schema_sync_retag(struct schema_sync *registry, struct record *record, struct error *error)
{
    for (enum record_part part = 0; part < PART_COUNT; part++) {
        struct synced_part *synced = &registry->parts[record->input * PART_COUNT + part];
        const struct schema_mapping *mapping = NULL;
        struct frame frame;
        if (synced->subject == NULL || !frame_find(record, part, &frame)) {
            continue;
        }
        if (!find_mapping(registry, synced, &frame.schema_id, &mapping, error)) {
            return false;
        }
        convert(&frame, mapping, synced);
        frame_replace(record, part, &frame, &synced->bytes, &synced->headers);
    }
    return true;
}

bool schema_sync_end(struct schema_sync *registry, struct error *error)
{
    for (size_t i = 0; registry->server == NULL && i < registry->to_delete.count; i++) {
        const struct own_subject *subject = &registry->to_delete.items[i];
        if (!registry_delete(registry->client, subject->name, subject->is_new, error)) {
            return error_prefix(error, "the subject %s may be left behind, with others of this run",
                                subject->name);
        }
    }
    return true;
}
