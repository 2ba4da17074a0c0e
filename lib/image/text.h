#ifndef MM67_IMAGE_TEXT_H
#define MM67_IMAGE_TEXT_H

#include <stdio.h>
#include <string.h>

/* Adds to the text in a char array, as far as it fits. */
#define MM67_APPEND(array, ...)                                                                    \
    snprintf((array) + strlen(array), sizeof(array) - strlen(array), __VA_ARGS__)

#endif
