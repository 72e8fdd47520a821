/* Reads any bytes as a perf map, each of whose lines comes a moment after the one before. */
#include "runtime/perf_map/code_history.h"
#include "runtime/perf_map/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_line(void *history, const struct perf_map_line *line)
{
    struct budget budget = budget_of(NS_PER_SECOND);
    struct code_version version = { { line->name[0], (int64_t)line->end_offset },
                                    (uint32_t)strlen(line->name),
                                    .may_be_late = true };
    code_history_add(history, line->addr, line->size, version, &budget);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t addrs[] = { 0, 1, 0x1000, UINT64_MAX };
    struct code_history history = { { addrs, ARRAY_LEN(addrs) }, .since_ns = 20 };
    struct budget budget = budget_of(NS_PER_SECOND);
    perf_map_read(&(struct perf_map_text){ (const char *)data, -1, size }, &budget, add_line,
                  &history);
    struct code_version *found;
    for (size_t i = 0; i < ARRAY_LEN(addrs); i++)
        code_history_find(&history, i, (struct time_span){ 30, 50 }, true, &found);
    code_history_clear(&history);
    return 0;
}
