#ifndef MM67_DEVICE_LAUNCH_H
#define MM67_DEVICE_LAUNCH_H

#include "base/launch.h"

#include <mm67.h>

/* Completes the params and enqueues the kernel. The GPU is current. */
mm67_status mm67_launch(struct mm67_launch *launch, void *stream);

mm67_status mm67_encode_map(const struct mm67_map_request *request);

#endif
