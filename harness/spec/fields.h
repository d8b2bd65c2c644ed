/* The readers for fields and filters that the parts of a contract share. The reader's context is the
 * contract being read. */
#ifndef SPEC_FIELDS_H
#define SPEC_FIELDS_H

#include "spec/input.h"

/* FIELD_NONE if the contract does not mention it. */
int fields_find(const struct input *input, struct span path);

/* The index of the field at this path, added if it is new; -1 with the error set past the limit. */
int fields_intern(struct input *input, const char *path, struct error *error);

/* Refuses a path that no record can have. */
MUST_USE bool fields_check_path(const char *path, struct error *error);

key_reader read_field;        /* int */
key_reader read_field_list;   /* struct field_list */
key_reader read_declarations; /* the contract's fields; ignores its target */
key_reader read_literals;     /* struct literal_list */
key_reader read_filter;       /* struct filter */

extern const struct key field_keys[];
extern const struct key condition_keys[];

#endif
