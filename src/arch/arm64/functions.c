/* Finds the data and the code that a function refers to, its cold part, and a frame's set-up. */
#include "unwind/arch_functions.h"

#include <sys/param.h>

#include "arch/arm64/decode.h"
#include "unwind/arch_probes.h"

enum {
    REFERENCE_WINDOW = 256,
    MAX_DECODED_SIZE = 16 << 10,
    MAX_SETUP_SIZE = 16,
};

#define for_each_instruction(instruction, binary, function, max_size)                       \
    for (uint64_t at_ = 0;                                                                  \
         at_ < MIN((function).size, (max_size)) &&                                          \
         a64_decode_at(&(struct code){ (binary) }, (function).vaddr + at_, &(instruction)); \
         at_ += A64_SIZE)

/* What the loader puts into a slot of the global offset table, if that lies in this file; or 0. */
static uint64_t target_of_slot(const struct binary *binary, uint64_t slot_vaddr)
{
    uint64_t table_vaddr = 0;
    size_t table_size = binary_section(binary, ".got", &table_vaddr).left;
    if (slot_vaddr - table_vaddr >= table_size)
        return 0;
    for (struct cursor in = binary_section(binary, ".rela.dyn", NULL); in.left;) {
        Elf64_Rela relocation;
        cursor_read(&in, &relocation, sizeof(relocation));
        if (relocation.r_offset != slot_vaddr)
            continue;
        Elf64_Sym symbol;
        struct cursor entry = cursor_at(binary_section(binary, ".dynsym", NULL),
                                        ELF64_R_SYM(relocation.r_info) * sizeof(symbol));
        cursor_read(&entry, &symbol, sizeof(symbol));
        return symbol.st_value + (uint64_t)relocation.r_addend;
    }
    struct cursor slot = binary_bytes_at(binary, slot_vaddr);
    return cursor_u64(&slot);
}

/* An address is built in steps, from its page or from a slot. Branches are not followed. */
static void find_references(const struct binary *binary, struct binary_symbol function,
                            uint64_t max_size, bool with_offsets, vec_u64 *vaddrs)
{
    uint64_t held[A64_NO_REGISTER + 1] = { 0 };
    struct a64_instruction instruction;
    for_each_instruction(instruction, binary, function, max_size)
    {
        enum a64_operation operation = instruction.operation;
        uint64_t base = held[instruction.source], offset = (uint64_t)instruction.offset, result = 0;
        bool is_access = operation == A64_LOAD || operation == A64_STORE;
        if (operation == A64_ADDRESS)
            result = offset;
        else if (operation == A64_MOVE && base)
            result = base + offset;
        else if (operation == A64_LOAD && base && instruction.target != A64_NO_REGISTER)
            result = target_of_slot(binary, base + offset);
        /* A page is only the first half of an address. */
        if (result && (operation != A64_ADDRESS || !(instruction.word >> 31)))
            vec_push(vaddrs, result);
        if (with_offsets && (is_access || operation == A64_MOVE) &&
            instruction.source != REGISTER_SP) {
            vec_push(vaddrs, offset);
            vec_push(vaddrs, base + offset);
            if (instruction.second != A64_NO_REGISTER)
                vec_push(vaddrs, base + offset + sizeof(uint64_t));
        }
        for (uint64_t written = a64_written(&instruction); written; written &= written - 1)
            held[__builtin_ctzll(written)] = 0;
        if (result && instruction.target != A64_NO_REGISTER)
            held[instruction.target] = result;
    }
}

void arch_find_data_references(const struct binary *binary, struct binary_symbol function,
                               vec_u64 *vaddrs)
{
    find_references(binary, function, REFERENCE_WINDOW, true, vaddrs);
}

void arch_list_taken_addresses(const struct binary *binary, uint64_t start_vaddr, uint64_t size,
                               vec_u64 *vaddrs)
{
    find_references(binary, (struct binary_symbol){ start_vaddr, size }, MAX_DECODED_SIZE, false,
                    vaddrs);
}

void arch_find_callees(const struct binary *binary, struct binary_symbol function, vec_u64 *vaddrs)
{
    struct a64_instruction instruction;
    for_each_instruction(instruction, binary, function,
                         MAX_DECODED_SIZE) if ((instruction.operation == A64_CALL ||
                                                instruction.operation == A64_JUMP) &&
                                               (uint64_t)instruction.offset - function.vaddr >=
                                                   function.size)
        vec_push(vaddrs, (uint64_t)instruction.offset);
}

void arch_find_loaded_offsets(const struct binary *binary, struct binary_symbol function,
                              vec_u64 *offsets)
{
    struct a64_instruction instruction;
    for_each_instruction(instruction, binary, function, MAX_DECODED_SIZE)
    {
        if (instruction.operation != A64_LOAD || instruction.source == REGISTER_SP)
            continue;
        if (instruction.target != A64_NO_REGISTER)
            vec_push(offsets, (uint64_t)instruction.offset);
        if (instruction.second != A64_NO_REGISTER)
            vec_push(offsets, (uint64_t)instruction.offset + sizeof(uint64_t));
    }
}

/* A conditional branch reaches only 1 MiB, so by default compilers keep a function in one piece. */
void arch_find_cold_part(struct binary *binary, struct binary_symbol function,
                         struct fde_range *cold)
{
    *cold = (struct fde_range){ 0 };
}

bool arch_sets_frame_pointer(const struct binary *binary, uint64_t vaddr)
{
    const struct binary_symbol start = { vaddr, MAX_SETUP_SIZE };
    struct a64_instruction instruction;
    for_each_instruction(instruction, binary, start,
                         MAX_SETUP_SIZE) if (instruction.operation == A64_MOVE &&
                                             instruction.target ==
                                                 REGISTER_FP) return instruction.source ==
        REGISTER_SP;
    return false;
}
