/* Writing values as Protobuf. The writer's path is that of the field or message at hand. */
#ifndef WIRE_PROTOBUF_WRITE_H
#define WIRE_PROTOBUF_WRITE_H

#include "wire/protobuf/message.h"
#include "wire/value_writer.h"

/* Appends the items of one field: none for null, or for a zero that needs none. Money takes `currency`, which
 * may be absent. */
MUST_USE bool proto_write_field(struct value_writer *writer, struct buffer *out,
                                const struct proto_field *field, const struct value *value,
                                const struct value *currency);

/* Fills the bits or the bytes of a cell. False if the field's type cannot hold the value. */
MUST_USE bool proto_scalar_cell(struct value_writer *writer, const struct proto_field *field,
                                const struct value *value, struct proto_cell *cell);
struct proto_cell proto_invent_cell(struct value_writer *writer, const struct proto_field *field,
                                    uint64_t noise);

/* Appends an item, unless it is a zero that needs none. */
void proto_add_cell(struct buffer *out, const struct proto_field *field, const struct proto_cell *cell);

/* Appends the body of a time or a decimal, or of Money without its currency. False, with nothing added, if
 * the value does not fit. */
MUST_USE bool proto_write_meaning(struct value_writer *writer, struct buffer *out,
                                  const struct proto_message *message, const struct value *value);

/* What is added between these two becomes one item of a field that is a message or a group. */
size_t proto_begin_message(struct buffer *out, const struct proto_field *field);
void proto_end_message(struct buffer *out, const struct proto_field *field, size_t begun);

#endif
