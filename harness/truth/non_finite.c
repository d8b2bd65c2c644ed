#include "truth/non_finite.h"

static size_t word_length(struct span rest)
{
    static const char *const words[] = {"NaN", "-NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (span_starts(rest, words[i])) {
            return strlen(words[i]);
        }
    }
    return 0;
}

static bool take_record(void *context, const struct record *original, struct error *error)
{
    struct non_finite_quoter *quoter = context;
    struct span rest = original->value;
    if (!span_starts(rest, "{") ||
        (!span_contains(rest, span_of("NaN")) && !span_contains(rest, span_of("Infinity")))) {
        return quoter->sink.take(quoter->sink.context, original, error);
    }
    quoter->text.length = 0;
    for (bool in_string = false; rest.length > 0;) {
        size_t word = in_string ? 0 : word_length(rest);
        size_t length = word > 0 ? word : rest.data[0] == '\\' ? LESSER(rest.length, 2) : 1;
        in_string = in_string != (rest.data[0] == '"');
        buffer_add_text(&quoter->text, word > 0 ? "\"" : "");
        buffer_add(&quoter->text, (struct span){rest.data, length});
        buffer_add_text(&quoter->text, word > 0 ? "\"" : "");
        rest = span_after(rest, length);
    }
    struct record record = *original;
    record.value = buffer_span(&quoter->text);
    return quoter->sink.take(quoter->sink.context, &record, error);
}

struct record_sink non_finite_sink(struct non_finite_quoter *quoter)
{
    return (struct record_sink){take_record, quoter};
}
