/* The shell commands of the YAML files. Any part of one may be a password, so what is stored or shown has a
 * reference in place of its text:
 *
 *     hidden-command-SALT-HASH
 *
 * The hash is scrypt's, so that each guess at a password is slow. It finds the text again in the user's file.
 */
#ifndef SPEC_COMMANDS_H
#define SPEC_COMMANDS_H

#include "base/interner.h"
#include "spec/yaml_keys.h"

struct shell_command {
    const char *key; /* the name that it stands under */
    const char *text;
    const char *reference;
};

/* A zeroed one is empty. */
struct commands {
    LIST(struct shell_command) known;
    struct interner words;        /* of all the texts */
    struct interner secret_words; /* those that are masked wherever they stand */
    struct arena arena;
};

void commands_free(struct commands *commands);

bool commands_is_reference(struct span text);

/* Whether a replay would use the key's command or location. It runs no on_ command, and calls no registry
 * that only the contract names. */
bool commands_is_replayed(const struct key *key, bool is_in_contract);

/* Calls `visit` for each value that was read as a command or a location, with its path from `path`. */
typedef void commands_visitor(void *context, const struct node *value, const struct key *key,
                              const char *path);
void commands_visit(const struct node *root, const char *path, commands_visitor *visit, void *context);

/* Before a tree is read: puts the text in place of each reference that `earlier` knows (it may be NULL), or
 * that one of the YAML files holds. A file that cannot be read holds none. */
void commands_restore(struct commands *commands, struct node *root, const struct commands *earlier,
                      struct text_list files);

/* After a tree is read: learns its commands. One that `earlier` (or NULL) knows is not hashed again. */
void commands_learn(struct commands *commands, const struct node *root, const char *salt,
                    const struct commands *earlier);

/* Writes a tree as YAML, with references in place of the commands and of their copies by an anchor. */
void commands_write_hidden(struct buffer *out, const struct commands *commands, const struct node *root);

/* Adds the text without the hashes of its references, which then lead nowhere. */
void commands_drop_hashes(struct buffer *out, struct span text);

/* Readies commands_mask. A word that `shown` holds is no secret. */
void commands_list_words(struct commands *commands, struct span shown);

/* A program may repeat its arguments, and the shell a line that it cannot run. Adds the text with [hidden] in
 * place of a whole command, of any word of one in a line of the shell's, and elsewhere of any that is not a
 * plain word or a path. */
void commands_mask(struct buffer *out, const struct commands *commands, struct span text);
const char *commands_masked(struct arena *arena, const struct commands *commands, const char *text);

/* Returns false. */
bool commands_mask_error(const struct commands *commands, struct error *error);

#endif
