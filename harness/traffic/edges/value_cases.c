#include "traffic/edges/value_cases.h"

#include <ctype.h>

#include "events/event_encoder.h"
#include "events/lookup.h"
#include "traffic/edges/value_table.h"
#include "traffic/unique_value.h"
#include "wire/json/scan.h"

enum {
    LITERALS_MAX = 6, /* of one list in a filter */
    /* More than a sketch counts exactly, or a bounded table of groups is likely to hold. */
    MANY_DISTINCT = 5000,
    MANY_GROUPS = 1100
};

/* The case that is being put together, for one field. */
struct builder {
    struct value_cases *cases;
    struct edge_run *run;
    struct input_plan *from;
    struct arena *arena;
    int field;
    const struct field *hinted;
    unsigned use, class;
    LIST(struct value_turn) turns;
    size_t awkward_count; /* of those turns */
};

static unsigned class_of(const struct builder *builder, int field)
{
    static const unsigned classes[] = {
        [FIELD_STRING] = CLASS_STRING,   [FIELD_INTEGER] = CLASS_INTEGER, [FIELD_DECIMAL] = CLASS_DECIMAL,
        [FIELD_BOOLEAN] = CLASS_BOOLEAN, [FIELD_TIMESTAMP] = CLASS_TIME,  [FIELD_ANY] = CLASS_UNTYPED};
    const struct input *input = builder->from->input;
    const struct field *hinted = edge_field(builder->from, field);
    if (hinted->is_uuid || (field == input->id && unique_value_ids_are_uuids(input, builder->arena))) {
        return CLASS_UUID;
    }
    unsigned class = classes[hinted->type];
    struct condition_list conditions = field_use_conditions(builder->run->fault.plan->contract, input, field);
    for (size_t i = 0; class == CLASS_UNTYPED && i < conditions.count; i++) {
        const struct condition *condition = conditions.items[i];
        const struct literal *literal = condition->any_of.count > 0          ? condition->any_of.items
                                        : condition->none_of.count > 0       ? condition->none_of.items
                                        : condition->least.text.data != NULL ? &condition->least
                                                                             : &condition->most;
        bool is_text = literal->text.data == NULL || literal->quoted ||
                       (decimal_is_null(literal->number) && !span_is(literal->text, "true") &&
                        !span_is(literal->text, "false"));
        class = is_text ? class : CLASS_OTHER;
    }
    free(conditions.items);
    return class;
}

static void add_turn(struct builder *builder, struct value_turn turn)
{
    LIST_PUSH(builder->turns, turn);
    builder->awkward_count++;
}

static bool may_hold(const struct builder *builder, int field, const struct value *value, bool is_exact)
{
    return field_allows(edge_field(builder->from, field), value) &&
           edge_can_hold(builder->from, field, value, is_exact || value->kind == VALUE_ABSENT);
}

static void offer(struct builder *builder, struct value value)
{
    if (may_hold(builder, builder->field, &value, false)) {
        add_turn(builder, (struct value_turn){true, value});
    }
}

static void offer_text(struct builder *builder, const char *text)
{
    offer(builder, (struct value){VALUE_STRING, span_of(text)});
}

/* Makes a case of the turns so far, unless all of them are ordinary. Returns it, or NULL. */
static struct value_case *finish(struct builder *builder, const char *label, const char *hint)
{
    const char *path = builder->field != FIELD_NONE ? builder->hinted->path : "";
    const struct input *input = builder->from->input;
    struct value_case item = {
        builder->from,
        arena_printf(builder->arena, "%s%s%s%s%s", label, path[0] != '\0' ? " " : "", path,
                     input->is_one_of_several ? " of " : "", input->is_one_of_several ? input->name : ""),
        hint != NULL
            ? arena_printf(builder->arena, "if real events never have them, declare %s with %s", path, hint)
            : NULL,
        builder->field,
        FIELD_NONE,
        arena_copy(builder->arena, builder->turns.items, builder->turns.count, sizeof *builder->turns.items),
        builder->turns.count};
    bool is_ruled_out = hint != NULL && strcmp(hint, HINT_PLAIN) == 0 && builder->hinted->is_plain;
    bool is_worth_it = builder->awkward_count > 0 && !is_ruled_out;
    builder->turns.count = builder->awkward_count = 0;
    if (!is_worth_it) {
        return NULL;
    }
    LIST_PUSH(*builder->cases, item);
    return &builder->cases->items[builder->cases->count - 1];
}

static struct value parse_row_value(const char *text, struct arena *arena)
{
    struct value value = {VALUE_ABSENT};
    if (text[0] == '\'') {
        text = arena_printf(arena, "\"%.*s\"", (int)strlen(text) - 2, text + 1);
    }
    return json_parse(span_of(text), 0, &value, arena) == NULL ? (struct value){value.kind, value.text}
                                                               : (struct value){VALUE_ABSENT};
}

static void offer_row_value(struct builder *builder, const struct value_row *row, const char *text)
{
    struct value value = parse_row_value(text, builder->arena);
    if (strcmp(text, ORDINARY) == 0) {
        LIST_PUSH(builder->turns, (struct value_turn){0});
    } else if (row->kind == VALUES_MALFORMED
                   ? edge_can_hold(builder->from, builder->field, &value, true)
                   : may_hold(builder, builder->field, &value, row->kind == VALUES_SPELLINGS)) {
        add_turn(builder, (struct value_turn){true, value});
    }
}

static void offer_spelling(struct builder *builder, enum value_spelling spelling)
{
    struct buffer text = {0};
    struct value sample = builder->class == CLASS_TIME
                              ? event_time_value(builder->hinted, builder->run->fault.plan->start_ms, &text)
                              : (struct value){VALUE_NUMBER, span_of("12")};
    struct value spelled = value_spell(builder->hinted, &sample, spelling, builder->arena);
    bool has_schema = builder->from->input->wire.value.format != NULL;
    /* A schema's own types for numbers and times have one spelling, whatever their text looks like. */
    if (spelled.kind != VALUE_ABSENT && edge_can_hold(builder->from, builder->field, &spelled, true) &&
        (!has_schema || edge_can_hold(builder->from, builder->field,
                                      &(struct value){VALUE_STRING, span_of("text")}, true))) {
        add_turn(builder, (struct value_turn){.spelling = spelling});
    }
    buffer_free(&text);
}

/* Restarts are slow, so such a row goes only to the first field that can hold it. */
static bool may_restart(const struct builder *builder, const struct value_row *row)
{
    bool is_taken = false;
    for (size_t i = 0; i < builder->cases->count; i++) {
        is_taken |= span_starts(span_of(builder->cases->items[i].label), row->label);
    }
    return !is_taken && pipeline_can_restart(builder->run->fault.plan->setup->pipeline);
}

static bool suits(const struct builder *builder, const struct value_row *row)
{
    /* A pipeline need not check a field that only places its events. */
    bool is_unread = row->kind == VALUES_MALFORMED && builder->use == USE_KEY;
    return edge_wants(builder->run, row->kind) && (row->classes & builder->class) != 0 &&
           (row->needs == 0 || (row->needs & builder->use) != 0) && (row->unless & builder->use) == 0 &&
           !is_unread && (row->kind != VALUES_RESTART || may_restart(builder, row));
}

static void add_row(struct builder *builder, const struct value_row *row)
{
    for (size_t i = 0; i < ROW_VALUES_MAX && row->values[i] != NULL; i++) {
        offer_row_value(builder, row, row->values[i]);
    }
    for (size_t i = 0; i < COUNT_OF(row->spellings) && row->spellings[i] != SPELLED_USUALLY; i++) {
        offer_spelling(builder, row->spellings[i]);
    }
    /* A pair says something only as a pair. */
    if (row->values[1] != NULL && row->values[2] == NULL && builder->turns.count < 2 &&
        row->kind != VALUES_MALFORMED) {
        builder->awkward_count = 0;
    }
    struct value_case *item = finish(builder, row->label, row->hint);
    if (item != NULL) {
        item->is_alike = row->needs == USE_UNIQUE;
        item->is_malformed = row->kind == VALUES_MALFORMED;
        item->is_at_window_end = row->is_at_window_end;
        item->restarts = row->kind == VALUES_RESTART;
    }
}

/* The bound, and what is just below and just above it. */
static void offer_around(struct builder *builder, struct decimal bound)
{
    const struct field *field = builder->hinted;
    struct buffer text = {0};
    int64_t places = field->places >= 0 ? field->places : GREATER(bound.scale, 2);
    struct decimal step = field->type == FIELD_TIMESTAMP ? decimal_of(timestamp_resolution_ms(&field->format))
                          : field->type == FIELD_DECIMAL ? (struct decimal){1, (int)places}
                                                         : decimal_of(1);
    for (int sign = -1; sign <= 1 && !decimal_is_null(bound); sign++) {
        struct decimal near;
        if (!decimal_add(bound, (struct decimal){step.units * sign, step.scale}, &near)) {
            continue;
        }
        struct value value = field->type == FIELD_TIMESTAMP
                                 ? event_time_value(field, (int64_t)near.units, &text)
                                 : edge_number(builder->arena, near);
        offer(builder, (struct value){value.kind, arena_span(builder->arena, value.text)});
    }
    buffer_free(&text);
}

/* What a comparison that ignores case or spaces, or takes a part for the whole, would take for the text. */
static void offer_near_misses(struct builder *builder, struct span text)
{
    if (text.length == 0 || !isascii(text.data[text.length - 1])) {
        return;
    }
    struct arena *arena = builder->arena;
    char *flipped = arena_copy(arena, arena_text(arena, text), text.length + 1, 1);
    for (char *at = flipped; *at != '\0'; at++) {
        *at = (char)(islower((unsigned char)*at) ? toupper((unsigned char)*at) : tolower((unsigned char)*at));
    }
    offer_text(builder, arena_text(arena, text));
    offer_text(builder, flipped);
    offer_text(builder, arena_printf(arena, " %.*s ", SPAN_ARGS(text)));
    offer_text(builder, arena_printf(arena, "%.*s_x", SPAN_ARGS(text)));
    offer_text(builder, arena_printf(arena, "0%.*s", SPAN_ARGS(text)));
    offer_text(builder, arena_printf(arena, "%.*s", (int)text.length - 1, text.data));
}

static void offer_near_literals(struct builder *builder, const struct literal *literals, size_t count)
{
    for (size_t i = 0; i < LESSER(count, LITERALS_MAX); i++) {
        if ((builder->class & CLASS_TEXT) != 0) {
            offer_near_misses(builder, literals[i].text);
        } else if (literals[i].text.data != NULL) {
            offer_around(builder, literals[i].number);
        }
    }
}

static void add_filter_case(struct builder *builder)
{
    bool is_text = (builder->class & CLASS_TEXT) != 0;
    if ((builder->use & USE_FILTER) == 0 || (builder->use & (USE_UNIQUE | USE_TIME | USE_VERSION)) != 0 ||
        !edge_wants(builder->run, is_text ? VALUES_TEXT : VALUES_NUMBERS)) {
        return;
    }
    struct condition_list conditions =
        field_use_conditions(builder->run->fault.plan->contract, builder->from->input, builder->field);
    for (size_t i = 0; i < conditions.count; i++) {
        const struct condition *condition = conditions.items[i];
        offer_near_literals(builder, condition->any_of.items, condition->any_of.count);
        offer_near_literals(builder, condition->none_of.items, condition->none_of.count);
        offer_near_literals(builder, &condition->least, 1);
        offer_near_literals(builder, &condition->most, 1);
    }
    free(conditions.items);
    if (is_text) {
        offer_text(builder, "");
    }
    /* Where the hints list the values, those that are left are all ordinary. */
    builder->awkward_count = builder->hinted->values.count > 0 ? 0 : builder->awkward_count;
    (void)finish(builder, "values near those that a filter names in", is_text ? HINT_PLAIN : NULL);
}

static void add_lookup_cases(struct builder *builder)
{
    const struct input *input = builder->from->input;
    bool is_text = (builder->class & CLASS_TEXT) != 0;
    if ((builder->use & USE_LOOKUP) == 0 || (builder->use & USE_UNIQUE) != 0 ||
        !edge_wants(builder->run, VALUES_TEXT)) {
        return;
    }
    LIST_PUSH(builder->turns, (struct value_turn){0});
    offer(builder,
          (struct value){is_text ? VALUE_STRING : VALUE_NUMBER, span_of(is_text ? "unlisted" : "987654")});
    (void)finish(builder, "values that the lookup table lacks in", "`values`");
    for (size_t i = 0; is_text && i < input->lookup_count; i++) {
        struct lookup_table *table = NULL;
        struct error ignored; /* The generator has loaded it before. */
        if (input->lookups[i].on == builder->field &&
            lookup_table_load(&table, input, &input->lookups[i], &ignored) && lookup_table_count(table) > 0) {
            offer_near_misses(builder, lookup_table_key(table, 0));
        }
        lookup_table_free(table);
    }
    (void)finish(builder, "values near a key of the lookup table in", HINT_PLAIN);
}

static void add_hinted_bounds(struct builder *builder)
{
    const struct field *field = builder->hinted;
    if ((builder->class & CLASS_NUMBER) == 0 || (builder->use & (USE_UNIQUE | USE_VERSION)) != 0 ||
        !edge_wants(builder->run, VALUES_NUMBERS)) {
        return;
    }
    offer_around(builder, field->least);
    offer_around(builder, field->most);
    if (field->places > 2) {
        offer(builder, (struct value){VALUE_NUMBER, {"1.234567891234567891", (size_t)field->places + 2}});
    }
    (void)finish(builder, "the extremes that the hints allow in", NULL);
}

static void add_many_values(struct builder *builder)
{
    bool is_text = (builder->class & CLASS_TEXT) != 0;
    int count = (builder->use & USE_GROUP) != 0      ? MANY_GROUPS
                : (builder->use & USE_DISTINCT) != 0 ? MANY_DISTINCT
                                                     : 0;
    if ((builder->use & (USE_UNIQUE | USE_VERSION | USE_FILTER | USE_LOOKUP)) != 0 ||
        builder->hinted->distinct > 0 || builder->hinted->values.count > 0 ||
        (!is_text && builder->class != CLASS_INTEGER) || !edge_wants(builder->run, VALUES_TEXT)) {
        return;
    }
    for (int i = 1; i <= count; i++) {
        offer(builder,
              (struct value){is_text ? VALUE_STRING : VALUE_NUMBER,
                             span_of(arena_printf(builder->arena, "%s%d", is_text ? "many-" : "", i))});
    }
    struct value_case *item = finish(builder, "a great many different values of", "`distinct`");
    if (item != NULL) {
        item->is_alike = true;
    }
}

/* Those that are accepted are not sent, since they are not malformed. */
static void add_other_versions(struct builder *builder)
{
    const struct literal_list *accepted = &builder->from->input->accepted_schemas;
    if ((builder->use & USE_VERSION) == 0 || builder->class == CLASS_STRING ||
        !edge_wants(builder->run, VALUES_MALFORMED)) {
        return;
    }
    for (size_t i = 0; i < LESSER(accepted->count, LITERALS_MAX); i++) {
        offer_around(builder, accepted->items[i].quoted ? DECIMAL_NULL : accepted->items[i].number);
    }
    struct value_case *item = finish(builder, "versions next to the accepted ones in", NULL);
    if (item != NULL) {
        item->is_malformed = true;
    }
}

/* An object may be missing or null if every field in it may be. */
static void add_parent_case(struct builder *builder)
{
    const struct input *input = builder->from->input;
    const char *path = builder->hinted->path;
    const char *dot = strrchr(path, '.');
    if (dot == NULL || path[0] == '@' || input->wire.value.format != NULL ||
        !edge_wants(builder->run, VALUES_NULLS)) {
        return;
    }
    for (int i = 0; i < (int)input->field_count; i++) {
        unsigned use = edge_use(builder->run, builder->from, i);
        if (strncmp(input->fields[i].path, path, (size_t)(dot - path) + 1) == 0 &&
            ((i < builder->field && use != 0) || !input->fields[i].is_nullable ||
             (use & (USE_UNIQUE | USE_TIME | USE_VERSION | USE_KEY)) != 0)) {
            return;
        }
    }
    add_turn(builder, (struct value_turn){.respelling.path = span_between(path, dot)});
    add_turn(builder,
             (struct value_turn){.respelling = {.path = span_between(path, dot), .replacement = "null"}});
    (void)finish(builder, "events that lack the object around", "`nullable: false`");
}

/* A reader that replaces bad bytes counts these under a group that no event has. */
static void add_latin1_case(struct builder *builder)
{
    const char *path = builder->hinted->path;
    if ((builder->use & USE_GROUP) == 0 || (builder->class & CLASS_TEXT) == 0 ||
        builder->hinted->values.count > 0 || builder->from->input->wire.value.format != NULL ||
        builder->from->input->changes != CHANGES_NONE || path[0] == '@' ||
        !edge_wants(builder->run, VALUES_MALFORMED)) {
        return;
    }
    add_turn(builder,
             (struct value_turn){.respelling = {.path = span_of(path), .replacement = "\"M\xfcnchen\""}});
    struct value_case *item = finish(builder, "text that is not UTF-8 in", HINT_PLAIN);
    if (item != NULL) {
        item->is_malformed = true;
    }
}

static void aim(struct builder *builder, int field)
{
    builder->field = field;
    builder->hinted = edge_field(builder->from, field);
    builder->use = edge_use(builder->run, builder->from, field);
    builder->class = class_of(builder, field);
}

static void offer_pair(struct builder *builder, int second, const char *left, const char *right)
{
    struct value_turn turn = {
        true,
        {(builder->class & CLASS_TEXT) != 0 ? VALUE_STRING : VALUE_NUMBER, span_of(left)},
        {(class_of(builder, second) & CLASS_TEXT) != 0 ? VALUE_STRING : VALUE_NUMBER, span_of(right)}};
    if (may_hold(builder, builder->field, &turn.value, false) &&
        may_hold(builder, second, &turn.second, false)) {
        add_turn(builder, turn);
    }
}

/* Neighbours in a group or a dedup key, with values that read the same once they are joined. */
static void add_pair_cases(struct builder *builder, const struct field_list *fields, bool is_unique)
{
    static const char *const separators[] = {":", "::", "|", ",", ";", "/", "_",
                                             "-", ".",  "#", "@", "~", " ", "\t"};
    static const char *const digits[][2] = {{"1", "23"}, {"12", "3"}, {"23", "1"}, {"1", "3"}};
    for (size_t i = 1; i < fields->count && edge_wants(builder->run, VALUES_TEXT); i++) {
        int second = fields->items[i];
        aim(builder, fields->items[i - 1]);
        unsigned classes = builder->class | class_of(builder, second);
        unsigned second_use = edge_use(builder->run, builder->from, second);
        if (builder->use == 0 || second_use == 0 ||
            (classes & ~(unsigned)(CLASS_TEXT | CLASS_INTEGER)) != 0 ||
            ((builder->use | second_use) & (is_unique ? USE_VERSION : USE_VERSION | USE_UNIQUE)) != 0 ||
            edge_field(builder->from, second)->is_plain) {
            continue;
        }
        for (size_t j = 0; j < COUNT_OF(digits); j++) {
            offer_pair(builder, second, digits[j][0], digits[j][1]);
        }
        for (size_t j = 0; (classes & CLASS_INTEGER) == 0 && j < COUNT_OF(separators); j++) {
            offer_pair(builder, second, arena_printf(builder->arena, "a%sb", separators[j]), "c");
            offer_pair(builder, second, "a", arena_printf(builder->arena, "b%sc", separators[j]));
        }
        const char *label = arena_printf(builder->arena, "values that collide when %s is joined to",
                                         edge_field(builder->from, second)->path);
        struct value_case *item = finish(builder, label, HINT_PLAIN);
        if (item != NULL) {
            item->second = second;
            item->is_alike = is_unique;
        }
    }
}

static void add_record_cases(struct builder *builder)
{
    static const char *const labels[] = {[SPELLING_REVERSED] =
                                             "members in another order, with spaces between them",
                                         [SPELLING_ESCAPED] = "JSON escapes in names and values",
                                         [SPELLING_NESTED] = "nested members that have the names of fields",
                                         [SPELLING_LARGE] = "events of 70 kB"};
    static const char *const records[] = {"null", "[]", "42", "\"text\"", "{}", " ", "+}", "+ and more"};
    builder->field = FIELD_NONE;
    if (builder->from->input->wire.value.format != NULL) {
        return;
    }
    for (enum json_spelling each = SPELLING_REVERSED;
         each <= SPELLING_LARGE && edge_wants(builder->run, VALUES_SPELLINGS); each++) {
        add_turn(builder, (struct value_turn){.respelling.spelling = each});
        LIST_PUSH(builder->turns, (struct value_turn){0});
        finish(builder, labels[each], NULL)->is_alike = each == SPELLING_LARGE;
    }
    if (edge_wants(builder->run, VALUES_MALFORMED)) {
        for (size_t i = 0; i < COUNT_OF(records); i++) {
            add_turn(builder, (struct value_turn){.bytes = records[i]});
        }
        finish(builder, "records that are no JSON object, or more than one", NULL)->is_malformed = true;
    }
}

void value_cases_add(struct value_cases *cases, struct edge_run *run, struct input_plan *from)
{
    const struct contract *contract = run->fault.plan->contract;
    struct builder builder = {cases, run, from, &run->fault.plan->arena};
    for (int field = 0; field < (int)from->input->field_count; field++) {
        aim(&builder, field);
        if (builder.use == 0) {
            continue;
        }
        for (const struct value_row *row = value_rows; row->label != NULL; row++) {
            if (suits(&builder, row)) {
                add_row(&builder, row);
            }
        }
        add_hinted_bounds(&builder);
        add_filter_case(&builder);
        add_lookup_cases(&builder);
        add_many_values(&builder);
        add_other_versions(&builder);
        add_parent_case(&builder);
        add_latin1_case(&builder);
    }
    for (size_t i = 0; i < contract->metric_count; i++) {
        if (contract->metrics[i].input->index == from->input->index) {
            add_pair_cases(&builder, &contract->metrics[i].group_by, false);
        }
    }
    add_pair_cases(&builder, &from->input->dedup.by, true);
    add_record_cases(&builder);
    free(builder.turns.items);
}
