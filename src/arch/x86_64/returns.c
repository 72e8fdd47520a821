/* Follows a function's branches and tail calls, so that every address found starts an instruction.
 */
#include "arch/x86_64/decode.h"
#include "base/map.h"
#include "base/scope.h"
#include "binary/fde_index.h"
#include "binary/stub_target.h"
#include "unwind/arch_probes.h"

enum {
    MAX_INSTRUCTIONS = 50000, /* jemalloc's realloc has some thousands */
};

static bool ends_block(enum x86_operation operation)
{
    return operation == X86_JUMP || operation == X86_JUMP_SLOT || operation == X86_JUMP_INDIRECT ||
           operation == X86_JUMP_TABLE || operation == X86_RETURN || operation == X86_STOP;
}

/* The slot that a stub jumps through, or 0. It may begin with a landing pad for indirect branches.
 */
static uint64_t slot_of_stub(const struct binary *binary, uint64_t vaddr)
{
    struct x86_instruction instruction;
    for (int i = 0; i < 2 && x86_decode(binary_bytes_at(binary, vaddr), &instruction); i++) {
        vaddr += instruction.size;
        if (instruction.operation == X86_JUMP_SLOT) {
            struct cursor distance = binary_bytes_at(binary, vaddr - sizeof(int32_t));
            return vaddr + (uint64_t)(int32_t)cursor_u32(&distance);
        }
        if (ends_block(instruction.operation))
            break;
    }
    return 0;
}

/* Where a jump leads within the file, or 0 if it leaves that. */
static uint64_t follow_jump(const struct binary *binary, uint64_t target_vaddr)
{
    uint64_t slot_vaddr = slot_of_stub(binary, target_vaddr);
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
        for (bool is_new; vaddr < function.end_vaddr && seen.len < MAX_INSTRUCTIONS;) {
            struct x86_instruction instruction;
            map_insert(&seen, vaddr, &is_new);
            if (!is_new || !x86_decode(binary_bytes_at(binary, vaddr), &instruction))
                break;
            enum x86_operation operation = instruction.operation;
            if (operation == X86_RETURN)
                vec_push(returns, vaddr);
            if (operation == X86_JUMP || operation == X86_BRANCH || operation == X86_JUMP_SLOT) {
                uint64_t distance = instruction.size + (uint64_t)instruction.offset;
                uint64_t target =
                    follow_jump(binary, operation == X86_JUMP_SLOT ? vaddr : vaddr + distance);
                if (target)
                    vec_push(&starts, target);
                else if (operation != X86_BRANCH)
                    vec_push(exits, vaddr);
            }
            if (ends_block(operation))
                break;
            vaddr += instruction.size;
        }
    }
}
