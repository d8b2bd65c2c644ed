#include "report/report.h"

const struct report_file report_files[] = {
    {"report.json", report_json},
    {"report.html", report_html},
    {"junit.xml", report_junit},
    {"summary.md", report_markdown},
    {0},
};

size_t report_bug_length(const struct findings *findings, size_t first)
{
    const struct finding *head = &findings->items[first];
    size_t end = first + 1;
    while (end < findings->count && findings->items[end].severity == head->severity &&
           findings->items[end].metric == head->metric &&
           strcmp(findings->items[end].check, head->check) == 0 &&
           strcmp(findings->items[end].cause, head->cause) == 0) {
        end++;
    }
    return end - first;
}
