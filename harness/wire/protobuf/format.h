/* The parts of wire_format_protobuf that have a file of their own. wire/format.h says what each does. */
#ifndef WIRE_PROTOBUF_FORMAT_H
#define WIRE_PROTOBUF_FORMAT_H

#include "wire/format.h"

MUST_USE bool proto_compile_file(struct buffer *content, const char *path, struct error *error);
MUST_USE bool proto_parse_schema(struct schema **out, const struct schema_source *source,
                                 struct error *error);
MUST_USE bool proto_evolve(struct schema **out, const struct schema *old, const struct evolution *evolution,
                           struct error *error);
MUST_USE bool proto_hint_field(struct field *field, const struct schema *schema, struct span text,
                               struct arena *arena, struct error *error);
const void *proto_plan_reading(const struct reading_request *request, struct arena *arena,
                               struct error *error);
const char *proto_read_wanted(const void *compiled, struct span body, struct arena *scratch);
const char *proto_to_json(struct buffer *out, const struct schema *schema, struct span body);
MUST_USE bool proto_write(struct value_writer *writer, struct buffer *out, const struct schema *schema,
                          struct span path, const struct value *value);
MUST_USE bool proto_write_newer(struct value_writer *writer, struct buffer *out, const struct schema *newer,
                                const struct schema *older, struct span body, const struct value *additions);
MUST_USE bool proto_replace_field(struct buffer *out, struct span bytes, const struct field_slot *slot,
                                  const struct value *replacement);
MUST_USE bool proto_damage(struct buffer *out, const struct schema *schema, struct span body,
                           enum body_damage damage);
MUST_USE bool proto_redact(struct buffer *out, const struct schema *schema, struct span body,
                           const struct redaction_hooks *hooks);

#endif
