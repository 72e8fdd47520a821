/* The input is a perf ring of side-band records, which wraps around in its middle. */
#include "base/alloc.h"
#include "base/scope.h"
#include "kernel/sideband.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE struct perf_event_mmap_page *ring = alloc_zeroed(1, sizeof(*ring) + size);
    ring->data_offset = sizeof(*ring);
    ring->data_size = size;
    ring->data_tail = size / 2;
    ring->data_head = ring->data_tail + size;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)(ring + 1))[(ring->data_tail + i) % size] = data[i];

    /* With no target, no path that a record names is opened. */
    AUTO(processes_free) struct processes processes = { .strangers_can_become_targets = true };
    AUTO(sideband_free) struct sideband sideband = { 0 };
    sideband_collect(&sideband, ring);
    const int64_t round_ends_ns[] = { 1000, INT64_MAX };
    for (size_t i = 0; i < ARRAY_LEN(round_ends_ns); i++) {
        sideband_sort(&sideband);
        sideband_apply_until(&sideband, round_ends_ns[i], &processes);
        sideband_release(&sideband);
    }
    if (sideband.queue.len || ring->data_tail != ring->data_head)
        abort();
    return 0;
}
