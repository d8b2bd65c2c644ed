#include "drill/exchange.h"

#include "avro/registry.h"
#include "avro/server.h"
#include "codec/avro_datum.h"
#include "codec/frame.h"

static const char *const part_names[PART_COUNT] = {"key", "value"};

/* What one of the feed's tags is at the registry. */
struct rate {
    const struct shelved *shelved;
    struct listing listing;
};

struct side {
    const char *subject;
    bool is_ours; /* to register under */
    struct interner tags;
    LIST(struct rate) rates;
    struct buffer bytes, headers;
};

struct exchange {
    const struct setup *fed;
    struct setup live;
    struct server *server; /* NULL if the registry is the user's */
    struct client *client; /* NULL if none is needed */
    struct side sides[PART_COUNT];
    LIST(const char *) doomed; /* subjects */
    struct arena arena;
};

static bool needs_registry(const struct setup *setup)
{
    bool needs = wire_needs_registry(&setup->contract->wire);
    for (size_t i = 0; i < setup->contract->metric_count; i++) {
        needs |= wire_needs_registry(&setup->pipeline->results[i].wire);
    }
    return needs;
}

bool exchange_check(const struct setup *setup, struct error *error)
{
    return !needs_registry(setup) || !pipeline_is_attached(setup->pipeline) ||
           shelf_registry(setup->library.shelf) != NULL ||
           error_set(error,
                     "a pipeline that is already running has a schema registry of its own; name it with "
                     "`registry`, or in " REGISTRY_VARIABLE);
}

static void rebind(struct exchange *exchange, struct shelf *shelf)
{
    struct setup *live = &exchange->live;
    struct contract *contract = arena_copy(&exchange->arena, live->contract, 1, sizeof *contract);
    live->library.shelf = contract->wire.shelf = shelf;
    live->contract = contract;
    live->pipeline = arena_copy(&exchange->arena, live->pipeline, 1, sizeof *live->pipeline);
    live->pipeline->results =
        arena_copy(&exchange->arena, live->pipeline->results, contract->metric_count, sizeof(struct layout));
    for (size_t i = 0; i < contract->metric_count; i++) {
        live->pipeline->results[i].wire.shelf = shelf;
    }
}

bool exchange_new(struct exchange **out, const struct setup *setup, struct error *error)
{
    struct server *server = NULL;
    const char *url = shelf_registry(setup->library.shelf);
    if (needs_registry(setup) && url == NULL && !server_start(&server, error)) {
        return false;
    }
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    *exchange = (struct exchange){setup, *setup, server};
    if (needs_registry(setup)) {
        url = server != NULL ? server_url(server) : url;
        exchange->client = client_new(url);
        rebind(exchange, shelf_new());
        shelf_set_registry(exchange->live.library.shelf, url);
    }
    *out = exchange;
    return true;
}

void exchange_free(struct exchange *exchange)
{
    if (exchange == NULL) {
        return;
    }
    for (size_t part = 0; part < PART_COUNT; part++) {
        struct side *side = &exchange->sides[part];
        interner_free(&side->tags);
        free(side->rates.items);
        buffer_free(&side->bytes);
        buffer_free(&side->headers);
    }
    if (exchange->client != NULL) {
        shelf_free(exchange->live.library.shelf);
    }
    client_free(exchange->client);
    server_free(exchange->server);
    free(exchange->doomed.items);
    arena_free(&exchange->arena);
    free(exchange);
}

const struct setup *exchange_setup(const struct exchange *exchange)
{
    return exchange->client != NULL ? &exchange->live : exchange->fed;
}

static bool obtain(struct exchange *exchange, const struct side *side, struct rate *rate, struct error *error)
{
    const struct avro_schema *schema = rate->shelved->schema;
    if (side->is_ours) {
        return registry_register(exchange->client, side->subject, schema, &rate->listing, error);
    }
    return registry_look_up(exchange->client, side->subject, schema, &rate->listing, error) &&
           (rate->listing.id.length > 0 ||
            error_set(
                error,
                "no version of the subject %s is the schema %s that is to be sent, and a drill registers "
                "only under the subjects of topics that it made; register it yourself, or name the "
                "right `events.subject`",
                side->subject, schema->root->name));
}

static bool find_rate(struct exchange *exchange, enum record_part part, const struct tag *tag,
                      const struct rate **out, struct error *error)
{
    const struct wire *wire = &exchange->fed->contract->wire;
    struct side *side = &exchange->sides[part];
    uint32_t number = interner_find(&side->tags, tag_span(tag));
    if (number == INTERNER_ABSENT) {
        struct rate rate = {0};
        if (!frame_resolve(wire->shelf, wire, part, tag, &rate.shelved, error) ||
            (rate.shelved->schema != NULL && !obtain(exchange, side, &rate, error))) {
            return false;
        }
        number = interner_add(&side->tags, tag_span(tag));
        LIST_PUSH(side->rates, rate);
    }
    *out = &side->rates.items[number];
    return true;
}

/* A topic that we made may bear the name of one elsewhere, whose subject this registry already has. */
static bool choose_subject(struct exchange *exchange, const struct topic *input, enum record_part part,
                           struct error *error)
{
    struct side *side = &exchange->sides[part];
    bool exists = false;
    side->subject = arena_printf(&exchange->arena, "%s-%s", input->name, part_names[part]);
    if (exchange->server == NULL && input->owned && !input->unique &&
        !registry_has_subject(exchange->client, side->subject, &exists, error)) {
        return false;
    }
    side->is_ours = exchange->server != NULL || (input->owned && !exists);
    if (side->is_ours && !input->unique) {
        LIST_PUSH(exchange->doomed, side->subject);
    }
    if (!side->is_ours) {
        side->subject =
            wire_subject(exchange->fed->contract->subject, input->name, part_names[part], &exchange->arena);
    }
    return true;
}

bool exchange_begin(struct exchange *exchange, const struct topics *topics, struct error *error)
{
    const struct wire *wire = &exchange->fed->contract->wire;
    bool ok = true;
    for (enum record_part part = 0; ok && exchange->client != NULL && part < PART_COUNT; part++) {
        const struct encoding *encoding = wire_part(wire, part);
        const struct rate *rate = NULL;
        for (size_t i = 0; i < topics->count; i++) {
            if (topics->items[i].unique) {
                const char *subject =
                    arena_printf(&exchange->arena, "%s-%s", topics->items[i].name, part_names[part]);
                LIST_PUSH(exchange->doomed, subject);
            }
        }
        ok = encoding->format != WIRE_AVRO || wire->framing == FRAMING_NONE ||
             (choose_subject(exchange, &topics->items[TOPIC_INPUT], part, error) &&
              (encoding->model == NULL || find_rate(exchange, part, &encoding->model->tag, &rate, error)));
    }
    if (!ok) {
        /* A registry that does not answer now would only make the clean-up wait for it too. */
        exchange->doomed.count = error->kind == ERROR_ENVIRONMENT ? 0 : exchange->doomed.count;
    }
    return ok;
}

static void convert(struct frame *frame, const struct rate *rate, enum framing framing)
{
    const struct shelved *shelved = rate->shelved;
    if (shelved->schema == NULL) {
        /* What named no schema then must name none now. */
        frame->tag = frame->tag.length == TAG_ID_BYTES ? tag_of_id(TAG_ID_UNKNOWN) : frame->tag;
        return;
    }
    bool wants_guid = frame->tag.length == TAG_GUID_BYTES;
    if (shelved->is_local) {
        wants_guid = frame->in_header = framing == FRAMING_HEADER;
        struct avro_cursor in = avro_cursor_of(frame->body);
        if (shelved->schema->root->kind == AVRO_BYTES) {
            /* A registry's serialiser writes plain bytes without their length. */
            (void)avro_read_bytes(&in, &frame->body);
        }
    }
    frame->tag = wants_guid && rate->listing.guid.length > 0 ? rate->listing.guid : rate->listing.id;
}

bool exchange_retag(struct exchange *exchange, struct record *record, struct error *error)
{
    for (enum record_part part = 0; part < PART_COUNT; part++) {
        struct side *side = &exchange->sides[part];
        const struct rate *rate = NULL;
        struct frame frame;
        if (side->subject == NULL || !frame_find(record, part, &frame)) {
            continue;
        }
        if (!find_rate(exchange, part, &frame.tag, &rate, error)) {
            return false;
        }
        convert(&frame, rate, exchange->fed->contract->wire.framing);
        frame_replace(record, part, &frame, &side->bytes, &side->headers);
    }
    return true;
}

bool exchange_end(struct exchange *exchange, struct error *error)
{
    for (size_t i = 0; exchange->server == NULL && i < exchange->doomed.count; i++) {
        if (!registry_delete(exchange->client, exchange->doomed.items[i], error)) {
            return error_prefix(error, "the subject %s may be left behind, with others of this run",
                                exchange->doomed.items[i]);
        }
    }
    return true;
}
