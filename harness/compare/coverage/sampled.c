#include "compare/coverage/sampled.h"

static bool take_group(void *context, const struct record *record, struct error *error)
{
    (void)error;
    (void)interner_add(context, record->key.data != NULL ? record->key : span_of(""));
    return true;
}

bool sampled_read(struct sampled *sampled, const struct analysis *analysis, const struct metric *metric,
                  struct error *error)
{
    struct buffer stream = {0};
    buffer_printf(&stream, STREAM_SAMPLED "%s", metric->name);
    *sampled = (struct sampled){facts_integer(analysis->facts, META_SAMPLE, INT64_MAX),
                                facts_stream(analysis->facts, buffer_text(&stream)) != NULL};
    bool ok = !sampled->is_listed || packet_read(analysis->packet, buffer_text(&stream),
                                                 (struct record_sink){take_group, &sampled->groups}, error);
    buffer_free(&stream);
    return ok;
}

void sampled_free(struct sampled *sampled)
{
    interner_free(&sampled->groups);
}

bool sampled_has(const struct sampled *sampled, struct span group)
{
    return sampled->is_listed && group.length > 0 ? interner_find(&sampled->groups, group) != INTERNER_ABSENT
                                                  : cell_group_is_sampled(group, sampled->share_ppm);
}

bool sampled_list(struct interner *groups, const struct analysis *analysis, size_t metric,
                  struct error *error)
{
    struct sampled sampled;
    bool ok = sampled_read(&sampled, analysis, &analysis->contract->metrics[metric], error);
    for (size_t i = 0; ok && i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        for (uint32_t cell = 0; comparison->metric_index == metric && cell < comparison->cells.count;
             cell++) {
            struct span group = cell_table_key(&comparison->expected, cell).group;
            if (group.length > 0 && sampled_has(&sampled, group)) {
                (void)interner_add(groups, group);
            }
        }
    }
    sampled_free(&sampled);
    return ok;
}
