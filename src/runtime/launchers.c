/* Goes by what a program imports. One that is linked statically shows nothing. */
#include "runtime/launchers.h"

#include "base/vec.h"
#include "binary/exports.h"

bool is_launcher(const struct binary *binary)
{
    static const char *const calls[] = { "execl",  "execle", "execlp",      "execv",
                                         "execve", "execvp", "execvpe",     "fexecve",
                                         "popen",  "system", "posix_spawn", "posix_spawnp" };
    return binary_debug_slot(binary) && binary_imports_any(binary, calls, ARRAY_LEN(calls));
}
