#include "spec/query.h"

#include "base/encoding.h"
#include "base/file.h"

const char *const truth_names[] = {"calm_run", NULL};

const struct key sql_file_keys[] = {
    {"file", read_text, offsetof(struct query, sql_file), "the file that holds the query", .required = true},
    {0},
};

static struct query *query_of(struct reader *reader, void *target)
{
    struct query **query = target;
    if (*query == NULL) {
        *query = arena_new(reader->arena, 1, sizeof **query);
        (*query)->timeout_ms = 30 * MINUTE_MS;
    }
    return *query;
}

static bool set_truth(struct reader *reader, const struct node *node, struct query *query,
                      enum truth_kind truth)
{
    if (query->node != NULL) {
        return node_error(node->name, reader->error, "give only one of sql, command and truth");
    }
    query->truth = truth;
    query->node = node;
    query->folder = node->line == 0 ? "." : file_folder(reader->arena, node->file);
    return true;
}

bool read_query_sql(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct query *query = query_of(reader, target);
    if (!set_truth(reader, node, query, TRUTH_SQL)) {
        return false;
    }
    if (node->kind != NODE_MAP) {
        return read_text(reader, node, key, &query->sql);
    }
    if (!read_mapping(reader, node, key, query)) {
        return false;
    }
    struct arena *arena = reader->arena;
    const char *path = file_join(arena, query->folder, query->sql_file);
    const char *entry = arena_printf(arena, "sql:%s", query->sql_file);
    struct span content;
    struct buffer text = {0};
    bool ok = attachments_file(reader->attachments, entry, path, &content, reader->error) &&
              encoding_read_whole(&text, content, attachments_encoding(reader->attachments, entry), path,
                                  reader->error) &&
              (strlen(buffer_text(&text)) == text.length ||
               error_set(reader->error, "%s holds a NUL character", path));
    query->sql = arena_text(
        arena, span_after(buffer_span(&text), span_starts(buffer_span(&text), "\xef\xbb\xbf") ? 3 : 0));
    query->sql_file = path;
    buffer_free(&text);
    return ok || node_error(node, reader->error, "%s", reader->error->message);
}

bool read_query_command(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct query *query = query_of(reader, target);
    return set_truth(reader, node, query, TRUTH_COMMAND) && read_text(reader, node, key, &query->command);
}

bool read_query_truth(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct query *query = query_of(reader, target);
    return set_truth(reader, node, query, TRUTH_CALM_RUN) && read_choice(reader, node, key, &query->truth);
}

bool read_query_key(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct text_list *columns = &query_of(reader, target)->key;
    if (!read_texts(reader, node, key, columns)) {
        return false;
    }
    for (size_t i = 0; i < columns->count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (span_is_folded(span_of(columns->items[i]), columns->items[j])) {
                return node_error(node, reader->error, "'%s' is listed twice", columns->items[i]);
            }
        }
    }
    return true;
}

bool read_query_time(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    return read_text(reader, node, key, &query_of(reader, target)->time);
}

bool read_query_tolerances(struct reader *reader, const struct node *node, const struct key *key,
                           void *target)
{
    struct query *query = query_of(reader, target);
    if (!keys_expect(reader, node, NODE_MAP)) {
        return false;
    }
    query->tolerances = arena_new(reader->arena, node->count, sizeof *query->tolerances);
    for (const struct node *value = node->first; value != NULL; value = value->next) {
        struct column_tolerance *tolerance = &query->tolerances[query->tolerance_count++];
        if (!read_text(reader, value->name, key, &tolerance->column) ||
            !read_amount(reader, value, key, &tolerance->amount)) {
            return false;
        }
    }
    return true;
}

bool read_query_ignored(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    return read_texts(reader, node, key, &query_of(reader, target)->ignored);
}

bool read_query_timeout(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    return read_duration(reader, node, key, &query_of(reader, target)->timeout_ms);
}

bool query_locate(const struct query *query, const char *metric, int line, struct error *error)
{
    const struct node *node = query->node;
    error_add_prefix(error, "%s", metric);
    if (line > 0 && query->sql_file != NULL) {
        error_add_prefix(error, "%s:%d", query->sql_file, line);
    } else if (line > 0 && node->line > 0 && strchr(query->sql, '\n') != NULL) {
        /* A block of text begins on the line after its `|`. */
        error_add_prefix(error, "%s:%d", node->file, node->line + line);
    } else {
        node_locate(node, error);
    }
    return false;
}
