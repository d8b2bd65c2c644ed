#include "workflow/find_scenarios.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/asset.h"
#include "base/file.h"
#include "base/text.h"

static const char FOLDER[] = "scenarios/";

static const struct asset *next_stock(const struct asset *asset)
{
    while (asset->path != NULL && !span_starts(span_of(asset->path), FOLDER)) {
        asset++;
    }
    return asset->path != NULL ? asset : NULL;
}

static const struct asset *find_stock(const char *operand, struct arena *arena)
{
    const struct asset *asset = next_stock(assets);
    while (asset != NULL && strcmp(operand, file_stem(arena, asset->path)) != 0 &&
           strcmp(operand, asset->path) != 0 && strcmp(operand, asset->path + strlen(FOLDER)) != 0) {
        asset = next_stock(asset + 1);
    }
    return asset;
}

static bool refuse(const char *operand, struct arena *arena, struct error *error)
{
    struct nearest nearest = {.word = operand};
    struct buffer names = {0};
    for (const struct asset *asset = next_stock(assets); asset != NULL; asset = next_stock(asset + 1)) {
        const char *name = file_stem(arena, asset->path);
        nearest_offer(&nearest, name);
        buffer_separate(&names, ", ");
        buffer_add_text(&names, name);
    }
    bool is_near = nearest.distance <= strlen(operand) / 3;
    error_write(error, ERROR_INPUT, "there is no file %s, and no stock scenario of that name; %s are %s",
                operand, is_near ? arena_printf(arena, "did you mean %s? Those", nearest.best) : "those",
                buffer_text(&names));
    buffer_free(&names);
    return false;
}

static int is_yaml(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix != NULL &&
           (strcasecmp(suffix, ".yaml") == 0 || strcasecmp(suffix, ".yml") == 0);
}

static bool add_folder(struct found_scenarios *found, const char *folder, const char *encoding,
                       struct arena *arena, struct error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_yaml, alphasort);
    if (count < 0) {
        return error_set(error, "cannot read the folder %s: %s", folder, strerror(errno));
    }
    size_t before = found->count;
    bool ok = true;
    for (int i = 0; i < count; i++) {
        const char *path = arena_printf(arena, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                                        entries[i]->d_name);
        enum document document = DOCUMENT_SCENARIO;
        /* One that does not parse is an error: to skip it would turn a gate green. */
        ok = ok && setup_classify(path, encoding, &document, error);
        if (ok && document == DOCUMENT_SCENARIO) {
            LIST_PUSH(*found, (struct found_scenario){path, path});
        }
        free(entries[i]);
    }
    free(entries);
    return ok && (found->count > before ||
                  error_set(error, "the folder %s holds no scenario, as a .yaml or .yml file", folder));
}

bool find_scenarios(struct found_scenarios *found, const char *operand, const char *encoding,
                    struct arena *arena, struct error *error)
{
    struct stat status = {0};
    bool exists = strcmp(operand, "-") == 0 || stat(operand, &status) == 0;
    if (exists && !S_ISDIR(status.st_mode)) {
        LIST_PUSH(*found, (struct found_scenario){operand, operand});
        return true;
    }
    /* Before a folder, since an earlier run's folder has the scenario's name. */
    const struct asset *stock = find_stock(operand, arena);
    if (stock != NULL) {
        LIST_PUSH(*found, (struct found_scenario){arena_printf(arena, "built-in:%s", stock->path), operand});
        return true;
    }
    return exists ? add_folder(found, operand, encoding, arena, error) : refuse(operand, arena, error);
}

static int order_for_gate(const void *left, const void *right)
{
    const char *a = ((const struct found_scenario *)left)->operand;
    const char *b = ((const struct found_scenario *)right)->operand;
    int by_baseline = (strcmp(b, "baseline") == 0) - (strcmp(a, "baseline") == 0);
    return by_baseline != 0 ? by_baseline : strcmp(a, b);
}

void find_scenarios_of_gate(struct found_scenarios *found, struct arena *arena)
{
    for (const struct asset *asset = next_stock(assets); asset != NULL; asset = next_stock(asset + 1)) {
        /* Those in a subfolder are for a pipeline that is running. */
        if (strchr(asset->path + strlen(FOLDER), '/') == NULL) {
            LIST_PUSH(*found, (struct found_scenario){arena_printf(arena, "built-in:%s", asset->path),
                                                      file_stem(arena, asset->path)});
        }
    }
    LIST_SORT(*found, order_for_gate);
}

void find_scenarios_describe(struct buffer *out)
{
    struct arena arena = {0};
    for (const struct asset *asset = next_stock(assets); asset != NULL; asset = next_stock(asset + 1)) {
        struct node *root = NULL;
        struct error error;
        const struct node *description = node_parse(&root, &arena, asset->path, span_of(asset->text), &error)
                                             ? node_find(root, "description")
                                             : NULL;
        struct span text = description != NULL ? span_trim(description->text) : span_of("");
        buffer_printf(out, "%s\t", file_stem(&arena, asset->path));
        for (size_t i = 0; i < text.length; i++) {
            buffer_add_char(out, (char)(text.data[i] == '\n' ? ' ' : text.data[i]));
        }
        buffer_add_char(out, '\n');
    }
    arena_free(&arena);
}
