/* Whether a kernel that may overlap its predecessor should. On a stream it always gains. In a graph
 * it gains only behind a kernel that releases it early, and else starts 0.2 us later on an H100. */
#ifndef MM67_DEVICE_OVERLAP_H
#define MM67_DEVICE_OVERLAP_H

#include <stdbool.h>

struct mm67_overlap {
    bool gains, captured;
};

/* For the stream's next kernel. */
struct mm67_overlap mm67_overlap_on(void *stream);

/* Says that the kernel which this thread has just captured releases the next one early. */
void mm67_note_release(void *stream);

#endif
