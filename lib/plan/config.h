/* A config as text: its kernel's name, its cluster, and the fields that it uses.
 *
 *     sm90_bf16_128x256x64,c2x1,streamk1      fma_f32_64x64x32,c1x1,tailk12 */
#ifndef MM67_PLAN_CONFIG_H
#define MM67_PLAN_CONFIG_H

#include "base/family.h"

enum { MM67_CONFIG_TEXT = 160 }; /* bytes that hold any */

void mm67_config_print(char text[MM67_CONFIG_TEXT], const struct mm67_config *config);

/* The fields may come in any order, and a name alone leaves them all 0. Whether they suit a product
 * is for the planner to say. */
mm67_status mm67_config_parse(struct mm67_config *config, const struct mm67_target *target,
                              const char *text);

bool mm67_config_equals(const struct mm67_config *a, const struct mm67_config *b);

#endif
