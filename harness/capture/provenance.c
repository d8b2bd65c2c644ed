#include "capture/provenance.h"

#include <inttypes.h>

#include "base/clock.h"

void provenance_record(struct packet_writer *writer, const struct cluster *cluster)
{
    packet_set_text(writer, META_CLUSTER, cluster_kind_names[cluster_kind(cluster)]);
    packet_set_integer(writer, META_STARTED, clock_wall_ms());
    packet_set_text(writer, META_VERSION "librdkafka", cluster_librdkafka_version());
    if (cluster_broker_version(cluster) != NULL) {
        packet_set_text(writer, META_VERSION "broker", cluster_broker_version(cluster));
    }
}

const char *provenance_offsets(struct arena *arena, const struct topics *topics,
                               const struct position *positions, size_t count)
{
    struct buffer members = {0};
    for (size_t i = 0; i < count; i++) {
        if (positions[i].offset >= 0) {
            buffer_separate(&members, ",");
            buffer_printf(&members, "\"%s%" PRId32 "\":%" PRId64,
                          topics->items[topics_find_input(topics, positions[i].topic)].prefix,
                          positions[i].partition, positions[i].offset);
        }
    }
    const char *text = arena_printf(arena, "{%s}", buffer_text(&members));
    buffer_free(&members);
    return text;
}
