#include "wire/json/scan.h"

#include <strings.h>

#include "base/text.h"
#include "wire/json/layout.h"
#include "wire/json/scan_simd.h"

struct scanner {
    const char *begin;
    const char *at;
    const char *end;
    unsigned options;
    struct value *slots;
    struct arena *scratch;
    struct json_layouts *drafting; /* NULL unless the text's layout is being learnt */
    const char *drafted_to;
    const char *problem;
};

static bool reject(struct scanner *scanner, const char *problem)
{
    scanner->problem = scanner->at >= scanner->end ? "the JSON is cut short" : problem;
    return false;
}

/* The next byte that is not white space, or NUL at the end. */
static inline char peek(struct scanner *scanner)
{
    for (; scanner->at < scanner->end; scanner->at++) {
        char byte = *scanner->at;
        if ((unsigned char)byte > ' ' || (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t')) {
            return byte;
        }
    }
    return '\0';
}

static int32_t hex_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u') {
        return -1;
    }
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int letter = at[i] | 0x20;
        if (at[i] >= '0' && at[i] <= '9') {
            unit = unit * 16 + (at[i] - '0');
        } else if (letter >= 'a' && letter <= 'f') {
            unit = unit * 16 + (letter - 'a' + 10);
        } else {
            return -1;
        }
    }
    return unit;
}

static const char ESCAPES[] = "\"\\/bfnrt";
static const char ESCAPED[] = "\"\\/\b\f\n\r\t";

static struct span unescape(struct span text, struct arena *scratch)
{
    /* No escape is shorter than what it stands for, so the buffer never grows out of the arena. */
    struct buffer out = {.data = arena_new(scratch, text.length + 2, 1), .capacity = text.length + 2};
    for (const char *at = text.data, *end = at + text.length; at < end;) {
        if (*at != '\\') {
            out.data[out.length++] = *at++;
        } else if (at[1] != 'u') {
            out.data[out.length++] = ESCAPED[strchr(ESCAPES, at[1]) - ESCAPES];
            at += 2;
        } else {
            int32_t unit = hex_unit(at, end);
            at += 6;
            int32_t low = unit >= 0xd800 && unit < 0xdc00 ? hex_unit(at, end) : -1;
            if (low >= 0xdc00 && low < 0xe000) {
                unit = 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
                at += 6;
            }
            text_add_code_point(&out, unit >= 0xd800 && unit < 0xe000 ? 0xfffd : (uint32_t)unit);
        }
    }
    return buffer_span(&out);
}

/* Steps over one escape, high byte or control byte of a string. */
static bool scan_special(struct scanner *scanner)
{
    const char *at = scanner->at;
    size_t length = 0;
    if (at == scanner->end || (unsigned char)*at < ' ') {
        return reject(scanner, "a string holds a control character");
    }
    if (*at == '\\') {
        length = scanner->end - at > 1 && at[1] != '\0' && strchr(ESCAPES, at[1]) != NULL ? 2
                 : hex_unit(at, scanner->end) >= 0                                        ? 6
                                                                                          : 0;
    } else {
        length = (scanner->options & JSON_RAW_BYTES) != 0 ? 1 : text_character_length(at, scanner->end);
    }
    scanner->at += length;
    return length > 0 || reject(scanner, *at == '\\' ? "a string holds a bad escape" : "invalid UTF-8");
}

/* False, with nothing changed, unless it is a short string that json_unescape_bytes takes. */
static bool scan_short_bytes(struct scanner *scanner, const char *start, struct span *text)
{
    char given[JSON_SHORT_BYTES + JSON_SHORT_PADDING];
    char unescaped[sizeof given];
    size_t length = LESSER((size_t)(scanner->end - start), (size_t)JSON_SHORT_BYTES);
    memcpy(given, start, length);
    memset(given + length, 0, JSON_SHORT_PADDING);
    const char *quote = json_unescape_bytes(given, unescaped, &length);
    if (quote != NULL) {
        *text = arena_span(scanner->scratch, (struct span){unescaped, length});
        scanner->at = start + (quote - given) + 1;
    }
    return quote != NULL;
}

static inline bool scan_string(struct scanner *scanner, bool wanted, struct span *text)
{
    const char *start = ++scanner->at;
    bool escaped = false;
    for (;;) {
        scanner->at = json_skip_plain(scanner->begin, scanner->at, scanner->end);
        if (scanner->at < scanner->end && *scanner->at == '"') {
            break;
        }
        bool is_escape = scanner->at < scanner->end && *scanner->at == '\\';
        if (is_escape && !escaped && wanted && (scanner->options & JSON_RAW_BYTES) != 0 &&
            scan_short_bytes(scanner, start, text)) {
            return true;
        }
        escaped |= is_escape;
        if (!scan_special(scanner)) {
            return false;
        }
    }
    *text = span_between(start, scanner->at++);
    if (escaped && wanted) {
        *text = unescape(*text, scanner->scratch);
    }
    return true;
}

static inline bool take(struct scanner *scanner, char byte)
{
    bool found = scanner->at < scanner->end && *scanner->at == byte;
    scanner->at += found;
    return found;
}

static inline const char *skip_digits(const char *at, const char *end)
{
    while (at < end && (unsigned)(*at - '0') < 10) {
        at++;
    }
    return at;
}

static inline bool take_digits(struct scanner *scanner)
{
    const char *start = scanner->at;
    scanner->at = skip_digits(start, scanner->end);
    return scanner->at > start;
}

static bool scan_number(struct scanner *scanner)
{
    (void)take(scanner, '-');
    bool ok = (take(scanner, '0') || take_digits(scanner)) && (!take(scanner, '.') || take_digits(scanner));
    if (ok && (take(scanner, 'e') || take(scanner, 'E'))) {
        (void)(take(scanner, '+') || take(scanner, '-'));
        ok = take_digits(scanner);
    }
    return ok || reject(scanner, "not JSON");
}

static bool scan_word(struct scanner *scanner, const char *word)
{
    if (!span_starts(span_between(scanner->at, scanner->end), word)) {
        return reject(scanner, "not JSON");
    }
    scanner->at += strlen(word);
    return true;
}

static inline const struct json_step *find_step(const struct scanner *scanner, const struct json_step *step,
                                                struct span name)
{
    bool fold = (scanner->options & JSON_FOLD_CASE) != 0;
    for (; step != NULL; step = step->sibling) {
        if (fold ? step->name.length == name.length &&
                       strncasecmp(step->name.data, name.data, name.length) == 0
                 : span_equal(step->name, name)) {
            break;
        }
    }
    return step;
}

/* A repeated key replaces its whole value, and so all that was found inside. */
static void forget_children(struct scanner *scanner, const struct json_step *step)
{
    for (const struct json_step *child = step->children; child != NULL; child = child->sibling) {
        if (child->slot_plus_one != 0) {
            scanner->slots[child->slot_plus_one - 1] = (struct value){0};
        }
        forget_children(scanner, child);
    }
}

static bool scan_value(struct scanner *scanner, const struct json_step *step, int depth);

/* Reads a member's name and colon. */
static bool scan_name(struct scanner *scanner, const struct json_step *children,
                      const struct json_step **child)
{
    struct span name;
    if (peek(scanner) != '"') {
        return reject(scanner, "not JSON");
    }
    if (!scan_string(scanner, children != NULL, &name)) {
        return false;
    }
    if (peek(scanner) != ':') {
        return reject(scanner, "not JSON");
    }
    scanner->at++;
    *child = find_step(scanner, children, name);
    return true;
}

/* A layout goes into each object that is not itself wanted. Any other value is one piece's. */
static bool scan_and_draft(struct scanner *scanner, const struct json_step *step, int depth)
{
    struct json_layouts *layouts = scanner->drafting;
    size_t slot_plus_one = step != NULL ? step->slot_plus_one : 0;
    if (peek(scanner) == '{' && slot_plus_one == 0) {
        return scan_value(scanner, step, depth);
    }
    LIST_PUSH(layouts->draft, (struct json_piece){span_between(scanner->drafted_to, scanner->at),
                                                  .step = step, slot_plus_one, depth});
    scanner->drafting = NULL;
    bool ok = scan_value(scanner, step, depth);
    scanner->drafting = layouts->draft.count < JSON_LAYOUT_VALUES_MAX ? layouts : NULL;
    scanner->drafted_to = scanner->at;
    return ok;
}

static bool scan_container(struct scanner *scanner, const struct json_step *children, int depth)
{
    char closer = *scanner->at == '{' ? '}' : ']';
    if (depth >= JSON_DEPTH_MAX) {
        return reject(scanner, "nested deeper than the limit of 128 levels");
    }
    scanner->at++;
    uint64_t seen = 0;
    for (bool more = peek(scanner) != closer; more; more = peek(scanner) == ',' && take(scanner, ',')) {
        const struct json_step *child = NULL;
        if (closer == '}' && !scan_name(scanner, children, &child)) {
            return false;
        }
        if (child != NULL && child->children != NULL) {
            if ((seen & child->bit) != 0) {
                forget_children(scanner, child);
                scanner->drafting = NULL;
            }
            seen |= child->bit;
        }
        if (!(scanner->drafting != NULL ? scan_and_draft : scan_value)(scanner, child, depth + 1)) {
            return false;
        }
    }
    return take(scanner, closer) || reject(scanner, "not JSON");
}

static bool scan_value(struct scanner *scanner, const struct json_step *step, int depth)
{
    char first = peek(scanner);
    const char *start = scanner->at;
    bool wanted = step != NULL && step->slot_plus_one != 0;
    struct span text = {0};
    enum value_kind kind = VALUE_NUMBER;
    bool ok = false;
    if (first == '"') {
        kind = VALUE_STRING;
        ok = scan_string(scanner, wanted, &text);
    } else if (first == '{' || first == '[') {
        kind = first == '{' ? VALUE_OBJECT : VALUE_ARRAY;
        ok = scan_container(scanner, step != NULL ? step->children : NULL, depth);
    } else if (first == 't' || first == 'f' || first == 'n') {
        kind = first == 'n' ? VALUE_NULL : VALUE_BOOLEAN;
        ok = scan_word(scanner, first == 't' ? "true" : first == 'f' ? "false" : "null");
    } else {
        ok = scan_number(scanner);
    }
    if (ok && wanted) {
        struct span raw = span_between(start, scanner->at);
        scanner->slots[step->slot_plus_one - 1] =
            (struct value){kind, kind == VALUE_STRING ? text : raw, raw};
    }
    return ok;
}

/* The end of a number with no exponent. NULL for all else, and for all that is wrong. */
ALWAYS_INLINE const char *skip_simple_number(const char *start, const char *end)
{
    start += *start == '-';
    const char *at = skip_digits(start, end);
    if (at == start || (*start == '0' && at - start > 1)) {
        return NULL;
    }
    if (end - at > 1 && *at == '.' && (unsigned)(at[1] - '0') < 10) {
        at = skip_digits(at + 2, end);
    }
    return at < end && (*at | 0x20) != 'e' ? at : NULL;
}

/* The end of the piece's value; NULL if it is wrong. Most are such a number, or a string with nothing special
 * in it. */
ALWAYS_INLINE const char *read_piece_value(struct scanner *scanner, const struct json_piece *piece,
                                           const char *start, const char *end)
{
    const char *at = NULL;
    struct value *slots = scanner->slots;
    if (*start == '"') {
        at = json_skip_plain(scanner->begin, start + 1, end);
        if (at < end && *at == '"') {
            if (piece->slot_plus_one != 0) {
                slots[piece->slot_plus_one - 1] =
                    (struct value){VALUE_STRING, span_between(start + 1, at), span_between(start, at + 1)};
            }
            return at + 1;
        }
    } else if ((at = skip_simple_number(start, end)) != NULL) {
        if (piece->slot_plus_one != 0) {
            slots[piece->slot_plus_one - 1] =
                (struct value){VALUE_NUMBER, span_between(start, at), span_between(start, at)};
        }
        return at;
    }
    scanner->at = start;
    return scan_value(scanner, piece->step, piece->depth) ? scanner->at : NULL;
}

/* Whether the text is valid and fits a layout. If not, it may have filled some slots all the same. */
ALWAYS_INLINE bool read_by_layout(struct scanner *scanner, const struct json_piece *piece)
{
    const char *end = scanner->end;
    for (const char *at = scanner->begin; piece != NULL && at != NULL;) {
        size_t length = piece->bytes.length;
        if (length > (size_t)(end - at) || !span_equal((struct span){at, length}, piece->bytes)) {
            piece = piece->other;
        } else if (piece->next == NULL || at + length == end) {
            return piece->next == NULL && at + length == end;
        } else {
            at = read_piece_value(scanner, piece, at + length, end);
            piece = piece->next;
        }
    }
    return false;
}

static const char *scan_whole(const struct json_query *query, struct scanner *scanner)
{
    if (!scan_value(scanner, query->root, 0)) {
        return scanner->problem;
    }
    (void)peek(scanner);
    if (scanner->at != scanner->end) {
        return "text follows the JSON value";
    }
    if (scanner->drafting != NULL) {
        LIST_PUSH(scanner->drafting->draft,
                  (struct json_piece){span_between(scanner->drafted_to, scanner->end)});
        json_layouts_learn(scanner->drafting);
    }
    return NULL;
}

const char *json_scan(const struct json_query *query, struct span text, struct value *slots,
                      struct arena *scratch)
{
    memset(slots, 0, query->slot_count * sizeof *slots);
    if (text.length == 0) {
        return "empty";
    }
    struct scanner scanner = {text.data, text.data, text.data + text.length, query->options, slots, scratch};
    if (query->layouts == NULL || text.data[0] != '{' || scanner.end[-1] != '}') {
        return scan_whole(query, &scanner);
    }
    if (read_by_layout(&scanner, query->layouts->first)) {
        if (query->root->slot_plus_one != 0) {
            slots[query->root->slot_plus_one - 1] = (struct value){VALUE_OBJECT, text, text};
        }
        return NULL;
    }
    memset(slots, 0, query->slot_count * sizeof *slots);
    scanner.at = scanner.drafted_to = text.data;
    scanner.drafting = json_layouts_begin_draft(query->layouts) ? query->layouts : NULL;
    return scan_whole(query, &scanner);
}

const char *json_parse(struct span text, unsigned options, struct value *out, struct arena *scratch)
{
    struct json_step root = {.slot_plus_one = 1};
    const char *problem = json_scan(&(struct json_query){.options = options, .root = &root, .slot_count = 1},
                                    text, out, scratch);
    if (problem != NULL) {
        *out = (struct value){0};
    }
    return problem;
}

struct json_items json_items_of(const struct value *container)
{
    return (struct json_items){container->kind >= VALUE_OBJECT ? container->text : span_of(""),
                               container->kind == VALUE_OBJECT};
}

bool json_items_next(struct json_items *items, struct span *name, struct value *item, struct arena *scratch)
{
    struct scanner scanner = {
        items->rest.data, items->rest.data, items->rest.data + items->rest.length, JSON_RAW_BYTES, item,
        scratch};
    char opener = peek(&scanner);
    if (opener != '{' && opener != '[' && opener != ',') {
        return false;
    }
    scanner.at++;
    *name = (struct span){0};
    if (items->named && (peek(&scanner) != '"' || !scan_string(&scanner, true, name) ||
                         peek(&scanner) != ':' || !take(&scanner, ':'))) {
        return false;
    }
    bool ok = scan_value(&scanner, &(struct json_step){.slot_plus_one = 1}, 0);
    items->rest = span_between(scanner.at, scanner.end);
    return ok;
}

struct value json_member(const struct value *object, const char *name, struct arena *scratch)
{
    struct json_items items = json_items_of(object);
    struct value found = {0};
    struct value item;
    for (struct span key; items.named && json_items_next(&items, &key, &item, scratch);) {
        found = span_is(key, name) ? item : found;
    }
    return found;
}
