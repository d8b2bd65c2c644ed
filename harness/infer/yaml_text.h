/* Users' text and values as YAML that reads back as the same. */
#ifndef INFER_YAML_TEXT_H
#define INFER_YAML_TEXT_H

#include "base/buffer.h"
#include "wire/json/scan.h"

/* Whether it is a letter, and then only letters, digits, `_` and `.`. */
bool yaml_text_is_word(struct span text);

void yaml_text_quoted(struct buffer *out, struct span text);

/* Quoted only if it needs to be. */
void yaml_text_scalar(struct buffer *out, struct span text);

/* The same, between two pieces of YAML. */
void yaml_text_between(struct buffer *out, const char *before, const char *text, const char *after);

/* A JSON value, on one line. */
void yaml_text_flow(struct buffer *out, const struct value *value, struct arena *scratch);

#endif
