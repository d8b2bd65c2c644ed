#include "history/catalog.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/flags/shared.h"
#include "cli/output/print.h"
#include "examine/catalog_page.h"
#include "wire/json/write.h"

static const struct flag flags[] = {
    {"--history", "FILE", "add what this history knows; with no FILE operand, list all of its metrics"},
    {"--metric", "NAME", "list only this metric"},
    {"--html", "FILE", "with --history: also write a page of each metric's verdicts and drift over time"},
    ENCODING_FLAG,
    {0},
};

struct catalog_files {
    struct catalog catalog;
    LIST(struct setup *) setups;
    struct history *history; /* NULL without --history */
};

static bool is_listed(const struct catalog *catalog, const struct catalog_entry *entry)
{
    for (size_t i = 0; i < catalog->count; i++) {
        if (strcmp(catalog->items[i].contract, entry->contract) == 0 &&
            strcmp(catalog->items[i].metric, entry->metric) == 0) {
            return true;
        }
    }
    return false;
}

static bool add_file(struct catalog_files *files, const char *path, struct invocation *invocation,
                     struct error *error)
{
    enum document document = DOCUMENT_CONTRACT;
    struct setup_request request = workflow_setup_request(&invocation->workflow);
    struct setup *setup = NULL;
    if (!setup_classify(path, request.encoding, &document, error)) {
        return false;
    }
    request.sources[document].path = path;
    if (!setup_load(&setup, &request, error)) {
        return false;
    }
    LIST_PUSH(files->setups, setup);
    for (size_t i = 0; i < setup->contract->metric_count; i++) {
        struct catalog_entry entry =
            catalog_describe(setup->contract, &setup->contract->metrics[i], &invocation->arena);
        if (!is_listed(&files->catalog, &entry)) {
            LIST_PUSH(files->catalog, entry);
        }
    }
    return true;
}

static bool keep_only(struct catalog *catalog, const char *metric, struct error *error)
{
    struct nearest nearest = {.word = metric};
    size_t kept = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        nearest_offer(&nearest, catalog->items[i].metric);
        if (strcmp(catalog->items[i].metric, metric) == 0) {
            catalog->items[kept++] = catalog->items[i];
        }
    }
    catalog->count = kept;
    if (kept == 0 && nearest.best != NULL) {
        return error_set(error, "there is no metric '%s'; did you mean '%s'?", metric, nearest.best);
    }
    return kept > 0 || error_set(error, "there is no metric '%s'", metric);
}

static bool gather(struct catalog_files *files, struct invocation *invocation, struct error *error)
{
    const char *path = invocation_text(invocation, "--history");
    if (path == NULL && invocation->operands.count == 0) {
        return error_set(error,
                         "name a contract or pipeline file, or a history with --history FILE, or both");
    }
    for (size_t i = 0; i < invocation->operands.count; i++) {
        if (!add_file(files, invocation->operands.items[i], invocation, error)) {
            return false;
        }
    }
    if (path != NULL && !history_open(&files->history, path, HISTORY_READ, error)) {
        return false;
    }
    if (invocation->operands.count == 0) {
        catalog_read(files->history, &files->catalog);
    }
    const char *metric = invocation_text(invocation, "--metric");
    return metric == NULL || keep_only(&files->catalog, metric, error);
}

static void show_names(struct listing *listing, const char *column, struct text_list names)
{
    if (listing->form != LISTING_TEXT) {
        listing_texts(listing, column, names, SIZE_MAX);
        return;
    }
    struct buffer text = {0};
    for (size_t i = 0; i < names.count; i++) {
        buffer_separate(&text, ", ");
        buffer_add_text(&text, names.items[i]);
    }
    listing_span(listing, column, buffer_span(&text));
    buffer_free(&text);
}

static void show_description(struct listing *listing, const struct catalog_entry *entry)
{
    listing_open_record(listing, NULL, entry->metric);
    if (listing->form != LISTING_TEXT) {
        listing_text(listing, "metric", entry->metric);
    }
    listing_text(listing, "contract", entry->contract);
    listing_text(listing, "version", entry->version);
    listing_text(listing, "definition", entry->definition);
    listing_text(listing, "computation", entry->computation);
    listing_text(listing, "owner", entry->owner);
    listing_text(listing, "contact", entry->contact);
    listing_text(listing, "class", entry->class_name);
    listing_text(listing, "sla", entry->sla);
    show_names(listing, "upstream", entry->upstream);
    show_names(listing, "downstream", entry->downstream);
}

/* `record` is NULL with no history, where nothing was observed. */
static void show_last_verdict(struct listing *listing, const struct catalog_record *record)
{
    const struct catalog_verdict *last =
        record != NULL && record->last.verdict != NULL ? &record->last : NULL;
    const char *none = record != NULL ? "never judged" : "not observed; give --history";
    listing_text(listing, "last_verdict",
                 last != NULL                    ? last->verdict
                 : listing->form == LISTING_TEXT ? none
                                                 : NULL);
    listing_time(listing, "judged_at", last != NULL ? last->at_ms : TIME_NONE);
    listing_text(listing, "judged_by", last != NULL ? last->source : NULL);
    listing_text(listing, "packet", last != NULL ? last->packet : NULL);
    const struct {
        const char *column;
        bool known;
        int64_t value;
    } counts[] = {{"compared", last != NULL, last != NULL ? last->compared : 0},
                  {"mismatched", last != NULL, last != NULL ? last->mismatched : 0},
                  {"open_items", record != NULL, record != NULL ? record->open_items : 0}};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i].known) {
            listing_integer(listing, counts[i].column, counts[i].value);
        } else {
            listing_text(listing, counts[i].column, NULL);
        }
    }
}

static void show_restatements(struct listing *listing, const char *title, const struct catalog_record *record)
{
    listing_open(listing, "restatements", title);
    for (size_t i = 0; i < record->restatement_count; i++) {
        const struct restatement *restatement = &record->restatements[i];
        listing_time(listing, "at", restatement->at_ms);
        listing_text(listing, "version", restatement->version);
        listing_time(listing, "since", restatement->since_ms);
        listing_time(listing, "until", restatement->until_ms);
        listing_integer(listing, "windows", restatement->windows);
        listing_text(listing, "cause", restatement->cause);
        listing_text(listing, "approver", restatement->approver);
        listing_text(listing, "target", restatement->target);
        listing_text(listing, "packet", listing->form == LISTING_TEXT ? NULL : restatement->packet);
        listing_end_row(listing);
    }
    listing_close(listing);
}

static void show(struct listing *listing, const struct catalog_files *files, struct arena *arena)
{
    bool json = listing->form != LISTING_TEXT;
    if (json) {
        json_open(listing->out, "metrics", '[');
    } else if (files->catalog.count == 0) {
        listing_say(listing, "The history has no metric yet.");
    }
    for (size_t i = 0; i < files->catalog.count; i++) {
        const struct catalog_entry *entry = &files->catalog.items[i];
        struct catalog_record record =
            files->history != NULL ? catalog_look_up(files->history, entry) : (struct catalog_record){0};
        if (json) {
            json_open(listing->out, NULL, '{');
        }
        show_description(listing, entry);
        show_last_verdict(listing, files->history != NULL ? &record : NULL);
        listing_close(listing);
        show_restatements(listing, arena_printf(arena, "Restatements of %s", entry->metric), &record);
        buffer_add_text(listing->out, json ? "}" : "");
    }
    buffer_add_text(listing->out, json ? "]" : "");
}

/* The name is checked so that a slip cannot replace the history or a contract. */
static bool write_page(const struct catalog_files *files, const char *path, struct error *error)
{
    const char *suffix = strrchr(path, '.');
    if (files->history == NULL) {
        return error_set(error, "--html draws what a history knows, so it needs --history FILE");
    }
    if (suffix == NULL || strcmp(suffix, ".html") != 0) {
        return error_set(error, "--html needs the name of a file that ends in .html");
    }
    return catalog_page_write(path, &files->catalog, files->history, clock_wall_ms(), error);
}

static bool run(struct invocation *invocation, struct error *error)
{
    struct catalog_files files = {0};
    struct printout printout;
    printout_begin(&printout, invocation);
    const char *page = invocation_text(invocation, "--html");
    bool ok = gather(&files, invocation, error) && (page == NULL || write_page(&files, page, error));
    if (ok) {
        show(&printout.listing, &files, &invocation->arena);
    }
    ok = history_close(files.history, ok, error);
    for (size_t i = 0; i < files.setups.count; i++) {
        setup_free(files.setups.items[i]);
    }
    free(files.setups.items);
    free(files.catalog.items);
    return printout_end(&printout, ok, error);
}

const struct command command_catalog = {
    .name = "catalog",
    .operands = "[FILE...]",
    .most_operands = SIZE_MAX,
    .summary =
        "List each metric's definition, owner, service levels, lineage, last verdict and restatements.",
    .examples = "paritydrill catalog --history history.db\n"
                "paritydrill catalog --history history.db --html metrics.html\n"
                "paritydrill catalog contract.yaml --history history.db --metric hourly_sales",
    .flags = {flags, printout_flags},
    .run = run,
};
