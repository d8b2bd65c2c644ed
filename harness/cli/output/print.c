#include "cli/output/print.h"

#include "base/text.h"

const struct flag printout_flags[] = {
    {"--json", NULL, "print one line of JSON, and nothing else"},
    {0},
};

void printout_begin(struct printout *printout, const struct invocation *invocation)
{
    bool json = invocation->console.prints_json;
    spill_open(&printout->spill, invocation->workflow.resources);
    printout->text = (struct spool){&printout->spill.pool};
    printout->listing = (struct listing){&printout->text.open, json ? LISTING_JSON : LISTING_TEXT,
                                         &printout->spill, &printout->text};
    buffer_add_text(&printout->text.open, json ? "{" : "");
}

bool printout_end(struct printout *printout, bool ok, struct error *error)
{
    struct spool_reader reader = {&printout->text};
    buffer_add_text(&printout->text.open, printout->listing.form == LISTING_JSON ? "}\n" : "");
    for (struct span piece; ok && spill_next_text(&printout->spill, &reader, &piece);) {
        ok = console_print(piece, error);
    }
    ok = ok && spill_check(&printout->spill, error);
    spool_reader_close(&reader);
    spool_clear(&printout->text);
    spill_close(&printout->spill);
    return ok;
}

bool printout_lines(struct span text, struct error *error)
{
    struct buffer safe = {0};
    while (text.length > 0) {
        struct span line = span_split(&text, '\n');
        line.length -= line.length > 0 && line.data[line.length - 1] == '\r';
        text_add_printable(&safe, line);
        buffer_add_char(&safe, '\n');
    }
    return console_print_and_free(&safe, error);
}
