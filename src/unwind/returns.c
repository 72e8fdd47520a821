/* Follows branches and tail calls, so that every address found starts an instruction. */
#include "unwind/returns.h"

#include "base/map.h"
#include "base/scope.h"
#include "binary/fde_index.h"
#include "binary/stub_target.h"
#include "unwind/arch_probes.h"

enum {
    MAX_INSTRUCTIONS = 50000, /* jemalloc's realloc has some thousands */
};

/* Where a jump leads within the file, or 0 if it leaves that. */
static uint64_t follow_jump(const struct binary *binary, uint64_t target_vaddr)
{
    uint64_t slot_vaddr = arch_slot_of_stub(binary, target_vaddr);
    return slot_vaddr ? stub_own_target(binary, slot_vaddr) : target_vaddr;
}

void returns_list(struct binary *binary, uint64_t start_vaddr, vec_u64 *returns, vec_u64 *exits)
{
    AUTO(map_free) struct map seen = { 0 };
    AUTO(vec_release) vec_u64 starts = { 0 };
    vec_push(&starts, start_vaddr);
    while (starts.len) {
        uint64_t vaddr = starts.items[--starts.len];
        /* A call that never returns may be the last instruction before data. */
        struct fde_range function;
        if (!fde_index_find(binary, vaddr, &function))
            continue;
        for (bool is_new; vaddr < function.end_vaddr && seen.len < MAX_INSTRUCTIONS;) {
            struct control_flow flow;
            map_insert(&seen, vaddr, &is_new);
            if (!is_new || !arch_read_control_flow(binary, vaddr, &flow))
                break;
            if (flow.returns)
                vec_push(returns, vaddr);
            uint64_t target = flow.jumps ? follow_jump(binary, flow.target_vaddr) : 0;
            if (target)
                vec_push(&starts, target);
            else if (flow.jumps && flow.ends_block)
                vec_push(exits, vaddr);
            if (flow.ends_block)
                break;
            vaddr += flow.size;
        }
    }
}
