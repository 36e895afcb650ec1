/* An LD_PRELOAD library that denies cross-memory attach, as a container's seccomp filter does. */
#include <errno.h>
#include <stdio.h>
#include <sys/types.h>

static ssize_t deny_access(void)
{
    fprintf(stderr, "refused a single copy\n");
    errno = EPERM;
    return -1;
}

ssize_t process_vm_readv(pid_t, const void *, size_t, const void *, size_t, size_t)
{
    return deny_access();
}

ssize_t process_vm_writev(pid_t, const void *, size_t, const void *, size_t, size_t)
{
    return deny_access();
}
