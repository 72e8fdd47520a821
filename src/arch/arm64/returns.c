/* Follows a function's branches and tail calls to the instructions by which it returns. */
#include "arch/arm64/stubs.h"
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
    uint64_t slot_vaddr = a64_slot_of_stub(&(struct code){ binary }, target_vaddr);
    return slot_vaddr ? stub_own_target(binary, slot_vaddr) : target_vaddr;
}

void arch_list_returns(struct binary *binary, uint64_t start_vaddr, vec_u64 *returns,
                       vec_u64 *exits)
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
        for (bool is_new; vaddr < function.end_vaddr && seen.len < MAX_INSTRUCTIONS;
             vaddr += A64_SIZE) {
            struct a64_instruction instruction;
            map_insert(&seen, vaddr, &is_new);
            if (!is_new || !a64_decode_at(&(struct code){ binary }, vaddr, &instruction))
                break;
            enum a64_operation operation = instruction.operation;
            if (operation == A64_RETURN)
                vec_push(returns, vaddr);
            if (operation == A64_JUMP || operation == A64_BRANCH) {
                uint64_t target = follow_jump(binary, (uint64_t)instruction.offset);
                if (target)
                    vec_push(&starts, target);
                else if (operation == A64_JUMP)
                    vec_push(exits, vaddr);
            }
            if (operation >= A64_JUMP)
                break;
        }
    }
}
