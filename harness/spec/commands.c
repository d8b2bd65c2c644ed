#include "spec/commands.h"

#include <ctype.h>

#include "base/digest.h"
#include "base/file.h"

#define PREFIX "hidden-command"

enum {
    SALT_DIGITS = 8,
    HASH_DIGITS = 24,
    REFERENCE_LENGTH = sizeof PREFIX + SALT_DIGITS + 1 + HASH_DIGITS
};

void commands_free(struct commands *commands)
{
    free(commands->known.items);
    interner_free(&commands->words);
    interner_free(&commands->secret_words);
    arena_free(&commands->arena);
}

bool commands_is_reference(struct span text)
{
    return span_is(text, PREFIX) || (text.length == REFERENCE_LENGTH && span_starts(text, PREFIX "-"));
}

static const char *make_reference(struct arena *arena, const char *salt, struct span text)
{
    char hash[DIGEST_TEXT_SIZE];
    digest_slowly(text, (struct span){salt, SALT_DIGITS}, hash);
    return arena_printf(arena, PREFIX "-%.*s-%.*s", SALT_DIGITS, salt, HASH_DIGITS, hash);
}

/* An item of a list stands under the list's name. */
static const char *key_of(const struct node *node, const char *outer)
{
    return node->name != NULL ? node->name->text.data : outer;
}

struct walk {
    commands_visitor *visit;
    void *context;
    struct arena arena;
};

static void walk_node(struct walk *walk, const struct node *node, const struct key *outer, const char *path)
{
    /* The outermost key that has a flag speaks for what is below it, but for a hook's other options. */
    const struct key *key = node->key;
    if (key == NULL || (outer != NULL && (outer->is_location || (outer->is_command && key->is_command)))) {
        key = outer;
    }
    if (node->kind == NODE_SCALAR && key != NULL && (key->is_command || key->is_location)) {
        walk->visit(walk->context, node, key, path);
    }
    size_t index = 0;
    for (const struct node *child = node->first; child != NULL; child = child->next, index++) {
        if (child->key != NULL || child->first != NULL ||
            (key != NULL && (key->is_command || key->is_location))) {
            walk_node(walk, child, key,
                      child->name != NULL
                          ? arena_printf(&walk->arena, "%s.%.60s", path, child->name->text.data)
                          : arena_printf(&walk->arena, "%s.%zu", path, index));
        }
    }
}

bool commands_is_replayed(const struct key *key, bool is_in_contract)
{
    return !span_starts(span_of(key->name), "on_") && (key->is_command || !is_in_contract);
}

void commands_visit(const struct node *root, const char *path, commands_visitor *visit, void *context)
{
    struct walk walk = {visit, context};
    walk_node(&walk, root, NULL, path);
    arena_free(&walk.arena);
}

static const struct shell_command *find_reference(const struct commands *commands, struct span reference)
{
    for (size_t i = 0; commands != NULL && i < commands->known.count; i++) {
        if (span_is(reference, commands->known.items[i].reference)) {
            return &commands->known.items[i];
        }
    }
    return NULL;
}

static const char *remember(struct commands *commands, const char *key, const char *text,
                            const char *reference)
{
    struct arena *arena = &commands->arena;
    LIST_PUSH(commands->known,
              (struct shell_command){arena_text(arena, span_of(key)), arena_text(arena, span_of(text)),
                                     arena_text(arena, span_of(reference))});
    return commands->known.items[commands->known.count - 1].text;
}

/* Only values under the same name are tried, since each try is slow. */
static const char *search(const struct node *node, const char *outer, const char *key, struct span reference,
                          struct arena *arena)
{
    const char *found = NULL;
    if (node->kind == NODE_SCALAR && strcmp(key_of(node, outer), key) == 0 &&
        span_is(reference, make_reference(arena, reference.data + sizeof PREFIX, node->text))) {
        found = node->text.data;
    }
    for (const struct node *child = node->first; found == NULL && child != NULL; child = child->next) {
        found = search(child, key_of(node, outer), key, reference, arena);
    }
    return found;
}

struct restoring {
    struct commands *commands;
    const struct commands *earlier;
    struct node files; /* a list of their roots */
    struct arena arena;
};

static void restore_node(struct restoring *restoring, struct node *node, const char *outer)
{
    const char *key = key_of(node, outer);
    if (node->text.length == REFERENCE_LENGTH && commands_is_reference(node->text)) {
        const struct shell_command *known = find_reference(restoring->commands, node->text);
        known = known != NULL ? known : find_reference(restoring->earlier, node->text);
        const char *text =
            known != NULL ? known->text : search(&restoring->files, "", key, node->text, &restoring->arena);
        if (text != NULL) {
            node->text = span_of(remember(restoring->commands, key, text, node->text.data));
        }
    }
    for (struct node *child = node->first; child != NULL; child = child->next) {
        restore_node(restoring, child, key);
    }
}

void commands_restore(struct commands *commands, struct node *root, const struct commands *earlier,
                      struct text_list files)
{
    struct restoring restoring = {commands, earlier, {NODE_LIST}};
    struct buffer text = {0};
    for (size_t i = 0; i < files.count; i++) {
        struct error unreadable;
        struct node *file = NULL;
        text.length = 0;
        if (file_is_regular(files.items[i]) &&
            file_read(&text, files.items[i], YAML_BYTES_MAX, &unreadable) &&
            node_parse(&file, &restoring.arena, files.items[i], buffer_span(&text), &unreadable)) {
            node_append(&restoring.files, file);
        }
    }
    restore_node(&restoring, root, "");
    buffer_free(&text);
    arena_free(&restoring.arena);
}

struct learning {
    struct commands *commands;
    const struct commands *earlier;
    char salt[DIGEST_TEXT_SIZE];
};

/* The reference that stands for the text, under this salt unless that is NULL; or NULL. */
static const char *find_text(const struct commands *commands, struct span text, const char *salt)
{
    for (size_t i = 0; commands != NULL && i < commands->known.count; i++) {
        const struct shell_command *known = &commands->known.items[i];
        if (span_is(text, known->text) &&
            (salt == NULL || strncmp(known->reference + sizeof PREFIX, salt, SALT_DIGITS) == 0)) {
            return known->reference;
        }
    }
    return NULL;
}

static void learn(void *context, const struct node *value, const struct key *key, const char *path)
{
    (void)path;
    struct learning *learning = context;
    struct commands *commands = learning->commands;
    if (!key->is_command || commands_is_reference(value->text)) {
        return;
    }
    const char *reference = find_text(commands, value->text, NULL);
    reference = reference != NULL ? reference : find_text(learning->earlier, value->text, learning->salt);
    (void)remember(commands, key_of(value, key->name), value->text.data,
                   reference != NULL ? reference
                                     : make_reference(&commands->arena, learning->salt, value->text));
}

void commands_learn(struct commands *commands, const struct node *root, const char *salt,
                    const struct commands *earlier)
{
    struct learning learning = {commands, earlier};
    digest_of(span_of(salt), learning.salt);
    commands_visit(root, "", learn, &learning);
}

/* `true` may be a command in one place and a plain value in another. */
static bool is_one_word(struct span text)
{
    size_t length = 0;
    while (length < text.length && isalnum((unsigned char)text.data[length])) {
        length++;
    }
    return length == text.length;
}

static struct node *copy_hidden(const struct commands *commands, const struct node *node, const char *outer,
                                struct arena *arena)
{
    const char *key = key_of(node, outer);
    struct node *copy = arena_copy(arena, node, 1, sizeof *node);
    copy->first = copy->last = NULL;
    copy->count = 0;
    for (size_t i = 0; node->kind == NODE_SCALAR && i < commands->known.count; i++) {
        const struct shell_command *command = &commands->known.items[i];
        if (span_is(node->text, command->text) &&
            (strcmp(key, command->key) == 0 || !is_one_word(node->text))) {
            copy->text = span_of(command->reference);
            copy->quoted = false;
        }
    }
    for (const struct node *child = node->first; child != NULL; child = child->next) {
        node_append(copy, copy_hidden(commands, child, key, arena));
    }
    return copy;
}

void commands_write_hidden(struct buffer *out, const struct commands *commands, const struct node *root)
{
    struct arena arena = {0};
    node_write(out, commands->known.count > 0 ? copy_hidden(commands, root, "", &arena) : root);
    arena_free(&arena);
}

void commands_drop_hashes(struct buffer *out, struct span text)
{
    while (text.length > 0) {
        bool is_reference = text.length >= REFERENCE_LENGTH && span_starts(text, PREFIX "-");
        buffer_add(out, (struct span){text.data, is_reference ? strlen(PREFIX) : 1});
        text = span_after(text, is_reference ? REFERENCE_LENGTH : 1);
    }
}
