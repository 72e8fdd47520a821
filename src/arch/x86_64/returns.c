/* Tells where an instruction leads, for those who seek a function's returns. */
#include "arch/x86_64/decode.h"
#include "unwind/arch_probes.h"

static bool ends_block(enum x86_operation operation)
{
    return operation == X86_JUMP || operation == X86_JUMP_SLOT || operation == X86_JUMP_INDIRECT ||
           operation == X86_JUMP_TABLE || operation == X86_RETURN || operation == X86_STOP;
}

/* It may begin with a landing pad for indirect branches. */
uint64_t arch_slot_of_stub(const struct binary *binary, uint64_t vaddr)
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

bool arch_read_control_flow(const struct binary *binary, uint64_t vaddr, struct control_flow *flow)
{
    struct x86_instruction instruction;
    if (!x86_decode(binary_bytes_at(binary, vaddr), &instruction))
        return false;
    enum x86_operation operation = instruction.operation;
    uint64_t distance = instruction.size + (uint64_t)instruction.offset;
    *flow = (struct control_flow){
        .size = instruction.size,
        .target_vaddr = operation == X86_JUMP_SLOT ? vaddr : vaddr + distance,
        .jumps = operation == X86_JUMP || operation == X86_BRANCH || operation == X86_JUMP_SLOT,
        .ends_block = ends_block(operation),
        .returns = operation == X86_RETURN,
    };
    return true;
}
