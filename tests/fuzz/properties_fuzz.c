/* Input: a file of client settings, read under Java's name for one and under another. Key stores are not
 * opened, since the input would choose their paths. */
#include "fuzz.h"
#include "kafka/config/jaas.h"
#include "kafka/config/oauth_settings.h"
#include "kafka/config/properties.h"

static void read_as(const char *source, struct span text)
{
    struct settings settings = {0};
    struct settings received = {0};
    struct buffer *packed = fuzz_buffer();
    struct error error = {0};
    if (properties_add_text(&settings, source, text, fuzz_buffer(), &error)) {
        jaas_finish(&settings);
        oauth_translate(&settings);
        settings_pack(&settings, packed);
        REQUIRE(settings_add_lines(&received, source, buffer_span(packed), &error));
        REQUIRE(received.pairs.count == settings.pairs.count);
    } else {
        REQUIRE(span_starts(span_of(error.message), source));
    }
    settings_redact(&settings, text, fuzz_buffer());
    settings_free(&received);
    settings_free(&settings);
}

void fuzz_one(struct span input, struct arena *arena)
{
    (void)arena;
    /* librdkafka loads a library as soon as plugin.library.paths names one. */
    if (span_contains(input, span_of("plugin"))) {
        return;
    }
    read_as("client.properties", input);
    read_as("kcat.conf", input);
}
