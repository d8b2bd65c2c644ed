#include "drill/pipeline/environment.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/file.h"
#include "schemas/schema_cache.h"

struct entries {
    LIST(const char *) list;
    struct arena *arena;
};

static void put(struct entries *entries, const char *name, const char *value)
{
    if (value != NULL) {
        LIST_PUSH(entries->list, arena_printf(entries->arena, "PARITYDRILL_%s=%s", name, value));
    }
}

/* As PREFIX_NAME, with the name in capitals and '_' for each other character. */
static void put_named(struct entries *entries, const char *prefix, const char *name, const char *value)
{
    struct buffer whole = {0};
    buffer_printf(&whole, "%s_", prefix);
    for (const char *at = name; *at != '\0'; at++) {
        int byte = (unsigned char)*at;
        buffer_add_char(&whole, (char)(isalnum(byte) ? toupper(byte) : '_'));
    }
    put(entries, buffer_text(&whole), value);
    buffer_free(&whole);
}

static void put_topics(struct entries *entries, const struct setup *setup, const struct topics *topics)
{
    const struct contract *contract = setup->contract;
    const struct topic *results = &topics->items[topics_first_results(topics)];
    const struct topic *undrilled = results + contract->metric_count;
    bool first_is_drilled = setup->undrilled_count == 0 || !setup->undrilled[0].is_first;
    put(entries, "INPUT_TOPIC", topics->items[0].name);
    for (size_t i = 0; i < contract->input_count; i++) {
        put_named(entries, "INPUT_TOPIC", contract->inputs[i].name, topics->items[i].name);
    }
    put(entries, "DEAD_LETTER_TOPIC", topics->items[topics_dead_letter(topics)].name);
    put(entries, "LATE_TOPIC", topics->items[topics_late(topics)].name);
    put(entries, "RESULTS_TOPIC", (first_is_drilled ? results : undrilled)->name);
    put(entries, "GROUP", topics->group);
    for (size_t i = 0; i < contract->metric_count; i++) {
        put_named(entries, "RESULTS_TOPIC", contract->metrics[i].name, results[i].name);
    }
    for (size_t i = 0; i < setup->undrilled_count; i++) {
        put_named(entries, "RESULTS_TOPIC", setup->undrilled[i].name, undrilled[i].name);
    }
}

bool environment_make(const char *const **out, const struct setup *setup, const struct topics *topics,
                      const struct cluster *cluster, const char *scratch, struct arena *arena,
                      struct error *error)
{
    const char *contract = file_join(arena, scratch, "contract.yaml");
    const char *attachments = file_join(arena, scratch, "library");
    struct buffer bytes = {0};
    attachments_pack(&setup->attachments, &bytes);
    bool ok = file_write(contract, span_of(setup->texts[DOCUMENT_CONTRACT]), error) &&
              file_write(attachments, buffer_span(&bytes), error);
    if (ok) {
        struct entries entries = {.arena = arena};
        bytes.length = 0;
        settings_pack(cluster_settings(cluster), &bytes);
        put(&entries, "BOOTSTRAP", cluster_settings(cluster)->bootstrap);
        put(&entries, "CLIENT_SETTINGS", buffer_text(&bytes));
        put(&entries, "CLUSTER", cluster_kind_names[cluster_kind(cluster)]);
        put(&entries, "REGISTRY", schema_cache_registry(setup->attachments.cache));
        put(&entries, "STATE_DIR", topics->state_folder);
        put(&entries, "CONTRACT", contract);
        put(&entries, "LIBRARY", attachments);
        for (size_t i = 0; i < topics->chain_count; i++) {
            const char *job = setup->pipeline->chain[i].name;
            put_named(&entries, "CHAIN_TOPIC", job, topics->chain[i].items[0].name);
            put_named(&entries, "CHAIN_GROUP", job, topics->chain[i].group);
        }
        put_topics(&entries, setup, topics);
        if (setup->pipeline->idle_timeout_ms > 0) {
            put(&entries, "IDLE_TIMEOUT_MS",
                arena_printf(arena, "%" PRId64, setup->pipeline->idle_timeout_ms));
        }
        LIST_PUSH(entries.list, NULL);
        *out = arena_copy(arena, entries.list.items, entries.list.count, sizeof *entries.list.items);
        free(entries.list.items);
    }
    buffer_free(&bytes);
    return ok;
}
