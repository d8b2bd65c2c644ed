/* The Java client's settings, in librdkafka's terms. */
#ifndef KAFKA_CONFIG_JAVA_SETTINGS_H
#define KAFKA_CONFIG_JAVA_SETTINGS_H

#include "kafka/config/settings.h"

/* Whether it is one of the keys that show settings to be Java's. */
bool java_owns(struct span name);

/* False, with nothing changed, if librdkafka has no equivalent. The keys of stores are left for
 * keystores_translate. */
bool java_translate(struct setting *setting, struct arena *arena);

/* Whether it names a class for the client credentials grant, which is ours without being asked for. */
bool java_is_implied(struct setting setting);

#endif
