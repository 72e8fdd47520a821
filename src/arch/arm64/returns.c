/* Tells where an instruction leads, for those who seek a function's returns. */
#include "arch/arm64/stubs.h"
#include "unwind/arch_probes.h"

uint64_t arch_slot_of_stub(const struct binary *binary, uint64_t vaddr)
{
    return a64_slot_of_stub(&(struct code){ binary }, vaddr);
}

bool arch_read_control_flow(const struct binary *binary, uint64_t vaddr, struct control_flow *flow)
{
    struct a64_instruction instruction;
    if (!a64_decode_at(&(struct code){ binary }, vaddr, &instruction))
        return false;
    enum a64_operation operation = instruction.operation;
    *flow = (struct control_flow){
        .size = A64_SIZE,
        .target_vaddr = (uint64_t)instruction.offset,
        .jumps = operation == A64_JUMP || operation == A64_BRANCH,
        .ends_block = operation >= A64_JUMP,
        .returns = operation == A64_RETURN,
    };
    return true;
}
