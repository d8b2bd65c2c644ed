#include "examine/catalog_page.h"

#include "base/file.h"
#include "base/local_time.h"
#include "history/past_runs.h"
#include "report/html/data.h"
#include "report/html/template.h"

enum {
    RUNS_SHOWN = 1000, /* of each kind, for each metric */
    RESTATEMENTS_SHOWN = 100
};

struct catalog_page {
    struct history *history;
    const char *folder;
    struct buffer data;
    struct arena arena;
};

static void write_run(struct catalog_page *page, const struct past_run *run)
{
    struct buffer *out = &page->data;
    const struct catalog_verdict *verdict = &run->verdict;
    const char *report =
        verdict->packet != NULL
            ? file_join(&page->arena, file_folder(&page->arena, verdict->packet), "report.html")
            : NULL;
    json_open(out, NULL, '{');
    json_put_integer(out, "at", verdict->at_ms);
    page_put_name(out, "verdict", verdict->verdict);
    page_put_name(out, "source", verdict->source);
    json_put_integer(out, "compared", verdict->compared);
    json_put_integer(out, "mismatched", verdict->mismatched);
    if (!span_is(span_of(verdict->verdict), verdict_names[VERDICT_PASS])) {
        page_put_sentence(out, "summary", run->summary);
    }
    if (report != NULL && file_exists(report)) {
        page_put_sentence(out, "report", file_relative(&page->arena, page->folder, report));
    }
    json_open(out, "totals", '[');
    for (size_t i = 0; i < run->total_count; i++) {
        const struct past_total *total = &run->totals[i];
        const char *const texts[] = {total->measure, total->expected, total->published, total->over,
                                     total->under};
        json_open(out, NULL, '[');
        for (size_t j = 0; j < COUNT_OF(texts); j++) {
            page_put_name(out, NULL, texts[j]);
        }
        buffer_add_char(out, ']');
    }
    buffer_add_text(out, "]}");
}

/* Returns whether older ones are left out. */
static bool write_runs(struct catalog_page *page, const struct catalog_entry *entry, bool drills)
{
    struct past_runs runs = past_runs_read(page->history, entry, drills, RUNS_SHOWN);
    json_open(&page->data, drills ? "drills" : "reconciliations", '[');
    for (size_t i = 0; i < runs.count; i++) {
        write_run(page, &runs.items[i]);
    }
    buffer_add_char(&page->data, ']');
    return runs.is_cut;
}

static void write_metric(struct catalog_page *page, const struct catalog_entry *entry)
{
    struct buffer *out = &page->data;
    struct catalog_record record = catalog_look_up(page->history, entry);
    json_open(out, NULL, '{');
    page_put_name(out, "name", entry->metric);
    page_put_name(out, "contract", entry->contract);
    page_put_sentence(out, "definition", entry->definition);
    page_put_sentence(out, "computation", entry->computation);
    page_put_name(out, "owner", entry->owner != NULL ? entry->owner : entry->contact);
    page_put_name(out, "sla", entry->sla);
    json_put_integer(out, "openItems", record.open_items);
    bool is_cut = write_runs(page, entry, false);
    is_cut |= write_runs(page, entry, true);
    json_put_boolean(out, "isCut", is_cut);
    json_open(out, "restatements", '[');
    for (size_t age = 1; age <= LESSER(record.restatement_count, RESTATEMENTS_SHOWN); age++) {
        const struct restatement *restatement = &record.restatements[record.restatement_count - age];
        json_open(out, NULL, '{');
        json_put_integer(out, "at", restatement->at_ms);
        json_put_integer(out, "windows", GREATER(restatement->windows, 0));
        page_put_name(out, "cause", restatement->cause);
        page_put_name(out, "approver", restatement->approver);
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, "]}");
}

bool catalog_page_write(const char *path, const struct catalog *catalog, struct history *history,
                        int64_t now_ms, struct error *error)
{
    struct catalog_page page = {history};
    struct buffer text = {0};
    page.folder = file_folder(&page.arena, path);
    bool ok = file_make_folder(page.folder, error);
    if (ok) {
        buffer_add_text(&page.data, "{\"metrics\":[");
        for (size_t i = 0; i < catalog->count; i++) {
            write_metric(&page, &catalog->items[i]);
        }
        buffer_add_text(&page.data, "]}");
        const char *when = local_time_in_words(&page.arena, NULL, calendar_floor(now_ms, MINUTE_MS));
        template_fill(&text, "reports/catalog.html",
                      (const struct template_slot[]){{"when", arena_printf(&page.arena, "%s UTC", when)},
                                                     {"data", .markup = &page.data},
                                                     {0}});
        ok = file_write(path, buffer_span(&text), error);
    }
    buffer_free(&text);
    buffer_free(&page.data);
    arena_free(&page.arena);
    return ok;
}
