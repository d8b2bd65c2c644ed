#include "kafka/config/properties.h"

#include <ctype.h>

#include "base/env_expand.h"
#include "base/file.h"
#include "base/text.h"
#include "kafka/config/jaas.h"
#include "kafka/config/java_settings.h"
#include "kafka/config/keystores.h"
#include "kafka/config/oauth_settings.h"

enum {
    FILE_BYTES_MAX = 1 << 20,
    UNIT_DIGITS = 4
};

struct properties {
    struct settings *settings;
    bool java;
    struct buffer *notes;
    struct buffer dropped;
};

static bool add(struct properties *properties, struct span name, struct span value, struct error *error)
{
    struct arena *arena = &properties->settings->arena;
    if (name.length == 0 || value.data == NULL) {
        return error_set(error, "a client setting must be written key=value");
    }
    if (memchr(name.data, '\0', name.length) != NULL || memchr(value.data, '\0', value.length) != NULL) {
        return error_set(error,
                         "a client setting may hold no NUL byte; if the file is UTF-16, save it as UTF-8");
    }
    struct setting setting = {oauth_usual_name(arena_text(arena, name)), arena_text(arena, value)};
    /* A JAAS line is taken apart first, since a variable's value may hold quotes. */
    if (span_is(name, "sasl.jaas.config") && !span_starts(value, "${")) {
        return jaas_put_login(properties->settings, setting.value, true, properties->notes, error);
    }
    struct buffer expanded = {0};
    bool ok = env_expand(&expanded, value, NULL, error) || error_prefix(error, "%s", setting.name);
    setting.value = arena_text(arena, span_trim(buffer_span(&expanded)));
    buffer_free(&expanded);
    if (ok && span_is(name, "sasl.jaas.config")) {
        return jaas_put_login(properties->settings, setting.value, false, properties->notes, error);
    }
    if (ok && (properties->java || java_owns(name)) && !java_translate(&setting, arena)) {
        settings_keep_secret(properties->settings, setting);
        if (!java_is_implied(setting)) {
            buffer_separate(&properties->dropped, ", ");
            buffer_add(&properties->dropped, name);
        }
        return true;
    }
    return ok && settings_put_checked(properties->settings, setting, error);
}

static void finish(struct properties *properties, const char *source)
{
    if (properties->dropped.length > 0) {
        buffer_printf(properties->notes, "%s: left out, since librdkafka has no equivalent: %s\n", source,
                      buffer_text(&properties->dropped));
    }
    buffer_free(&properties->dropped);
}

static bool take_unit(struct span *text, uint32_t *unit)
{
    char digits[UNIT_DIGITS + 1] = "";
    if (!span_starts(*text, "\\u") || text->length < 2 + UNIT_DIGITS) {
        return false;
    }
    memcpy(digits, text->data + 2, UNIT_DIGITS);
    if (strspn(digits, "0123456789abcdefABCDEF") != UNIT_DIGITS) {
        return false;
    }
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    *text = span_after(*text, 2 + UNIT_DIGITS);
    return true;
}

static void unescape(struct buffer *out, struct span text)
{
    static const char letters[] = "tnrf";
    while (text.length > 0) {
        uint32_t unit = 0;
        uint32_t low = 0;
        if (take_unit(&text, &unit)) {
            bool paired = (unit & 0xfc00) == 0xd800 && take_unit(&text, &low);
            text_add_code_point(out, paired ? 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff)) : unit);
            continue;
        }
        size_t escaped = text.data[0] == '\\' && text.length > 1;
        const char *letter = escaped ? memchr(letters, text.data[1], sizeof letters - 1) : NULL;
        buffer_add_char(out, (char)(letter != NULL ? "\t\n\r\f"[letter - letters] : text.data[escaped]));
        text = span_after(text, 1 + escaped);
    }
}

static bool is_continued(struct span line)
{
    size_t slashes = 0;
    while (slashes < line.length && line.data[line.length - 1 - slashes] == '\\') {
        slashes++;
    }
    return slashes % 2 == 1;
}

static struct span java_name(struct span line)
{
    size_t length = 0;
    while (length < line.length && line.data[length] != '=' && line.data[length] != ':' &&
           !isspace((unsigned char)line.data[length])) {
        length++;
    }
    return (struct span){line.data, length};
}

/* Takes the lines that continue this one off `rest`. */
static bool add_java_line(struct properties *properties, struct span line, struct span *rest, size_t *number,
                          struct error *error)
{
    struct buffer joined = {0};
    struct buffer value = {0};
    for (; is_continued(line); ++*number) {
        buffer_add(&joined, (struct span){line.data, line.length - 1});
        line = rest->data != NULL ? span_trim(span_split(rest, '\n')) : span_of("");
    }
    buffer_add(&joined, line);
    struct span name = java_name(buffer_span(&joined));
    struct span written = span_trim(span_after(buffer_span(&joined), name.length));
    /* A word alone is more likely a stray secret than a key, so it is refused and not quoted. */
    bool has_value = written.length > 0;
    unescape(&value, span_trim(span_after(written, span_starts(written, "=") || span_starts(written, ":"))));
    bool ok = add(properties, name, has_value ? buffer_span(&value) : (struct span){0}, error);
    buffer_free(&joined);
    buffer_free(&value);
    return ok;
}

static bool add_assignment(struct properties *properties, struct span assignment, struct error *error)
{
    struct span name = span_trim(span_split(&assignment, '='));
    return add(properties, name, assignment.data != NULL ? span_trim(assignment) : assignment, error);
}

static bool is_java(const char *source, struct span text)
{
    const char *suffix = strrchr(source, '.');
    bool java = suffix != NULL && strcmp(suffix, ".properties") == 0;
    while (text.data != NULL) {
        java |= java_owns(java_name(span_trim(span_split(&text, '\n'))));
    }
    return java;
}

bool properties_add_text(struct settings *settings, const char *source, struct span text,
                         struct buffer *notes, struct error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct span rest = span_starts(text, byte_order_mark) ? span_after(text, strlen(byte_order_mark)) : text;
    struct properties properties = {settings, is_java(source, rest), notes};
    bool ok = true;
    for (size_t number = 1; ok && rest.data != NULL; number++) {
        struct span line = span_trim(span_split(&rest, '\n'));
        size_t first = number;
        if (line.length > 0 && line.data[0] != '#' && line.data[0] != '!') {
            ok = (properties.java ? add_java_line(&properties, line, &rest, &number, error)
                                  : add_assignment(&properties, line, error)) ||
                 error_prefix(error, "%s:%zu", source, first);
        }
    }
    finish(&properties, source);
    return ok;
}

bool properties_add_file(struct settings *settings, const char *path, struct buffer *notes,
                         struct error *error)
{
    struct buffer text = {0};
    bool ok = file_read(&text, path, FILE_BYTES_MAX, error) &&
              properties_add_text(settings, path, buffer_span(&text), notes, error);
    buffer_free(&text);
    return ok;
}

bool properties_add_pair(struct settings *settings, struct span assignment, struct buffer *notes,
                         struct error *error)
{
    struct properties properties = {settings, false, notes};
    bool ok = add_assignment(&properties, assignment, error) || error_prefix(error, "-X");
    finish(&properties, "-X");
    return ok;
}

bool properties_finish(struct settings *settings, struct error *error)
{
    jaas_finish(settings);
    oauth_translate(settings);
    return keystores_translate(settings, error);
}
