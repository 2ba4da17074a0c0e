#ifndef MM67_API_OPTIONS_H
#define MM67_API_OPTIONS_H

#include <mm67.h>

/* Checks the caller's options, which may be NULL or from another release, and gives them in this
 * release's form. */
mm67_status mm67_options_read(mm67_options *options, const mm67_options *given);

#endif
