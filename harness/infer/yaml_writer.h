/* A draft as commented YAML. */
#ifndef INFER_YAML_WRITER_H
#define INFER_YAML_WRITER_H

#include "infer/draft.h"

#define COMPOSED_CONTRACT "contract.yaml"
#define COMPOSED_PIPELINE "pipeline.yaml"

/* The file for the schema of the events' keys or values, and its content. */
const char *yaml_writer_schema_name(struct arena *arena, const struct schema *schema, enum record_part part);
void yaml_writer_schema(struct buffer *out, const struct schema *schema);

void yaml_writer_contract(struct buffer *out, const struct draft *draft);
void yaml_writer_pipeline(struct buffer *out, const struct draft *draft);

#endif
