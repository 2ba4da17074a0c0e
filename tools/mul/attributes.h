/* What a file has beside its contents: owner, group, mode, ACLs and other extended attributes. */
#ifndef MM67_TOOLS_MUL_ATTRIBUTES_H
#define MM67_TOOLS_MUL_ATTRIBUTES_H

#include <stdbool.h>
#include <sys/stat.h>

/* Gives the new file `fd` those of the file at `path`, whose status is `old`. False if this user or
 * the file system cannot give them all. */
bool attributes_copy(int fd, const char *path, const struct stat *old);

#endif
