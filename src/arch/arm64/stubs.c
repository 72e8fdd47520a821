/* All linkers build a stub from "adrp x16; ldr x17; add x16; br x17", with guards around that. */
#include "arch/arm64/stubs.h"

#include "unwind/arch.h"

#define LANDING_PAD 0xd503245fU     /* bti c */
#define SAVE_FOR_BINDER 0xa9bf7bf0U /* stp x16, x30, [sp, #-16]! */

enum {
    MAX_STUB_INSTRUCTIONS = 6,
};

static bool starts_address(const struct code *code, uint64_t addr, struct a64_instruction *page)
{
    return a64_decode_at(code, addr, page) && page->operation == A64_ADDRESS &&
           page->target == REGISTER_X16;
}

uint64_t a64_slot_of_stub(const struct code *code, uint64_t addr)
{
    addr += a64_word_at(code, addr) == LANDING_PAD ? A64_SIZE : 0;
    struct a64_instruction page, load;
    if (!starts_address(code, addr, &page) || !a64_decode_at(code, addr + A64_SIZE, &load) ||
        load.operation != A64_LOAD || load.source != REGISTER_X16 || load.target != REGISTER_X17)
        return 0;
    return (uint64_t)page.offset + (uint64_t)load.offset;
}

bool a64_is_linker_jump(const struct code *code, uint64_t addr, int32_t *pushed)
{
    const uint64_t allowed = REGISTER_BIT(REGISTER_X16) | REGISTER_BIT(REGISTER_X17);
    struct a64_instruction instruction;
    if (!a64_decode_at(code, addr, &instruction) || !(REGISTER_BIT(instruction.source) & allowed))
        return false;
    for (int i = 1; i < MAX_STUB_INSTRUCTIONS; i++) {
        addr -= A64_SIZE;
        if (starts_address(code, addr, &instruction)) {
            *pushed = a64_word_at(code, addr - A64_SIZE) == SAVE_FOR_BINDER ? 2 * WORD_SIZE : 0;
            return true;
        }
        /* A switch may use the same registers, but adds an index to them. */
        if (a64_may_lead_elsewhere(&instruction) || instruction.clobbered ||
            instruction.operation == A64_ADD_REGISTER || a64_written(&instruction) & ~allowed)
            break;
    }
    return false;
}

size_t arch_read_stub(const struct binary *binary, uint64_t plt_vaddr, uint64_t vaddr,
                      struct stub_code *readings, size_t capacity)
{
    const struct code code = { .binary = binary };
    vaddr -= vaddr % A64_SIZE;
    for (int i = 0; capacity && i < MAX_STUB_INSTRUCTIONS && vaddr >= plt_vaddr;
         i++, vaddr -= A64_SIZE) {
        uint64_t slot_vaddr = a64_slot_of_stub(&code, vaddr);
        if (slot_vaddr) {
            bool has_pad = a64_word_at(&code, vaddr - A64_SIZE) == LANDING_PAD;
            *readings = (struct stub_code){ vaddr - (has_pad ? A64_SIZE : 0), slot_vaddr };
            return 1;
        }
    }
    return 0;
}

uint64_t arch_jump_target(const struct binary *binary, uint64_t vaddr)
{
    const struct code code = { .binary = binary };
    vaddr += a64_word_at(&code, vaddr) == LANDING_PAD ? A64_SIZE : 0;
    struct a64_instruction jump;
    return a64_decode_at(&code, vaddr, &jump) && jump.operation == A64_JUMP ? (uint64_t)jump.offset
                                                                            : 0;
}
