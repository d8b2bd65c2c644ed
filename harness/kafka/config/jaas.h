/* The line of Java's sasl.jaas.config, as librdkafka's settings. */
#ifndef KAFKA_CONFIG_JAAS_H
#define KAFKA_CONFIG_JAAS_H

#include "kafka/config/settings.h"

/* Puts the options of a PLAIN, SCRAM or OAuth module, and appends a note for what it leaves out. */
MUST_USE bool jaas_put_login(struct settings *settings, const char *line, bool expand_variables,
                             struct buffer *notes, struct error *error);

/* Call it once all settings are in. As in Java, an OAuth option counts only if no key gives the same. */
void jaas_finish(struct settings *settings);

#endif
