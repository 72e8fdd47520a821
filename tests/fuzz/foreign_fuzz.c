/*
 * The input is another profiler's file, and then also the two outputs of perf for a perf.data.
 * Unlike profile_fuzz.c this writes nothing, so all of its time goes to the readers.
 */
#include "formats/perf_script.h"
#include "formats/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    profile_free(profile_read_bytes(data, size, "input", &err));

    AUTO(profile_freep) struct profile *profile = profile_new();
    struct profile_builder builder = builder_start(profile, size, &err);
    AUTO(perf_script_freep) struct perf_script *script = perf_script_new(&builder);
    perf_script_add_build_ids(script, cursor_over(data, size));
    if (perf_script_add(script, cursor_over(data, size)) == 0)
        perf_script_finish(script);
    return 0;
}
