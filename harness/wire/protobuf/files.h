/* Where descriptors come from: descriptor sets, a registry's base64, protoc, and the types that are built in.
 */
#ifndef WIRE_PROTOBUF_FILES_H
#define WIRE_PROTOBUF_FILES_H

#include "wire/protobuf/descriptor.h"

enum {
    PROTO_NAME_BYTES_MAX = 512 /* a full name is shorter, which also bounds how deep types nest */
};

#define PROTO_EDITIONS_REFUSED "Protobuf editions are not supported; the syntax must be proto2 or proto3"

/* Whether the bytes are a run of items, whatever those hold. */
bool proto_is_sound(struct span bytes);

/* Appends a descriptor set of the types that need no file. */
void proto_add_builtins(struct buffer *set);

/* By its name, if it has the fields that go with that name. */
enum proto_meaning proto_builtin_meaning(const struct proto_message *message);

/* Has protoc compile texts that import one another by their names, or the files of the descriptor set
 * `known`. Appends a descriptor set of them, with their imports. */
MUST_USE bool proto_compile_texts(struct buffer *set, const struct schema_file *texts, size_t count,
                                  struct span known, struct error *error);

#endif
