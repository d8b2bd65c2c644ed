#include "results/result_row.h"
#include "spec/result_layout.h"

void row_request_columns(struct dump_request *request, const struct contract *contract,
                         const struct metric *metric, const struct layout *layout)
{
    request->cache = contract->inputs[0].wire.cache;
    const struct input *columns = metric->query != NULL ? metric->query->columns : NULL;
    for (size_t i = 0; columns != NULL && i < columns->field_count; i++) {
        const struct field *field = &columns->fields[i];
        const char *path = layout_column_path(layout, field->path);
        LIST_PUSH(request->columns, (struct column){path != NULL ? path : field->path, field->type,
                                                    layout_column_format(layout, field->path)});
    }
    for (size_t i = 0; columns == NULL && metric->query != NULL && i < metric->query->key.count; i++) {
        const char *path = layout_column_path(layout, metric->query->key.items[i]);
        LIST_PUSH(request->columns,
                  (struct column){path != NULL ? path : metric->query->key.items[i], FIELD_ANY});
    }
    const char *const times[] = {layout->time_path, "window_start", "window_end"};
    for (size_t i = layout->time_path == NULL;
         grid_has_windows(&metric->grid) && metric->query == NULL && i < COUNT_OF(times); i++) {
        LIST_PUSH(request->columns, (struct column){times[i], FIELD_TIMESTAMP, &layout->time_format});
    }
    for (size_t i = 0; i < metric->group_by.count; i++) {
        const struct field *field = &metric->input->fields[metric->group_by.items[i]];
        LIST_PUSH(request->columns,
                  (struct column){layout->group_paths[i] != NULL ? layout->group_paths[i] : field->path,
                                  field->type, &field->format});
    }
    for (size_t i = 0; i < metric->measure_count; i++) {
        const struct measure *measure = &metric->measures[i];
        bool whole = measure->kind == MEASURE_COUNT || measure->kind == MEASURE_COUNT_DISTINCT;
        LIST_PUSH(request->columns,
                  (struct column){layout->measure_paths[i] != NULL ? layout->measure_paths[i] : measure->name,
                                  whole ? FIELD_INTEGER : FIELD_DECIMAL});
    }
    /* Where `metric` is a group or a measure, `_metric` is not another spelling of it. */
    bool has_metric = false;
    for (size_t i = 0; i < request->columns.count; i++) {
        has_metric |= strcmp(request->columns.items[i].name, "metric") == 0;
    }
    const char *const others[] = {layout->status_path, layout->version_path, has_metric ? "_metric" : NULL};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i] != NULL) {
            LIST_PUSH(request->columns, (struct column){others[i], FIELD_ANY});
        }
    }
}
