#include "attributes.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool copy_extended(int fd, const char *path)
{
    static char names[XATTR_LIST_MAX];
    static char value[XATTR_SIZE_MAX];

    /* The directory's default ACL may have given the new file rights that the old one lacks. */
    static const char acl[] = "system.posix_acl_access";
    if (fgetxattr(fd, acl, NULL, 0) > 0 && fremovexattr(fd, acl) != 0)
        return false;

    ssize_t length = listxattr(path, names, sizeof names);
    if (length < 0)
        return errno == ENOTSUP;
    for (const char *name = names; name < names + length; name += strlen(name) + 1) {
        ssize_t size = getxattr(path, name, value, sizeof value);
        if (size < 0 || fsetxattr(fd, name, value, (size_t)size, 0) != 0)
            return false;
    }
    return true;
}

/* File systems without owners or modes refuse to set them, so only a difference is set. */
bool attributes_copy(int fd, const char *path, const struct stat *old)
{
    struct stat now;
    if (fstat(fd, &now) != 0)
        return false;
    bool same_owner = now.st_uid == old->st_uid && now.st_gid == old->st_gid;
    return (same_owner || fchown(fd, old->st_uid, old->st_gid) == 0) && copy_extended(fd, path) &&
           (now.st_mode == old->st_mode || fchmod(fd, old->st_mode & ALLPERMS) == 0);
}
