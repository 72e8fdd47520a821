/* The names of the system calls that the headers of the build know. */
#include "unwind/arch_probes.h"

static const char *const names[] = {
#include <syscall_names.h>
};

const char *arch_syscall_name(uint32_t number)
{
    return number < ARRAY_LEN(names) ? names[number] : NULL;
}
