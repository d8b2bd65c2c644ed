/* Events made up from an Avro schema, as the sample of a user who has none. */
#ifndef INFER_SPECIMEN_H
#define INFER_SPECIMEN_H

#include "infer/sample.h"

MUST_USE bool specimen_fill(struct sample *sample, const struct shelved *schema, struct error *error);

#endif
