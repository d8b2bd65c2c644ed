/* Client settings as users give them: a file of librdkafka's or Java's, or one key=value. Variables are
 * expanded and Java's names translated. Each function appends a line to `notes` for what it cannot carry
 * over, and no message or note quotes a value. */
#ifndef KAFKA_CONFIG_PROPERTIES_H
#define KAFKA_CONFIG_PROPERTIES_H

#include "kafka/config/settings.h"

/* The text is read as Java reads it if `source` ends in .properties or a key is Java's alone. */
MUST_USE bool properties_add_text(struct settings *settings, const char *source, struct span text,
                                  struct buffer *notes, struct error *error);
MUST_USE bool properties_add_file(struct settings *settings, const char *path, struct buffer *notes,
                                  struct error *error);
MUST_USE bool properties_add_pair(struct settings *settings, struct span assignment, struct buffer *notes,
                                  struct error *error);

/* Call it after the last of those: it translates what takes several settings, such as a trust store. */
MUST_USE bool properties_finish(struct settings *settings, struct error *error);

#endif
