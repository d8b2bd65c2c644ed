#include "kafka/config/settings.h"

#include <ctype.h>

#include "kafka/oauth/token_source.h"
#include "schemas/registry_http.h"

enum {
    PEM_LINE_BYTES = 64,
    SECRET_LINE_BYTES_MIN = 16
};

static const char FOLD[] = "\\n";
static const char DASHES[] = "-----";

bool settings_is_secret(const char *name)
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

static bool is_pem(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix != NULL && strcmp(suffix, ".pem") == 0;
}

void settings_keep_secret(struct settings *settings, struct setting setting)
{
    if (!settings_is_secret(setting.name) || setting.value[0] == '\0') {
        return;
    }
    LIST_PUSH(settings->secrets, arena_text(&settings->arena, span_of(setting.value)));
    /* A log is redacted line by line, and a key may be printed on several. */
    for (const char *line = setting.value, *end; is_pem(setting.name) && (end = strstr(line, FOLD)) != NULL;
         line = end + strlen(FOLD)) {
        if (end - line >= SECRET_LINE_BYTES_MIN && line[0] != '-') {
            LIST_PUSH(settings->secrets, arena_text(&settings->arena, span_between(line, end)));
        }
    }
}

void settings_put(struct settings *settings, const char *name, const char *value)
{
    value = arena_text(&settings->arena, span_of(value));
    settings_keep_secret(settings, (struct setting){name, value});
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

/* Java takes PEM with its line breaks lost or turned into spaces, and OpenSSL does not: it is laid out anew.
 */
static void fold_pem(struct buffer *out, const char *text)
{
    for (size_t column = 0; *text != '\0';) {
        const char *close = span_starts(span_of(text), DASHES) ? strstr(text + strlen(DASHES), DASHES) : NULL;
        if (close != NULL) {
            buffer_printf(out, "%s%.*s%s%s", column > 0 ? FOLD : "", (int)(close - text), text, DASHES, FOLD);
            text = close + strlen(DASHES);
            column = 0;
        } else if (strncmp(text, FOLD, strlen(FOLD)) == 0) {
            text += strlen(FOLD);
        } else if (isspace((unsigned char)*text)) {
            text++;
        } else {
            buffer_add_char(out, *text++);
            column = (column + 1) % PEM_LINE_BYTES;
            buffer_add_text(out, column == 0 ? FOLD : "");
        }
    }
}

bool settings_put_checked(struct settings *settings, struct setting setting, struct error *error)
{
    struct buffer folded = {0};
    if (is_pem(setting.name)) {
        fold_pem(&folded, setting.value);
        setting.value = buffer_text(&folded);
    }
    /* Packed settings are lines, so a value with a line break could not be handed to the pipeline. */
    bool ok = (strchr(setting.name, '\n') == NULL && strchr(setting.value, '\n') == NULL) ||
              error_set(error, "a client setting must be on one line");
    if (ok) {
        settings_put(settings, setting.name, setting.value);
    }
    buffer_free(&folded);
    return ok;
}

const char *settings_unfold(struct setting setting, struct buffer *scratch)
{
    if (!is_pem(setting.name)) {
        return setting.value;
    }
    for (const char *at = setting.value; *at != '\0'; at++) {
        bool folded = strncmp(at, FOLD, strlen(FOLD)) == 0;
        buffer_add_char(scratch, (char)(folded ? '\n' : *at));
        at += folded;
    }
    return buffer_text(scratch);
}

const char *settings_get(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->pairs.count; i++) {
        if (strcmp(settings->pairs.items[i].name, name) == 0) {
            return settings->pairs.items[i].value;
        }
    }
    return NULL;
}

const char *settings_remove(struct settings *settings, const char *name)
{
    const char *value = settings_get(settings, name);
    size_t kept = 0;
    for (size_t i = 0; i < settings->pairs.count; i++) {
        if (strcmp(settings->pairs.items[i].name, name) != 0) {
            settings->pairs.items[kept++] = settings->pairs.items[i];
        }
    }
    settings->pairs.count = kept;
    return value;
}

void settings_copy(struct settings *settings, const struct settings *from)
{
    for (size_t i = 0; i < from->pairs.count; i++) {
        settings_put(settings, from->pairs.items[i].name, from->pairs.items[i].value);
    }
    for (size_t i = 0; i < from->secrets.count; i++) {
        LIST_PUSH(settings->secrets, arena_text(&settings->arena, span_of(from->secrets.items[i])));
    }
}

bool settings_add_lines(struct settings *settings, const char *source, struct span text, struct error *error)
{
    for (size_t number = 1; text.length > 0; number++) {
        struct span value = span_split(&text, '\n');
        struct span name = span_split(&value, '=');
        if (value.data == NULL || name.length == 0) {
            return error_set(error, "%s:%zu: a client setting must be written key=value", source, number);
        }
        settings_put(settings, arena_text(&settings->arena, name), arena_text(&settings->arena, value));
    }
    return true;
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

/* Moves `first` to the secret, if that comes earlier in the text. */
static void find_secret(struct span text, const char *secret, struct span *first)
{
    size_t length = secret != NULL ? strlen(secret) : 0;
    const char *at = length > 0 ? memmem(text.data, text.length, secret, length) : NULL;
    if (at != NULL && (at < first->data || (at == first->data && length > first->length))) {
        *first = (struct span){at, length};
    }
}

void settings_redact(const struct settings *settings, struct span text, struct buffer *out)
{
    while (text.length > 0) {
        /* A pipeline gets tokens of its own, which we know only by their form. */
        struct span first = token_find_jwt(text);
        first = first.data != NULL ? first : (struct span){text.data + text.length, 0};
        const char *token = NULL;
        for (size_t i = 0;
             settings->tokens != NULL && (token = token_source_history(settings->tokens, i)) != NULL; i++) {
            find_secret(text, token, &first);
        }
        for (size_t i = 0; i < settings->secrets.count; i++) {
            find_secret(text, settings->secrets.items[i], &first);
        }
        /* Every child inherits these. */
        find_secret(text, getenv(TOKEN_COMMAND_VARIABLE), &first);
        for (const char *const *name = registry_http_secret_variables; *name != NULL; name++) {
            find_secret(text, getenv(*name), &first);
        }
        buffer_add(out, span_between(text.data, first.data));
        buffer_add_text(out, first.length > 0 ? "[redacted]" : "");
        text = span_between(first.data + first.length, text.data + text.length);
    }
}

bool settings_redact_error(const struct settings *settings, struct error *error)
{
    struct buffer safe = {0};
    settings_redact(settings, span_of(error->message), &safe);
    error_write(error, error->kind, "%s", buffer_text(&safe));
    buffer_free(&safe);
    return false;
}

void settings_free(struct settings *settings)
{
    token_source_free(settings->tokens);
    free(settings->pairs.items);
    free(settings->secrets.items);
    arena_free(&settings->arena);
    *settings = (struct settings){0};
}
