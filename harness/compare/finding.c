#include "compare/finding.h"

#include "base/text.h"

const char *const severity_names[] = {"fail", "warn", "accepted", NULL};
const char *const evidence_names[] = {"proven", "exact", "candidates", "none", NULL};

void findings_add(struct findings *findings, struct finding finding)
{
    PAGED_PUSH(findings->pager, *findings, finding);
}

void findings_free(struct findings *findings)
{
    pager_free(findings->pager, findings->items);
}

size_t findings_count(const struct findings *findings, const char *check, enum severity severity)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++) {
        count += findings->items[i].severity == severity && strcmp(findings->items[i].check, check) == 0;
    }
    return count;
}

void cell_group_text(struct buffer *out, const struct metric *metric, struct span group)
{
    struct unpacker in = unpacker_of(group);
    for (size_t i = 0; group.data != NULL && i < metric->group_by.count; i++) {
        struct span value = unpack_span(&in);
        buffer_printf(out, "%s%s=", i > 0 ? " " : "", metric->input->fields[metric->group_by.items[i]].path);
        text_add_printable(out, value.data != NULL ? value : span_of("(null)"));
    }
}
