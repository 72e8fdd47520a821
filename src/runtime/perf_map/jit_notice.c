/* Each text follows the process's name. A jitdump file is blamed before a perf map. */
#include "runtime/perf_map/jit_notice.h"

#include "base/alloc.h"
#include "base/scope.h"

/* Takes over `text`. */
static struct missing_cause cause(const char *topic, char *text)
{
    return (struct missing_cause){ MISSING_IN_JIT_CODE, text, topic };
}

struct missing_cause jit_notice_of_ambiguous(void)
{
    return cause("ambiguous code",
                 alloc_string("had different code at one address, and its files do not tell which "
                              "ran when; have it write a jitdump file, which has times"));
}

struct missing_cause jit_notice_of_unlisted(const struct jit_program *program,
                                            const struct jit_listings *listings, const char *remedy)
{
    if (listings->dump_fault)
        return cause("refused jitdump", alloc_printf("runs generated code, but %s; %s instead",
                                                     listings->dump_fault, remedy));
    if (program->dumps.len)
        return cause("partial jitdump",
                     alloc_printf("runs generated code that %s does not list; a runtime may hold "
                                  "its records back until it exits by itself, so let it do that, "
                                  "or %s",
                                  program->dumps.items[program->dumps.len - 1].dump->path, remedy));
    AUTO_FREE char *path = jit_program_map_path(program);
    if (listings->map_fault)
        return cause("refused perf map",
                     alloc_printf("runs generated code, but %s %s; remove that file, and %s", path,
                                  listings->map_fault, remedy));
    if (program->maps.len)
        return cause("partial perf map",
                     alloc_printf("runs generated code that %s does not list; have the map written "
                                  "again just before the recording ends",
                                  path));
    return cause("no perf map",
                 alloc_printf("runs generated code, and no %s names it; %s", path, remedy));
}
