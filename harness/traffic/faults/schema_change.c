#include "events/filter.h"
#include "events/schema_encoder.h"
#include "traffic/draw.h"
#include "traffic/edit.h"
#include "wire/json/scan.h"
#include "wire/json/write.h"

/* Nested, and with characters that trip a reader which does not really parse. */
static const char DEFAULT_ADDITION[] =
    "{\"added_by_producer\":{\"note\":\"caf\\u00e9, \\\"new\\\"}\",\"tags\":[1,{\"kind\":null}]}}";

struct member_pair {
    struct span name, value;
};

struct schema_change {
    struct fault fault;
    const char *version;
    struct buffer addition; /* a JSON object */
    const struct node *add;
    struct text_list remove;
    const struct node *rename;
    double share;
    struct edit edit;
    struct buffer bytes;
    struct arena scratch;
    LIST(struct member_pair) members;
    struct encoding given;             /* by a schema file */
    const struct schema *old;          /* the last writer's schema that was met */
    const struct cached_schema *newer; /* what it became */
    struct schema_encoder encoder;
};

static bool read_members(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    return keys_expect(reader, node, NODE_MAP) && read_node(reader, node, key, target);
}

static bool read_renames(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    if (!read_members(reader, node, key, target)) {
        return false;
    }
    for (const struct node *name = node->first; name != NULL; name = name->next) {
        if (!keys_expect(reader, name, NODE_SCALAR)) {
            return false;
        }
    }
    return true;
}

/* One input only, since its options name that input's members: the first that states its version, if any
 * does. */
static const struct input *choose_input(struct fault *fault)
{
    struct plan_state *plan = fault->plan;
    for (size_t i = 0; fault->from == NULL && i < plan->contract->input_count; i++) {
        fault->from = plan->inputs[i].input->schema != FIELD_NONE ? &plan->inputs[i] : NULL;
    }
    fault->from = fault_first_input(fault);
    return fault->from->input;
}

/* The setup's attachments are closed by now, and a packet gets this schema from the records that name it. */
static bool read_schema(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct schema_change *change = target;
    const struct setup *setup = change->fault.plan->setup;
    struct attachments attachments = {.sealed = setup->attachments.sealed, .cache = setup->attachments.cache};
    const struct cached_schema *model = choose_input(&change->fault)->wire.value.model;
    change->given.message = model != NULL ? model->schema->name : NULL;
    struct reader inner = *reader;
    inner.attachments = &attachments;
    bool ok =
        read_schema_file(&inner, node, key, &change->given) &&
        (choose_input(&change->fault)->wire.value.format == change->given.format ||
         node_error(node, reader->error, "the contract's events are not %s", change->given.format->title));
    attachments.cache = NULL;
    attachments_free(&attachments);
    return ok;
}

#define SCHEMA_FILE_KEY(name, title, schema_key)                                                             \
    {schema_key, read_schema, 0,                                                                             \
     "for " title ", the new writer's schema, in place of add, remove and rename"},

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    {"version", read_text, offsetof(struct schema_change, version),
     "the version that events state: a value, newest (the default), or next, which is not accepted"},
    {"add", read_members, offsetof(struct schema_change, add),
     "members to add; one nested object by default"},
    {"remove", read_texts, offsetof(struct schema_change, remove), "top-level members to leave out"},
    {"rename", read_renames, offsetof(struct schema_change, rename),
     "top-level members to rename, as {old: new}"},
    WIRE_FORMATS(SCHEMA_FILE_KEY) /* such as avsc */
    {"share", read_share, offsetof(struct schema_change, share),
     "the share of events that are written the new way; 100% by default"},
    FAULT_KEY_PARTITION("the only partition whose events are written the new way"),
    {0},
};

static void prepare(struct fault *fault)
{
    fault->for_ms = FOR_THE_REST;
    ((struct schema_change *)fault)->share = 1;
}

/* The greatest accepted number; among other values, the last listed. NULL if only null is accepted. */
static const struct literal *newest_version(const struct literal_list *accepted)
{
    const struct literal *newest = NULL;
    for (const struct literal *each = accepted->items; each < accepted->items + accepted->count; each++) {
        if (each->text.data != NULL &&
            (newest == NULL || decimal_is_null(each->number) || decimal_is_null(newest->number) ||
             decimal_compare(each->number, newest->number) > 0)) {
            newest = each;
        }
    }
    return newest;
}

static const char *next_version(const struct literal *newest, struct plan_state *plan)
{
    struct decimal number = decimal_of(1);
    if (newest != NULL &&
        (decimal_is_null(newest->number) || !decimal_add(newest->number, number, &number))) {
        return arena_printf(&plan->arena, "%.*s-next", SPAN_ARGS(newest->text));
    }
    plan->scratch.length = 0;
    decimal_write(&plan->scratch, number);
    return arena_text(&plan->arena, buffer_span(&plan->scratch));
}

static void choose_version(struct schema_change *change)
{
    struct plan_state *plan = change->fault.plan;
    const struct literal_list *accepted = &change->fault.from->input->accepted_schemas;
    const struct literal *newest = newest_version(accepted);
    if (change->version == NULL || strcmp(change->version, "newest") == 0) {
        change->version = newest != NULL ? arena_text(&plan->arena, newest->text) : NULL;
    } else if (strcmp(change->version, "next") == 0) {
        change->version = next_version(newest, plan);
    }
    bool is_accepted = change->version == NULL;
    for (size_t i = 0; !is_accepted && i < accepted->count; i++) {
        is_accepted = span_is(accepted->items[i].text, change->version);
    }
    change->fault.irreversible |= !is_accepted;
}

static const char *fit(struct fault *fault)
{
    struct schema_change *change = (struct schema_change *)fault;
    const struct wire *wire = &choose_input(fault)->wire;
    if (wire->value.format != NULL && !wire->value.format->has_tags && wire->framing == FRAMING_NONE) {
        return "with framing: none a record cannot name another schema";
    }
    fault->irreversible = change->remove.count > 0 || change->rename != NULL || change->given.schema != NULL;
    if (fault->from->input->schema != FIELD_NONE) {
        choose_version(change);
    } else if (change->version != NULL) {
        change->version = NULL;
        fault->note = "the contract has no events.schema, so only the members changed, and no version";
    }
    return NULL;
}

static bool begin(struct fault *fault, struct error *error)
{
    struct schema_change *change = (struct schema_change *)fault;
    if (change->add != NULL) {
        json_write_node(&change->addition, change->add);
    } else {
        buffer_add_text(&change->addition, DEFAULT_ADDITION);
    }
    return fault_announce(fault, STEP_FAULT_BEGIN, error);
}

static bool set_version(struct schema_change *change, struct error *error)
{
    struct edit *edit = &change->edit;
    int field = edit->from->input->schema;
    struct decimal number;
    if (change->version == NULL) {
        return true;
    }
    struct span text = span_of(change->version);
    if (edit->event.values[field].kind != VALUE_STRING && decimal_parse(text, &number) == DECIMAL_OK) {
        return edit_set_number(edit, field, number, error);
    }
    return edit_set(edit, field, &(struct value){VALUE_STRING, text}, error);
}

/* The member's new name; null if it is left out. */
static struct span new_name(void *context, struct span name)
{
    struct schema_change *change = context;
    const char *text = arena_text(&change->scratch, name);
    for (size_t i = 0; i < change->remove.count; i++) {
        if (span_is(name, change->remove.items[i])) {
            return (struct span){0};
        }
    }
    const struct node *renamed = change->rename != NULL ? node_find(change->rename, text) : NULL;
    if (change->add != NULL && node_find(change->add, text) != NULL && renamed == NULL) {
        return (struct span){0};
    }
    return renamed != NULL ? renamed->text : name;
}

/* Writes the added members, then the old ones in reverse order. False if the value is no JSON object. */
static bool rewrite_members(struct schema_change *change, struct record *record)
{
    struct buffer *out = &change->bytes;
    struct value root;
    struct value item;
    struct span name;
    arena_reset(&change->scratch);
    if (json_parse(record->value, 0, &root, &change->scratch) != NULL || root.kind != VALUE_OBJECT) {
        return false;
    }
    change->members.count = 0;
    for (struct json_items items = json_items_of(&root);
         json_items_next(&items, &name, &item, &change->scratch);) {
        LIST_PUSH(change->members, (struct member_pair){new_name(change, name), item.raw});
    }
    out->length = 0;
    buffer_add(out, (struct span){change->addition.data, change->addition.length - 1});
    for (size_t i = change->members.count; i-- > 0;) {
        if (change->members.items[i].name.data != NULL) {
            json_put(out, NULL);
            json_write_string(out, change->members.items[i].name);
            buffer_add_char(out, ':');
            buffer_add(out, change->members.items[i].value);
        }
    }
    buffer_add_char(out, '}');
    record->value = buffer_span(out);
    return true;
}

static bool has_field(const struct schema *schema, const char *name)
{
    struct schema_field field;
    for (size_t i = 0; schema->format->field_at(schema->root, i, &field); i++) {
        if (strcmp(field.name, name) == 0) {
            return true;
        }
    }
    return false;
}

static bool rewrite_under_new_schema(struct schema_change *change, struct step *send, bool *rewritten,
                                     struct error *error)
{
    const struct input *input = change->fault.from->input;
    struct frame frame;
    const struct schema *old = frame_open(&input->wire, &send->record, PART_VALUE, &frame);
    old = frame.in_header ? NULL : old;
    if (change->given.schema != NULL) {
        change->newer = change->given.schema;
    } else if (old != NULL && old != change->old) {
        struct schema *schema = NULL;
        struct evolution evolution = {buffer_span(&change->addition), new_name, change};
        /* A second change adds nothing by default, since the first has added that field. */
        if (change->add == NULL && has_field(old, "added_by_producer")) {
            evolution.additions = span_of("{}");
        }
        if (!old->format->evolve_schema(&schema, old, &evolution, error)) {
            return error_prefix(error, "schema_change cannot make a new %s schema", old->format->title);
        }
        change->old = old;
        change->newer = schema_cache_put(input->wire.cache, NULL, schema);
    }
    *rewritten = old != NULL &&
                 schema_encoder_rewrite(&change->encoder, input, change->newer,
                                        buffer_span(&change->addition), send->event_time_ms, &send->record);
    return true;
}

static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct schema_change *change = (struct schema_change *)fault;
    struct edit *edit = &change->edit;
    if (!fault_covers(fault, send) || !random_chance(&fault->random, change->share)) {
        return fault_forward(fault, send, error);
    }
    if (!edit_open(edit, fault->plan, send, error)) {
        return false;
    }
    if (edit->event.class != EVENT_ACCEPTED) {
        return fault_forward(fault, send, error);
    }
    bool counted = filter_counts(fault->plan->contract, &edit->event);
    bool has_schema = fault->from->input->wire.value.format != NULL;
    bool rewritten = false;
    if (!set_version(change, error) ||
        (has_schema && !rewrite_under_new_schema(change, &edit->send, &rewritten, error))) {
        return false;
    }
    if ((has_schema ? rewritten : rewrite_members(change, &edit->send.record)) || edit->changes > 0) {
        fault->hits += counted;
        fault_touch(fault, &edit->send);
    } else {
        fault->note = "only a value that is a JSON object, or a record with a schema ID in front, can be "
                      "written another way";
    }
    return fault_forward(fault, &edit->send, error);
}

static void release(struct fault *fault)
{
    struct schema_change *change = (struct schema_change *)fault;
    edit_free(&change->edit);
    schema_encoder_free(&change->encoder);
    buffer_free(&change->addition);
    buffer_free(&change->bytes);
    arena_free(&change->scratch);
    free(change->members.items);
}

static void draw_options(struct draw *draw)
{
    bool has_versions = false;
    for (size_t i = 0; i < draw->plan->contract->input_count; i++) {
        has_versions |= draw->plan->contract->inputs[i].schema != FIELD_NONE;
    }
    bool rejected = draw_between(draw, 0, 1) && has_versions;
    buffer_add_text(&draw->text, rejected ? ", version: next" : "");
    draw_add_number(draw, "share", 10, 60, "%");
}

const struct fault_kind fault_schema_change = {
    .name = "schema_change",
    .summary = "Events are written as by a newer producer: another version, more members, another order.",
    .keys = keys,
    .size = sizeof(struct schema_change),
    .order = ORDER_REWRITES,
    .no_hits_note = "no event that counts fell in its span; lengthen `for`, or raise `share`",
    .prepare = prepare,
    .fit = fit,
    .begin = begin,
    .take = take,
    .release = release,
    .is_drawn = true,
    .draw = draw_options,
};
