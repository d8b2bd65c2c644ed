/* A dotted path, as the fields that it goes through. */
#ifndef WIRE_PROTOBUF_PATH_H
#define WIRE_PROTOBUF_PATH_H

#include "wire/protobuf/descriptor.h"

struct proto_path_step {
    const struct proto_field *field;
    size_t index;    /* of the field in its message */
    struct span key; /* of the entry that is wanted from a map; else null */
};

struct proto_path {
    struct proto_path_step *steps;
    size_t count;
    /* If the path leads nowhere: the name that is not found, and the message that lacks it, if it is in one.
     */
    struct span missing;
    const struct proto_message *lacking;
};

/* A path goes through a list only by `name[]`. */
struct proto_path proto_path_find(const struct proto_message *root, struct span text, bool folds_case,
                                  struct arena *arena);

/* The field that holds a step's value: for a map's entry, that is inside the entry. */
static inline const struct proto_field *proto_step_field(const struct proto_path_step *step)
{
    return step->key.data != NULL ? &step->field->message->fields[1] : step->field;
}

#endif
