/* The runtimes that are recognised by an export only to say that their frames are not read. */
#include "runtime/runtime.h"

#include "binary/exports.h"

static const struct {
    const char *name, *export, *objection;
} rows[] = {
    { ".NET", "coreclr_initialize",
      "hotwalk does not read its frames; to name its compiled methods, set "
      "DOTNET_PerfMapEnabled=1" },
    { "LuaJIT", "luaJIT_setmode",
      "hotwalk does not read its frames; its own profiler, luajit -jp, shows Lua functions" },
    { "Erlang", "enif_make_atom",
      "hotwalk does not read its frames; to name its compiled functions, run erl with +JPperf "
      "true" },
};

static void *start(const struct runtime_host *host)
{
    return host->tally;
}

static void add_notices(void *tally, struct profile *profile)
{
    map_for_each(held, &((struct tally *)tally)->origins) {
        const struct origin *origin = held->pointer;
        struct binary_symbol symbol;
        for (size_t i = 0; i < ARRAY_LEN(rows) && origin->binary; i++)
            if (binary_find_export(origin->binary, rows[i].export, &symbol))
                runtime_note_unread(profile, rows[i].name, origin, rows[i].objection);
    }
}

const struct runtime unwalked_runtime = {
    .start = start,
    .add_notices = add_notices,
};
