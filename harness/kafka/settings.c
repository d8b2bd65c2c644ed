#include "kafka/settings.h"

#include "base/file.h"

enum {
    SETTINGS_BYTES_MAX = 1 << 20
};

void settings_put(struct settings *settings, const char *name, const char *value)
{
    value = arena_text(&settings->arena, span_of(value));
    if (strcmp(name, "bootstrap.servers") == 0 || strcmp(name, "metadata.broker.list") == 0) {
        settings->bootstrap = value;
        return;
    }
    for (size_t i = 0; i < settings->pairs.count; i++) {
        if (strcmp(settings->pairs.items[i].name, name) == 0) {
            settings->pairs.items[i].value = value;
            return;
        }
    }
    LIST_PUSH(settings->pairs, (struct setting){arena_text(&settings->arena, span_of(name)), value});
}

bool settings_add(struct settings *settings, struct span assignment, struct error *error)
{
    struct span value = assignment;
    struct span name = span_trim(span_split(&value, '='));
    if (value.data == NULL || name.length == 0) {
        return error_set(error, "a client setting must be written key=value");
    }
    /* Packed settings are lines, so a value with a line break could not be handed to the pipeline. */
    if (span_contains(span_trim(assignment), span_of("\n"))) {
        return error_set(error,
                         "a client setting must be on one line; give a certificate or key by its file");
    }
    settings_put(settings, arena_text(&settings->arena, name),
                 arena_text(&settings->arena, span_trim(value)));
    return true;
}

bool settings_add_lines(struct settings *settings, const char *source, struct span text, struct error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct span rest = span_starts(text, byte_order_mark) ? span_after(text, strlen(byte_order_mark)) : text;
    for (size_t number = 1; rest.data != NULL; number++) {
        struct span line = span_trim(span_split(&rest, '\n'));
        if (line.length > 0 && line.data[0] != '#' && !settings_add(settings, line, error)) {
            return error_prefix(error, "%s:%zu", source, number);
        }
    }
    return true;
}

bool settings_add_file(struct settings *settings, const char *path, struct error *error)
{
    struct buffer text = {0};
    bool ok = file_read(&text, path, SETTINGS_BYTES_MAX, error) &&
              settings_add_lines(settings, path, buffer_span(&text), error);
    buffer_free(&text);
    return ok;
}

void settings_pack(const struct settings *settings, struct buffer *out)
{
    for (size_t i = 0; i < settings->pairs.count; i++) {
        buffer_printf(out, "%s=%s\n", settings->pairs.items[i].name, settings->pairs.items[i].value);
    }
}

bool settings_add_environment(struct settings *settings, struct error *error)
{
    const char *bootstrap = getenv("PARITYDRILL_BOOTSTRAP");
    if (bootstrap == NULL) {
        return error_set(
            error,
            "PARITYDRILL_BOOTSTRAP is not set; `paritydrill run` sets it for the pipeline that it starts");
    }
    settings_put(settings, "bootstrap.servers", bootstrap);
    const char *packed = getenv("PARITYDRILL_CLIENT_SETTINGS");
    return packed == NULL ||
           settings_add_lines(settings, "PARITYDRILL_CLIENT_SETTINGS", span_of(packed), error);
}

static bool is_secret(const char *name)
{
    static const char *const signs[] = {"password", "passphrase",         "secret",   "jaas",
                                        "key.pem",  "oauthbearer.config", "user.info"};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (strstr(name, signs[i]) != NULL) {
            return true;
        }
    }
    return false;
}

void settings_redact(const struct settings *settings, struct span text, struct buffer *out)
{
    while (text.length > 0) {
        struct span first = {text.data + text.length, 0};
        for (size_t i = 0; i < settings->pairs.count; i++) {
            const struct setting *pair = &settings->pairs.items[i];
            size_t length = strlen(pair->value);
            const char *at = length > 0 && is_secret(pair->name)
                                 ? memmem(text.data, text.length, pair->value, length)
                                 : NULL;
            if (at != NULL && (at < first.data || (at == first.data && length > first.length))) {
                first = (struct span){at, length};
            }
        }
        buffer_add(out, span_between(text.data, first.data));
        buffer_add_text(out, first.length > 0 ? "[redacted]" : "");
        text = span_between(first.data + first.length, text.data + text.length);
    }
}

void settings_free(struct settings *settings)
{
    free(settings->pairs.items);
    arena_free(&settings->arena);
    *settings = (struct settings){0};
}
