/* Exact arithmetic over named values: + - * and parentheses. A name with other characters than letters,
 * digits, '_', '.' and '@' goes in backticks. */
#ifndef SPEC_EXPRESSION_H
#define SPEC_EXPRESSION_H

#include "base/arena.h"
#include "base/decimal.h"

enum {
    EXPRESSION_TERMS_MAX = 64
};

/* In postfix order. */
struct term {
    char operation; /* '+', '-', '*', 'n' for a name, 'c' for a constant */
    int name;
    struct decimal constant;
};

struct expression {
    const struct term *terms;
    size_t count;
};

/* Gives a name's number, or -1 with the error set. */
typedef int expression_resolver(void *context, const char *name, struct error *error);

MUST_USE bool expression_parse(struct expression *out, struct arena *arena, struct span text,
                               expression_resolver *resolve, void *context, struct error *error);

/* `values` is indexed by the names' numbers. Any null makes the result null. False on overflow. */
MUST_USE bool expression_evaluate(const struct expression *expression, const struct decimal *values,
                                  struct decimal *out);

#endif
