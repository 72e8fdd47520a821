/*
 * The input is machine code, which is decoded and followed from a few places. Built as
 * arm64_instructions, it tries arm64's decoder on any machine.
 */
#include "base/alloc.h"
#include "base/scope.h"
#include "unwind/arch.h"
#include "unwind/arch_functions.h"
#include "unwind/arch_probes.h"
#include "unwind/returns.h"

enum {
    CODE_VADDR = 256,
    PLACE_COUNT = 8,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file whose one segment holds the code. */
static struct binary *wrap_code(const uint8_t *code, size_t code_size)
{
    size_t size = CODE_VADDR + code_size;
    Elf64_Ehdr *header = alloc_zeroed(size, 1);
    *header = (Elf64_Ehdr){ .e_ident = ELFMAG "\2\1\1",
                            .e_type = ET_DYN,
                            .e_machine = ARCH_ELF_MACHINE,
                            .e_version = EV_CURRENT,
                            .e_entry = CODE_VADDR,
                            .e_phoff = sizeof(*header),
                            .e_phentsize = sizeof(Elf64_Phdr),
                            .e_phnum = 1 };
    *(Elf64_Phdr *)(header + 1) =
        (Elf64_Phdr){ PT_LOAD, PF_R | PF_X, .p_filesz = size, .p_memsz = size };
    memcpy((char *)header + CODE_VADDR, code, code_size);
    struct error err;
    return binary_open_memory(header, size, "/fuzz", &err);
}

static void read_place(struct binary *binary, uint64_t vaddr)
{
    const struct code code = { binary };
    struct rule rule;
    arch_call_before(&code, vaddr, &(struct call){ 0 });
    arch_is_signal_return(&code, vaddr, false);
    arch_is_coroutine_return(&code, vaddr);
    arch_follows_clone(&code, vaddr);
    arch_is_in_entry(&code, vaddr);
    arch_find_frame_setup(&code, vaddr, &(uint64_t){ 0 });
    arch_emulate_from_start(&code, CODE_VADDR, vaddr, &rule);
    for (int after_call = 0; after_call < 2; after_call++)
        arch_emulate_to_return(&code, vaddr, after_call, &rule);
    struct stub_code stubs[4];
    arch_read_stub(binary, CODE_VADDR, vaddr, stubs, ARRAY_LEN(stubs));
    arch_jump_target(binary, vaddr);
}

static void read_function(struct binary *binary, struct binary_symbol function)
{
    AUTO(vec_release) vec_u64 found = { 0 }, exits = { 0 };
    AUTO(vec_release) vec_entry_probe probes = { 0 };
    arch_find_data_references(binary, function, &found);
    arch_find_callees(binary, function, &found);
    arch_find_loaded_offsets(binary, function, &found);
    arch_list_taken_addresses(binary, function.vaddr, function.size, &found);
    returns_list(binary, function.vaddr, &found, &exits);
    arch_plan_entry_probes(binary, function.vaddr, function.size, &probes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(binary_freep) struct binary *binary = wrap_code(data, size);
    if (!binary)
        abort();
    for (size_t i = 0; i <= PLACE_COUNT; i++)
        read_place(binary, CODE_VADDR + size * i / PLACE_COUNT / 4 * 4);
    read_function(binary, (struct binary_symbol){ CODE_VADDR, size });
    arch_find_sp_restore(cursor_over(data, size), 0, &(uint8_t){ 0 });
    arch_read_operand(cursor_over(data, size), &(struct usdt_argument){ 0 });
    return 0;
}
