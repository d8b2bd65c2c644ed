#include "sql/conditions.h"

static const char *compare(struct sql_script *script, int field, const char *relation,
                           const struct literal *literal)
{
    enum field_type type = script->input->fields[field].type;
    const char *as_text = SQL(script, "%s %s %s", script_column(script, field, "text"), relation,
                              script_text(script, literal->text));
    if (decimal_is_null(literal->number) || type == FIELD_STRING || type == FIELD_BOOLEAN ||
        (type == FIELD_ANY && literal->quoted)) {
        return as_text;
    }
    const char *as_number = SQL(script, "%s %s %s", script_column(script, field, "number"), relation,
                                script_number(script, literal->number));
    return type == FIELD_ANY ? SQL(script, "coalesce(%s, %s)", as_number, as_text) : as_number;
}

const char *conditions_listed(struct sql_script *script, int field, const struct literal_list *literals)
{
    struct buffer terms = {0};
    for (size_t i = 0; i < literals->count; i++) {
        buffer_separate(&terms, " OR ");
        buffer_add_text(&terms, literals->items[i].text.data == NULL
                                    ? SQL(script, "%s IS NULL", script_column(script, field, "text"))
                                    : compare(script, field, "=", &literals->items[i]));
    }
    const char *any = SQL(script, "(%s)", terms.length > 0 ? buffer_text(&terms) : "false");
    buffer_free(&terms);
    return any;
}

const char *conditions_of(struct sql_script *script, const struct filter *filter)
{
    const char *all = NULL;
    for (const struct condition *at = filter->items; at != NULL && at < filter->items + filter->count; at++) {
        const char *text = script_column(script, at->field, "text");
        if (at->tests_existence) {
            all = script_and(script, all, SQL(script, "%s IS %sNULL", text, at->exists ? "NOT " : ""));
        }
        if (at->any_of.count > 0) {
            all = script_and(script, all, conditions_listed(script, at->field, &at->any_of));
        }
        if (at->none_of.count > 0) {
            all = script_and(script, all,
                             SQL(script, "NOT %s", conditions_listed(script, at->field, &at->none_of)));
        }
        if (at->least.text.data != NULL) {
            all = script_and(script, all, compare(script, at->field, ">=", &at->least));
        }
        if (at->most.text.data != NULL) {
            all = script_and(script, all, compare(script, at->field, "<=", &at->most));
        }
    }
    return all != NULL ? all : "true";
}
