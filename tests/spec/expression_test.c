#include "spec/expression.h"
#include "support/rows.h"

static const char *const names[] = {"a", "b.c", "unit price", "none", "huge"};

static int resolve(void *context, const char *name, struct error *error)
{
    (void)context;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(names[i], name) == 0) {
            return (int)i;
        }
    }
    error_write(error, ERROR_INPUT, "no %s", name);
    return -1;
}

#define EIGHT(text) text text text text text text text text

/* With a = 2, b.c = 0.5 and `unit price` = 1.25. */
static const struct row {
    const char *name, *text, *value, *problem;
} expressions[] = {
    {"a product binds tighter", "1 + a * 3", "7"},
    {"parentheses", "(1 + a) * 3", "9"},
    {"subtraction goes left to right", "10 - a - 3", "5"},
    {"negation", "a * -b.c", "-1.0"},
    {"backticks", "`unit price`*a", "2.50"},
    {"a null makes null", "a + none * 0", "null"},
    {"an overflow", "huge * huge", "overflow"},
    {"division", "a / 2", NULL, "cannot read the expression at '/ 2'"},
    {"an open parenthesis", "(a + 1", NULL, "cannot read the expression"},
    {"a missing operand", "a +", NULL, "cannot read the expression"},
    {"an unknown name", "a + z", NULL, "no z"},
    {"too many terms", EIGHT(EIGHT("a+")) "a", NULL, "limit of 64 terms"},
    {"too deep", EIGHT(EIGHT("((")) "a", NULL, "limit of 64 terms"},
};

static void check_expression(void **state)
{
    const struct row *row = *state;
    const struct decimal values[] = {{2, 0}, {5, 1}, {125, 2}, DECIMAL_NULL, {(int128)1 << 100, 0}};
    struct arena arena = {0};
    struct expression expression;
    struct error error;
    bool ok = expression_parse(&expression, &arena, span_of(row->text), resolve, NULL, &error);
    if (row->problem != NULL) {
        assert_false(ok);
        assert_contains(error.message, row->problem);
    } else {
        assert_ok(ok, &error);
        struct buffer text = {0};
        struct decimal value;
        if (expression_evaluate(&expression, values, &value)) {
            decimal_write(&text, value);
        } else {
            buffer_add_text(&text, "overflow");
        }
        assert_string_equal(buffer_text(&text), row->value);
        buffer_free(&text);
    }
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(expressions, check_expression);
}
