// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Memory: samples the growth of each target's resident set. */
#include "mode/byte_sampler.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The tracepoint gives no difference, so each address space's last size is kept. In pages. */
struct resident {
    __s64 last, peak;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 32768);
    __type(key, __u64);
    __type(value, struct resident);
} residents SEC(".maps");

DEFINE_WALKER_SLOTS(rss_walkers);

static __always_inline __s64 resident_pages(struct mm_struct *mm)
{
    if (bpf_core_type_exists(struct mm_rss_stat)) {
        struct mm_struct___atomic_rss *old = (void *)mm;
        /* The verifier of such kernels cannot follow a direct read into this array. */
        return BPF_CORE_READ(old, rss_stat.count[MM_FILEPAGES].counter) +
               BPF_CORE_READ(old, rss_stat.count[MM_ANONPAGES].counter) +
               BPF_CORE_READ(old, rss_stat.count[MM_SHMEMPAGES].counter);
    }
    return mm->rss_stat[MM_FILEPAGES].count + mm->rss_stat[MM_ANONPAGES].count +
           mm->rss_stat[MM_SHMEMPAGES].count;
}

SEC("tp_btf/rss_stat")
int BPF_PROG(hotwalk_rss, struct mm_struct *mm)
{
    const struct control *control = only_value(&control_map);
    struct task_struct *task = bpf_get_current_task_btf();
    if (!control)
        return 0;
    /* What others do to a target's memory is followed but not counted: reclaim, or a thread that is
     * no target. */
    bool is_own = task->mm == mm;
    bool counts = is_own && is_target(control, task);
    if (is_own && !counts && control->target_kind != TARGET_THREADS)
        return 0;

    __u64 id = address_space_id(mm);
    __s64 pages = resident_pages(mm);
    struct resident *resident = bpf_map_lookup_elem(&residents, &id);
    if (!resident) {
        __s64 high_water = (__s64)mm->hiwater_rss;
        struct resident first = { pages, pages > high_water ? pages : high_water };
        if (counts)
            bpf_map_update_elem(&residents, &id, &first, BPF_NOEXIST);
        return 0;
    }
    if (pages == resident->last)
        return 0;

    /* Threads race here. Exchanging makes sure that each step is counted by one of them. */
    __s64 growth = pages - __sync_lock_test_and_set(&resident->last, pages);
    __s64 raised =
        pages > resident->peak ? pages - __sync_lock_test_and_set(&resident->peak, pages) : 0;
    __u64 weight = 0;
    if (growth <= 0 || !counts || !control->recording ||
        !choose_event(0, growth * control->page_size, &weight))
        return 0;
    __u64 peak = raised <= 0        ? 0
                 : raised >= growth ? weight
                                    : weight / (__u64)growth * (__u64)raised;
    sample_bytes(ctx, &rss_walkers, control, MODE_MEMORY, weight, peak);
    return 0;
}
