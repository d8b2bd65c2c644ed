#include "compare/group_spelling.h"

#include <ctype.h>

#include "dumps/spelling.h"

static struct span key_of(struct group_spelling *spelling, size_t part, struct span value)
{
    spelling->key.length = 0;
    pack_unsigned(&spelling->key, part);
    buffer_add(&spelling->key, value);
    return buffer_span(&spelling->key);
}

static void list_values(struct group_spelling *spelling)
{
    const struct comparison *comparison = spelling->comparison;
    const struct interner *groups = &comparison->analysis->ledger->groups[comparison->metric_index];
    for (uint32_t group = 0; group < spelling->known_groups; group++) {
        struct unpacker in = unpacker_of(interner_key(groups, group));
        for (size_t part = 0; part < comparison->metric->group_by.count; part++) {
            (void)interner_add(&spelling->values, key_of(spelling, part, unpack_span(&in)));
        }
    }
}

static bool is_known(struct group_spelling *spelling, size_t part, struct span value)
{
    if (interner_count(&spelling->values) == 0) {
        list_values(spelling);
    }
    return interner_find(&spelling->values, key_of(spelling, part, value)) != INTERNER_ABSENT;
}

/* The type under which the value is one that the events have, or NULL. `007` is no number. */
static const char *find_type(struct group_spelling *spelling, size_t part, struct span value,
                             struct buffer *usual)
{
    const char *boolean = spelling_boolean(value);
    struct decimal number;
    usual->length = 0;
    if (boolean != NULL && is_known(spelling, part, span_of(boolean))) {
        buffer_add_text(usual, boolean);
        return "boolean";
    }
    if ((value.length > 1 && value.data[0] == '0' && isdigit((unsigned char)value.data[1])) ||
        decimal_parse(value, &number) != DECIMAL_OK) {
        return NULL;
    }
    decimal_write(usual, decimal_trim(number));
    return is_known(spelling, part, buffer_span(usual)) ? "decimal" : NULL;
}

const char *group_spelling_check(struct group_spelling *spelling, struct span group)
{
    const struct comparison *comparison = spelling->comparison;
    struct unpacker in = unpacker_of(group);
    struct buffer usual = {0};
    const char *mistake = NULL;
    for (size_t part = 0; mistake == NULL && part < comparison->metric->group_by.count; part++) {
        const struct field *field =
            &comparison->metric->input->fields[comparison->metric->group_by.items[part]];
        struct span value = unpack_span(&in);
        const char *type = field->type == FIELD_ANY && value.length > 0 && !is_known(spelling, part, value)
                               ? find_type(spelling, part, value, &usual)
                               : NULL;
        if (type != NULL) {
            mistake = arena_printf(&comparison->analysis->arena,
                                   "%s is '%.*s', where the events have %s. Under %s.fields in the "
                                   "contract, add `%s: %s` if these are one group, or `%s: string` if not",
                                   field->path, SPAN_SHORT(value), buffer_text(&usual),
                                   comparison->metric->input->yaml_path, field->path, type, field->path);
        }
    }
    buffer_free(&usual);
    return mistake;
}

void group_spelling_free(struct group_spelling *spelling)
{
    interner_free(&spelling->values);
    buffer_free(&spelling->key);
}
