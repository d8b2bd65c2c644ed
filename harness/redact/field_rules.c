#include "redact/field_rules.h"

#include <ctype.h>
#include <strings.h>

#include "dumps/spelling.h"
#include "results/result_row.h"
#include "wire/changelog.h"

static bool lists(const struct field_list *list, int field)
{
    bool found = false;
    for (size_t i = 0; i < list->count; i++) {
        found |= list->items[i] == field;
    }
    return found;
}

static bool mentions(const struct expression *expression, int field)
{
    bool found = false;
    for (size_t i = 0; i < expression->count; i++) {
        found |= expression->terms[i].operation == 'n' && expression->terms[i].name == field;
    }
    return found;
}

/* How a contract uses a field. */
struct field_uses {
    bool identifies, computes, tests, bounds, query_computes;
};

static void note_filter(struct field_uses *uses, const struct filter *filter, int field)
{
    for (const struct condition *condition = filter->items; condition < filter->items + filter->count;
         condition++) {
        uses->tests |= condition->field == field;
        uses->bounds |= condition->field == field &&
                        (condition->least.text.data != NULL || condition->most.text.data != NULL);
    }
}

static struct span last_name(const char *path)
{
    const char *dot = strrchr(path, '.');
    const char *name = dot != NULL ? dot + 1 : path;
    return (struct span){name, strcspn(name, "[")};
}

bool rules_have_same_name(const char *a, const char *b)
{
    struct span x = last_name(a);
    struct span y = last_name(b);
    return x.length == y.length && strncasecmp(x.data, y.data, x.length) == 0;
}

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool has_word(const char *text, struct span word)
{
    for (const char *at = text; *at != '\0'; at++) {
        if ((at == text || !is_in_word(at[-1])) && strncasecmp(at, word.data, word.length) == 0 &&
            !is_in_word(at[word.length])) {
            return true;
        }
    }
    return false;
}

/* What a query does with a field is not known. A decimal or a time that it may read is taken for an amount or
 * a time. An integer is not, since it may as well be an ID. */
static void note_query(struct field_uses *uses, const struct query *query, const struct field *field)
{
    bool is_key = false;
    for (size_t i = 0; i < query->key.count; i++) {
        is_key |= rules_have_same_name(query->key.items[i], field->path);
    }
    uses->identifies |= is_key;
    uses->query_computes |= (field->type == FIELD_TIMESTAMP || field->type == FIELD_DECIMAL) &&
                            (query->sql == NULL || has_word(query->sql, last_name(field->path)));
}

static struct field_uses find_own_uses(const struct contract *contract, const struct input *input, int field)
{
    struct field_uses uses = {.identifies =
                                  field == input->id || field == input->key || lists(&input->dedup.by, field),
                              .computes = field == input->time || field == input->dedup.rank,
                              .tests = field == input->schema};
    note_filter(&uses, &input->where, field);
    for (size_t i = 0; i < input->lookup_count; i++) {
        uses.identifies |= input->lookups[i].on == field;
    }
    for (size_t m = 0; m < contract->metric_count; m++) {
        const struct metric *metric = &contract->metrics[m];
        if (metric->query != NULL) {
            note_query(&uses, metric->query, &input->fields[field]);
        }
        if (metric->input != input) {
            continue;
        }
        uses.identifies |= lists(&metric->group_by, field);
        note_filter(&uses, &metric->where, field);
        for (size_t i = 0; i < metric->measure_count; i++) {
            const struct measure *measure = &metric->measures[i];
            bool counts = measure->kind == MEASURE_COUNT || measure->kind == MEASURE_COUNT_DISTINCT;
            uses.identifies |= measure->kind == MEASURE_COUNT_DISTINCT && measure->field == field;
            uses.tests |= counts && measure->field == field;
            uses.computes |= !counts && mentions(&measure->expression, field);
            note_filter(&uses, &measure->where, field);
        }
    }
    return uses;
}

static bool refers_to(const struct field *field, const struct input *input, int other)
{
    return field->refers.node != NULL && field->refers.input == input->index && field->refers.field == other;
}

/* A pipeline may join on a field that refers to another, or has the name of one that identifies something.
 * Both then get pseudonyms, and equal values get equal ones. */
static struct field_uses find_uses(const struct contract *contract, const struct input *input, int field)
{
    const struct field *own = &input->fields[field];
    struct field_uses uses = find_own_uses(contract, input, field);
    uses.identifies |= own->refers.node != NULL;
    for (const struct input *other = contract->inputs; other < contract->inputs + contract->input_count;
         other++) {
        for (int i = 0; i < (int)other->field_count; i++) {
            uses.identifies |= refers_to(&other->fields[i], input, field) ||
                               (other != input && rules_have_same_name(other->fields[i].path, own->path) &&
                                find_own_uses(contract, other, i).identifies);
        }
    }
    return uses;
}

bool rules_identifies(const struct contract *contract, const struct input *input, int field)
{
    return find_uses(contract, input, field).identifies;
}

static struct rule rule_at(const char *path, enum place otherwise)
{
    static const struct {
        const char *prefix;
        enum place place;
    } places[] = {{"@key", PLACE_KEY}, {"@value", PLACE_VALUE}, {"@header", PLACE_HEADER}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (span_starts(span_of(path), places[i].prefix)) {
            const char *rest = path + strlen(places[i].prefix);
            return (struct rule){places[i].place, rest + (rest[0] == '.')};
        }
    }
    return (struct rule){otherwise, path};
}

struct rule rules_of_field(const struct contract *contract, const struct input *input, int field,
                           enum redaction redaction)
{
    const struct field *declared = &input->fields[field];
    struct field_uses uses = find_uses(contract, input, field);
    bool is_time = declared->type == FIELD_TIMESTAMP;
    bool is_unused = !uses.identifies && !uses.computes && !uses.tests && !uses.query_computes;
    struct rule rule = rule_at(declared->path, PLACE_VALUE);
    rule.type = declared->type;
    rule.format = &declared->format;
    if (is_unused) {
        rule.treatment = redaction > REDACT_UNUSED && (is_time || field_is_numeric(declared)) ? TREAT_FIGURE
                         : is_time ? TREAT_UNUSED_TIME
                                   : TREAT_PSEUDONYM;
    } else {
        rule.treatment =
            uses.computes || is_time || ((uses.bounds || uses.query_computes) && !uses.identifies)
                ? TREAT_FIGURE
                : TREAT_PSEUDONYM;
    }
    return rule;
}

/* The items of a list have its path. */
static void add_rule(struct rules *rules, struct rule rule)
{
    struct buffer path = {0};
    for (const char *at = rule.path; *at != '\0'; at++) {
        bool is_mark = at[0] == '[' && at[1] == ']';
        rule.is_in_list |= is_mark;
        at += is_mark;
        buffer_add(&path, (struct span){at, !is_mark});
    }
    rule.path = rule.is_in_list ? arena_text(&rules->arena, buffer_span(&path)) : rule.path;
    buffer_free(&path);
    LIST_PUSH(rules->list, rule);
}

/* What says which change a record is, and the row's key where a tombstone gives it. */
static void add_change_rules(struct rules *rules, const struct contract *contract, const struct input *input,
                             enum redaction redaction)
{
    static const struct {
        const char *path;
        enum treatment treatment;
    } members[] = {{"op", TREAT_WORD},           {"type", TREAT_WORD},           {"isDdl", TREAT_WORD},
                   {"ddl", TREAT_PSEUDONYM},     {"table", TREAT_KEEP},          {"source.table", TREAT_KEEP},
                   {"source.file", TREAT_KEEP},  {"source.ts_ms", TREAT_FIGURE}, {"source.lsn", TREAT_FIGURE},
                   {"source.pos", TREAT_FIGURE}, {"source.row", TREAT_FIGURE},   {"ts_ms", TREAT_FIGURE},
                   {"ts", TREAT_FIGURE},         {"es", TREAT_FIGURE},           {"xid", TREAT_FIGURE},
                   {"xoffset", TREAT_FIGURE}};
    rules->for_changes = input->changes != CHANGES_UPSERT;
    for (size_t i = 0; rules->for_changes && i < COUNT_OF(members); i++) {
        LIST_PUSH(rules->list, (struct rule){PLACE_VALUE, members[i].path, members[i].treatment, FIELD_ANY,
                                             .is_of_envelope = true});
    }
    LIST_PUSH(rules->list, (struct rule){PLACE_VALUE, "__op", TREAT_WORD, FIELD_ANY});
    LIST_PUSH(rules->list, (struct rule){PLACE_VALUE, "__deleted", TREAT_WORD, FIELD_ANY});
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        struct rule rule = rules_of_field(contract, input, input->dedup.by.items[i], redaction);
        rule.place = PLACE_KEY;
        LIST_PUSH(rules->list, rule);
        rule.path = "";
        LIST_PUSH(rules->list, rule);
    }
}

void rules_for_events(struct rules *rules, const struct contract *contract, const struct input *input,
                      enum redaction redaction)
{
    if (input->changes != CHANGES_NONE) {
        add_change_rules(rules, contract, input, redaction);
    }
    for (int i = 0; i < (int)input->field_count; i++) {
        if (input->fields[i].lookup < 0) {
            add_rule(rules, rules_of_field(contract, input, i, redaction));
        }
    }
}

void rules_add_column(struct rules *rules, const char *path, struct rule like)
{
    if (path != NULL) {
        struct rule rule = rule_at(path, PLACE_KEY_OR_VALUE);
        like.place = rule.place;
        like.path = rule.path;
        add_rule(rules, like);
    }
}

void rules_add_words(struct rules *rules, const struct layout *layout)
{
    const struct rule word = {.treatment = TREAT_WORD, .type = FIELD_ANY};
    const char *const columns[] = {layout->status_path, "metric", "__deleted", "__op"};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        rules_add_column(rules, columns[i], word);
    }
}

void rules_begin_rows(struct rules *rules, const struct layout *layout)
{
    static const char *const members[] = {"op", "type", "isDdl"};
    rules->for_rows = true;
    for (size_t i = 0; layout->mode == MODE_CHANGELOG && i < COUNT_OF(members); i++) {
        rules_add_column(rules, members[i],
                         (struct rule){.treatment = TREAT_WORD, .type = FIELD_ANY, .is_of_envelope = true});
    }
}

/* The places are those where results/result_row looks. Groups come before figures, so that a shared name gets
 * a pseudonym. */
void rules_for_rows(struct rules *rules, const struct contract *contract, const struct metric *metric,
                    const struct layout *layout, const struct engine *engine, enum redaction redaction)
{
    rules_begin_rows(rules, layout);
    for (size_t i = 0; i < metric->group_by.count; i++) {
        struct rule group = rules_of_field(contract, metric->input, metric->group_by.items[i], redaction);
        const char *name = metric->input->fields[metric->group_by.items[i]].path;
        const char *last_dot = strrchr(name, '.');
        rules_add_column(rules, layout->group_paths[i] != NULL ? layout->group_paths[i] : name, group);
        if (layout->group_paths[i] == NULL) {
            rules_add_column(rules, last_dot != NULL ? last_dot + 1 : NULL, group);
            rules_add_column(rules, metric->group_by.count == 1 ? "@key" : NULL, group);
            group.place = PLACE_KEY_OR_VALUE;
            group.path = name;
            LIST_PUSH(rules->list, group);
        }
    }
    struct rule figure = {.treatment = TREAT_FIGURE, .type = FIELD_TIMESTAMP, .format = &layout->time_format};
    const char *const times[] = {layout->time_path, "window_start", "window_end", engine->window_start,
                                 layout->version_path};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        rules_add_column(rules, times[i], figure);
    }
    figure.type = FIELD_DECIMAL;
    for (size_t i = 0; i < metric->measure_count; i++) {
        rules_add_column(
            rules, layout->measure_paths[i] != NULL ? layout->measure_paths[i] : metric->measures[i].name,
            figure);
    }
    if (metric->measure_count == 1 && layout->measure_paths[0] == NULL) {
        rules_add_column(rules, engine->lone_measure, figure);
        rules_add_column(rules, "@value", figure);
    }
    rules_add_words(rules, layout);
}

void rules_keep_shared(struct rules *rules, const struct rules *others)
{
    size_t kept = 0;
    for (size_t i = 0; i < rules->list.count; i++) {
        struct rule rule = rules->list.items[i];
        const struct rule *other = rules_find(others, rule.place, span_of(rule.path));
        rules->list.items[kept] = rule;
        kept += other != NULL && other->treatment == rule.treatment;
    }
    rules->list.count = kept;
}

void rules_free(struct rules *rules)
{
    free(rules->list.items);
    arena_free(&rules->arena);
    *rules = (struct rules){0};
}

/* False if the path does not begin with a member of an envelope. */
static bool skip_envelope(const struct rules *rules, struct span *path)
{
    static const char *const members[] = {"payload", "before", "after", "data", "old", "group", "values"};
    struct span rest = *path;
    struct span first = span_split(&rest, '.');
    for (size_t i = 0; i < (rules->for_rows      ? COUNT_OF(members)
                            : rules->for_changes ? COUNT_OF(members) - 2
                                                 : 1);
         i++) {
        if (span_is_folded(first, members[i])) {
            *path = rest.data != NULL ? rest : span_of("");
            return true;
        }
    }
    return false;
}

/* A rule whose path is this one, followed by `ending`. */
static const struct rule *find(const struct rules *rules, enum place place, struct span path, char ending)
{
    struct span outermost = span_after(path, span_starts(path, "payload.") ? strlen("payload.") : 0);
    do {
        for (const struct rule *rule = rules->list.items; rule < rules->list.items + rules->list.count;
             rule++) {
            if ((rule->place == place || (rule->place == PLACE_KEY_OR_VALUE && place != PLACE_HEADER)) &&
                (!rule->is_of_envelope || path.length == outermost.length) &&
                strlen(rule->path) >= path.length &&
                (rules->for_rows ? strncasecmp : strncmp)(rule->path, path.data, path.length) == 0 &&
                (rule->path[path.length] == ending || (ending == '.' && path.length == 0))) {
                return rule;
            }
        }
    } while (path.length > 0 && skip_envelope(rules, &path));
    return NULL;
}

const struct rule *rules_find(const struct rules *rules, enum place place, struct span path)
{
    return find(rules, place, path, '\0');
}

bool rules_reach_below(const struct rules *rules, enum place place, struct span path)
{
    return find(rules, place, path, '.') != NULL;
}

bool rules_name_list(const struct rules *rules, enum place place, struct span path)
{
    const struct rule *rule = rules_find(rules, place, path);
    rule = rule != NULL || path.length == 0 ? rule : find(rules, place, path, '.');
    return rule != NULL && rule->is_in_list;
}

static bool is_figure(const struct rule *rule, const struct value *value)
{
    struct decimal number;
    int64_t time_ms = 0;
    return value->kind == VALUE_NUMBER || decimal_parse(value->text, &number) != DECIMAL_INVALID ||
           (rule->format != NULL && timestamp_parse(rule->format, value->text, &time_ms)) ||
           timestamp_guess_format(value->text) != NULL;
}

static bool is_protocol_word(struct span text)
{
    bool found = changelog_is_operation(text) || spelling_boolean(text) != NULL;
    for (int i = STATUS_PROVISIONAL; i <= STATUS_FINAL; i++) {
        found |= span_is_folded(text, row_status_names[i]);
    }
    return found;
}

struct value rules_apply(const struct rule *rule, struct pseudonyms *pseudonyms, const struct value *value)
{
    int64_t time_ms = 0;
    if (rule->treatment == TREAT_DROP ||
        (rule->treatment == TREAT_UNUSED_TIME && timestamp_parse(rule->format, value->text, &time_ms))) {
        return (struct value){0};
    }
    if (value->kind == VALUE_BOOLEAN || rule->treatment == TREAT_KEEP ||
        (rule->treatment == TREAT_WORD && is_protocol_word(value->text)) ||
        (rule->treatment == TREAT_FIGURE && is_figure(rule, value))) {
        return *value;
    }
    bool as_number = rule->type == FIELD_INTEGER || rule->type == FIELD_DECIMAL ||
                     (rule->type == FIELD_ANY && value->kind == VALUE_NUMBER);
    struct span text = pseudonym_of(pseudonyms, value->text, as_number);
    struct decimal number;
    bool stays_number = value->kind == VALUE_NUMBER && decimal_parse(text, &number) == DECIMAL_OK;
    return text.data == value->text.data ? *value
                                         : (struct value){stays_number ? VALUE_NUMBER : VALUE_STRING, text};
}
