/* The types of Google's and Confluent's that serializers leave out of a schema's references. */
#include "wire/protobuf/files.h"

enum {
    BUILTIN_FIELDS_MAX = 4
};

#define WRAPPER(name, type)                                                                                  \
    {                                                                                                        \
        "google/protobuf/wrappers.proto", "google.protobuf." name, PROTO_WRAPPER,                            \
        {                                                                                                    \
            {                                                                                                \
                "value", type                                                                                \
            }                                                                                                \
        }                                                                                                    \
    }

/* The messages of one file are together. Fields are numbered from 1. */
static const struct proto_builtin {
    const char *file, *name;
    enum proto_meaning meaning;
    struct {
        const char *name;
        enum proto_type type;
        bool is_repeated;
    } fields[BUILTIN_FIELDS_MAX + 1];
} builtins[] = {
    {"confluent/type/decimal.proto",
     "confluent.type.Decimal",
     PROTO_BINARY_DECIMAL,
     {{"value", PROTO_BYTES}, {"precision", PROTO_UINT32}, {"scale", PROTO_INT32}}},
    {"google/protobuf/any.proto",
     "google.protobuf.Any",
     PROTO_PLAIN,
     {{"type_url", PROTO_STRING}, {"value", PROTO_BYTES}}},
    {"google/protobuf/duration.proto",
     "google.protobuf.Duration",
     PROTO_PLAIN,
     {{"seconds", PROTO_INT64}, {"nanos", PROTO_INT32}}},
    {"google/protobuf/empty.proto", "google.protobuf.Empty", PROTO_PLAIN},
    {"google/protobuf/field_mask.proto",
     "google.protobuf.FieldMask",
     PROTO_PLAIN,
     {{"paths", PROTO_STRING, true}}},
    {"google/protobuf/timestamp.proto",
     "google.protobuf.Timestamp",
     PROTO_TIMESTAMP,
     {{"seconds", PROTO_INT64}, {"nanos", PROTO_INT32}}},
    WRAPPER("DoubleValue", PROTO_DOUBLE),
    WRAPPER("FloatValue", PROTO_FLOAT),
    WRAPPER("Int64Value", PROTO_INT64),
    WRAPPER("UInt64Value", PROTO_UINT64),
    WRAPPER("Int32Value", PROTO_INT32),
    WRAPPER("UInt32Value", PROTO_UINT32),
    WRAPPER("BoolValue", PROTO_BOOL),
    WRAPPER("StringValue", PROTO_STRING),
    WRAPPER("BytesValue", PROTO_BYTES),
    {"google/type/date.proto",
     "google.type.Date",
     PROTO_PLAIN,
     {{"year", PROTO_INT32}, {"month", PROTO_INT32}, {"day", PROTO_INT32}}},
    {"google/type/decimal.proto", "google.type.Decimal", PROTO_TEXT_DECIMAL, {{"value", PROTO_STRING}}},
    {"google/type/latlng.proto",
     "google.type.LatLng",
     PROTO_PLAIN,
     {{"latitude", PROTO_DOUBLE}, {"longitude", PROTO_DOUBLE}}},
    {"google/type/money.proto",
     "google.type.Money",
     PROTO_MONEY,
     {{"currency_code", PROTO_STRING}, {"units", PROTO_INT64}, {"nanos", PROTO_INT32}}},
    {"google/type/timeofday.proto",
     "google.type.TimeOfDay",
     PROTO_PLAIN,
     {{"hours", PROTO_INT32}, {"minutes", PROTO_INT32}, {"seconds", PROTO_INT32}, {"nanos", PROTO_INT32}}},
};

static void add_message(struct buffer *set, const struct proto_builtin *builtin)
{
    size_t message = proto_begin_bytes(set, PROTO_FILE_MESSAGE);
    proto_add_bytes(set, PROTO_NAME, span_of(strrchr(builtin->name, '.') + 1));
    for (size_t i = 0; builtin->fields[i].name != NULL; i++) {
        size_t field = proto_begin_bytes(set, PROTO_MESSAGE_FIELD);
        proto_add_bytes(set, PROTO_NAME, span_of(builtin->fields[i].name));
        proto_add_varint(set, PROTO_FIELD_NUMBER, i + 1);
        proto_add_varint(set, PROTO_FIELD_LABEL,
                         builtin->fields[i].is_repeated ? PROTO_LABEL_REPEATED : PROTO_LABEL_OPTIONAL);
        proto_add_varint(set, PROTO_FIELD_TYPE, builtin->fields[i].type);
        proto_end_bytes(set, field);
    }
    proto_end_bytes(set, message);
}

void proto_add_builtins(struct buffer *set)
{
    for (size_t i = 0; i < COUNT_OF(builtins);) {
        const struct proto_builtin *first = &builtins[i];
        size_t file = proto_begin_bytes(set, PROTO_SET_FILE);
        proto_add_bytes(set, PROTO_NAME, span_of(first->file));
        proto_add_bytes(set, PROTO_FILE_PACKAGE, span_between(first->name, strrchr(first->name, '.')));
        for (; i < COUNT_OF(builtins) && strcmp(builtins[i].file, first->file) == 0; i++) {
            add_message(set, &builtins[i]);
        }
        proto_add_bytes(set, PROTO_FILE_SYNTAX, span_of("proto3"));
        proto_end_bytes(set, file);
    }
}

static bool has_fields_of(const struct proto_message *message, const struct proto_builtin *builtin)
{
    size_t count = 0;
    for (; builtin->fields[count].name != NULL; count++) {
        const struct proto_field *field = proto_field_numbered(message, (uint32_t)count + 1);
        if (field == NULL || field->type != builtin->fields[count].type || field->is_repeated ||
            field->has_presence) {
            return false;
        }
    }
    return count == message->field_count;
}

enum proto_meaning proto_builtin_meaning(const struct proto_message *message)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (strcmp(builtins[i].name, message->schema.name) == 0 && has_fields_of(message, &builtins[i])) {
            return builtins[i].meaning;
        }
    }
    return PROTO_PLAIN;
}
