/* What `mm67 inspect` prints of one file. */
#ifndef MM67_TOOLS_IMAGE_REPORT_H
#define MM67_TOOLS_IMAGE_REPORT_H

#include "program.h"

/* May reorder the file's images, so it comes after judging. */
void report_text(struct program *program, const struct target *target, bool each_image);
/* Of a file that was not `read`, only the name and the error. */
void report_json(const struct program *program, const struct target *target, bool read);

#endif
