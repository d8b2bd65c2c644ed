#include "report/roster.h"

#include <json-c/json.h>

#include "report/escape.h"

static bool is_taken(const struct roster *roster, const char *name)
{
    for (size_t i = 0; i < roster->runs.count; i++) {
        if (strcmp(roster->runs.items[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

void roster_add(struct roster *roster, const char *name, const char *folder, struct span report,
                const char *problem)
{
    struct arena *arena = &roster->arena;
    struct buffer plain = {0};
    escape_plain(&plain, span_of(name), NAME_BYTES_SHOWN);
    struct roster_run run = {
        arena_text(arena, buffer_span(&plain)),
        .problem = arena_text(arena, span_of(problem != NULL ? problem : "it wrote no report"))};
    for (int number = 2; is_taken(roster, run.name); number++) {
        run.name = arena_printf(arena, "%s-%d", buffer_text(&plain), number);
    }
    if (folder != NULL) {
        run.folder =
            arena_text(arena, span_of(strrchr(folder, '/') != NULL ? strrchr(folder, '/') + 1 : folder));
    }
    if (report.data != NULL && report.length < INT32_MAX) {
        struct json_tokener *tokener = json_tokener_new();
        if (tokener == NULL) {
            memory_exhausted();
        }
        run.report = json_tokener_parse_ex(tokener, report.data, (int)report.length);
        json_tokener_free(tokener);
    }
    /* A hunt may have thousands of runs, and `causes` and `events` sum these up. */
    static const char *const bulk[] = {"findings", "bad_records", "checkpoints", "lateness"};
    for (size_t i = 0; i < COUNT_OF(bulk); i++) {
        if (roster_member(run.report, bulk[i]) != NULL) {
            json_object_object_del(run.report, bulk[i]);
        }
    }
    LIST_PUSH(roster->runs, run);
    buffer_free(&plain);
}

void roster_release(struct roster *roster)
{
    for (size_t i = 0; i < roster->runs.count; i++) {
        (void)json_object_put(roster->runs.items[i].report);
    }
    free(roster->runs.items);
    arena_free(&roster->arena);
}

const char *roster_verdict(const struct roster_run *run)
{
    const char *verdict = roster_text(run->report, "verdict");
    return verdict != NULL ? verdict : "error";
}

struct json_object *roster_member(struct json_object *object, const char *name)
{
    struct json_object *member = NULL;
    return json_object_object_get_ex(object, name, &member) ? member : NULL;
}

const char *roster_text(struct json_object *object, const char *name)
{
    return json_object_get_string(roster_member(object, name));
}

size_t roster_length(struct json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}
