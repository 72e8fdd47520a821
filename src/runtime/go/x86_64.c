/* The runtime's x86-64 assembly spells out the offsets within g and m: see runtime/asm_amd64.s. */
#include "runtime/go/machine_code.h"

#include <stddef.h>

#include "arch/x86_64/decode.h"
#include "runtime/go/abi.h"
#include "runtime/go/gopclntab.h"
#include "unwind/arch.h"

enum {
    MAX_FUNCTION_BYTES = 4096,
    MAX_G_SIZE = 1024,
};

/* The offset in the function's last load of `target` through `source`, or -1. */
static int64_t last_load(const struct binary *binary, const struct go_function *function,
                         uint8_t target, uint8_t source)
{
    const struct code code = { .binary = binary };
    struct x86_instruction instruction;
    int64_t offset = -1;
    for (uint64_t vaddr = function->start_vaddr;
         vaddr < function->end_vaddr && vaddr - function->start_vaddr < MAX_FUNCTION_BYTES &&
         x86_decode_at(&code, vaddr, &instruction);
         vaddr += instruction.size)
        if (instruction.operation == X86_LOAD && instruction.target == target &&
            instruction.source == source)
            offset = instruction.offset;
    return offset;
}

bool go_has_known_offsets(struct binary *binary)
{
    const struct gopclntab *table = gopclntab_of(binary);
    struct go_function function;
    if (!table || !gopclntab_find_by_name(table, "runtime.systemstack", &function))
        return true;
    /* It returns to the goroutine by way of g.m, m.curg and g.sched.sp. */
    int64_t current_g = last_load(binary, &function, REGISTER_AX, REGISTER_BX);
    if (last_load(binary, &function, REGISTER_BX, REGISTER_AX) != offsetof(struct go_g, m) ||
        (current_g != GO_M_CURRENT_G && current_g != GO_M_CURRENT_G + WORD_SIZE) ||
        last_load(binary, &function, REGISTER_SP, REGISTER_AX) != offsetof(struct go_g, saved_sp))
        return false;
    /* This one ends by jumping to the pc of a g.sched. */
    return (gopclntab_find_by_name(table, "gogo", &function) ||
            gopclntab_find_by_name(table, "runtime.gogo", &function)) &&
           last_load(binary, &function, REGISTER_BX, REGISTER_BX) ==
               offsetof(struct go_g, saved_ip) - offsetof(struct go_g, saved_sp);
}

bool go_find_store_into_g(const struct binary *binary, const struct go_function *function,
                          uint64_t *vaddr, uint32_t *offset)
{
    const struct code code = { .binary = binary };
    struct x86_instruction instruction;
    for (*vaddr = function->start_vaddr;
         *vaddr < function->end_vaddr && *vaddr - function->start_vaddr < MAX_FUNCTION_BYTES &&
         x86_decode_at(&code, *vaddr, &instruction);
         *vaddr += instruction.size) {
        if (instruction.operation == X86_STORE && instruction.target != REGISTER_SP &&
            instruction.offset > (int64_t)sizeof(struct go_g) && instruction.offset < MAX_G_SIZE) {
            *offset = (uint32_t)instruction.offset;
            return true;
        }
    }
    return false;
}

bool go_can_return_to(const struct code *code, uint64_t vaddr)
{
    /* Up to Go 1.17, a deferred function returns to the call that runs the next one. */
    struct call call;
    struct x86_instruction next;
    return arch_call_before(code, vaddr, &call) ||
           (x86_decode_at(code, vaddr, &next) && next.operation == X86_CALL);
}

/*
 * asmcgocall keeps two words on the system stack: where it came from, and the goroutine or 0.
 * After C returns, it first loads the goroutine into rdi, or if it had none, the other word.
 */
bool go_find_words_of_asmcgocall(const struct code *code, uint64_t vaddr, int16_t *offset)
{
    struct x86_instruction instruction;
    for (int i = 0; i < 4 && x86_decode_at(code, vaddr, &instruction); i++) {
        if (instruction.operation == X86_LOAD && instruction.source == REGISTER_SP) {
            *offset =
                (int16_t)(instruction.offset - (instruction.target == REGISTER_DI ? WORD_SIZE : 0));
            return true;
        }
        vaddr += instruction.size;
    }
    return false;
}

bool go_has_dropped_frame(const struct code *code, uint64_t vaddr)
{
    return false;
}
