/* Preloaded, it makes uname tell the kernel in FAKE_RELEASE and FAKE_VERSION. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *names)
{
    long result = syscall(SYS_uname, names);
    snprintf(names->release, sizeof(names->release), "%s", getenv("FAKE_RELEASE"));
    snprintf(names->version, sizeof(names->version), "%s", getenv("FAKE_VERSION"));
    return (int)result;
}
