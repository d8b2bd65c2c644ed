/* Draws the lists that fields such as lines[].qty are in. Each has up to three elements. */
#ifndef TRAFFIC_LIST_DRAW_H
#define TRAFFIC_LIST_DRAW_H

#include "traffic/field_draw.h"

/* Gives each such field the outermost list that holds it, as JSON. Requires draw->tree. */
void list_draw_all(struct field_draw *draw, struct drawn_event *event);

#endif
