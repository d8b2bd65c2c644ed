/* Filters in SQL, as codec/filter.h applies them. Each is true for the events that pass. */
#ifndef SQL_CONDITIONS_H
#define SQL_CONDITIONS_H

#include "sql/script.h"

const char *conditions_listed(struct script *script, int field, const struct literal_list *literals);
const char *conditions_of(struct script *script, const struct filter *filter);

#endif
