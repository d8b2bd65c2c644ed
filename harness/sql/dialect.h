/* What differs between the SQL engines. The rest of the query is spelled alike for all. */
#ifndef SQL_DIALECT_H
#define SQL_DIALECT_H

#include "base/arena.h"

/* In a template, ?1 and ?2 stand for its arguments. */
struct dialect {
    const char *settings;
    char name_quote;
    bool has_backslash_escapes;
    const char *read_file;  /* path: the columns `value` and `arrival` */
    const char *parse;      /* JSON text: a document, or null */
    const char *path_step;  /* a member's name */
    const char *text_at;    /* document, path */
    const char *kind_at;    /* document, path: the engine's name for the JSON type */
    const char *is_string;  /* kind */
    const char *is_number;  /* kind */
    const char *is_nested;  /* kind */
    const char *matches;    /* text, regular expression */
    const char *day_number; /* text of a date: days since 1970, or null */
    const char *quotient;   /* two integers, the first not below zero */
    const char *count_up;   /* first, last: a row for each */
    const char *array_of;   /* the JSON text of an array: its items, as JSON text */
    const char *array_size;
    const char *array_item; /* array, index from 0: null past its end */
    const char *time_text;  /* epoch milliseconds: ISO 8601 */
    const char *fail;       /* message */
    const char *fence; /* all columns, such that no later filter is rewritten to decode the record anew */
    const char *save;  /* view, path: how to keep a view's rows */
};

/* Beside each other; the names end with NULL. */
extern const char *const dialect_names[];
extern const struct dialect dialects[];

const char *dialect_fill(struct arena *arena, const char *template, const char *first, const char *second);
const char *dialect_name(const struct dialect *dialect, struct arena *arena, const char *name);

/* A string constant; NULL for a null span. */
const char *dialect_text(const struct dialect *dialect, struct arena *arena, struct span text);

#endif
