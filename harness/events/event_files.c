#include "events/event_files.h"

#include "base/file.h"
#include "events/input_merge.h"

static bool refuse_name(const char *value, const char *flag, const struct contract *contract,
                        struct error *error)
{
    struct arena arena = {0};
    error_write(error, ERROR_INPUT, "%s %s names none of the contract's inputs (%s); write %s INPUT=FILE",
                flag, value, contract_input_names(contract, &arena), flag);
    arena_free(&arena);
    return false;
}

bool event_files_assign(const char *paths[INPUTS_MAX], struct text_list given, const char *flag,
                        const struct contract *contract, struct error *error)
{
    for (size_t i = 0; i < given.count; i++) {
        struct span path = span_of(given.items[i]);
        struct span name = span_split(&path, '=');
        int input = path.data != NULL ? contract_find_input(contract, name) : -1;
        if (contract->input_count == 1 && (input < 0 || file_exists(given.items[i]))) {
            if (path.data != NULL && !file_exists(given.items[i]) && file_is_regular(path.data)) {
                return refuse_name(given.items[i], flag, contract, error);
            }
            input = 0;
            path = span_of(given.items[i]);
        }
        if (input < 0) {
            return refuse_name(given.items[i], flag, contract, error);
        }
        if (paths[input] != NULL || path.length == 0) {
            return error_set(error, "%s needs exactly one file for the input %s", flag,
                             contract->inputs[input].name);
        }
        paths[input] = path.data;
    }
    size_t standard_inputs = 0;
    for (size_t i = 0; i < contract->input_count; i++) {
        standard_inputs += span_is(span_of(paths[i]), "-");
    }
    return standard_inputs < 2 || error_set(error, "only one file can be standard input (-)");
}

bool event_files_require(const char *const *paths, const char *flag, const struct contract *contract,
                         struct error *error)
{
    for (size_t i = 0; i < contract->input_count; i++) {
        const char *name = contract->inputs[i].name;
        if (paths[i] == NULL) {
            return error_set(error, "%s names no file for the input %s; add %s %s=FILE", flag, name, flag,
                             name);
        }
    }
    return true;
}

static bool read_file(const struct event_files *files, size_t input, struct record_sink sink,
                      struct error *error)
{
    const struct setup *setup = files->setup;
    struct dump_request request = {.path = files->paths[input],
                                   .resources = setup->resources,
                                   .encoding = setup->encoding,
                                   .hints = files->hints};
    dump_request_events(&request, &setup->contract->inputs[input]);
    bool ok = request.path == NULL || dump_read(&request, sink, error);
    buffer_add(files->notes, buffer_span(&request.notes));
    dump_request_free(&request);
    return ok;
}

bool event_files_read(const struct event_files *files, struct record_sink sink, struct error *error)
{
    struct input_merge *merge = input_merge_new(files->setup, sink);
    bool ok = true;
    for (size_t i = 0; ok && i < files->setup->contract->input_count; i++) {
        ok = read_file(files, i, input_merge_sink(merge, i), error);
    }
    ok = ok && input_merge_drain(merge, error);
    input_merge_free(merge);
    return ok;
}
