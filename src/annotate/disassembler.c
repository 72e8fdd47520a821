/* Loads Capstone only here, as relocating its tables would slow every start of hotwalk. */
#include "annotate/disassembler.h"

#include <capstone/capstone.h>

#include "base/alloc.h"
#include "base/linkage.h"
#include "base/text.h"
#include "unwind/arch.h"
#include "unwind/code.h"

#define TEXT_OF(number) #number
#define LIBRARY_OF(major) "libcapstone.so." TEXT_OF(major)
#define LIBRARY LIBRARY_OF(CS_API_MAJOR)

static const struct machine {
    uint16_t number;
    cs_arch arch;
    cs_mode mode;
    cs_opt_value syntax;
    size_t fixed_size;
} machines[] = {
#define MACHINE(...) { __VA_ARGS__ },
#include "annotate/disassemblers.def"
#undef MACHINE
};

struct disassembler {
    const struct binary *binary;
    const struct machine *machine;
    csh handle;
    __typeof__(cs_open) *open;
    __typeof__(cs_option) *option;
    __typeof__(cs_disasm) *disasm;
    __typeof__(cs_free) *free;
    __typeof__(cs_close) *close;
};

static bool load_library(struct disassembler *disassembler)
{
    return (disassembler->open = linkage_find(LIBRARY, "cs_open")) &&
           (disassembler->option = linkage_find(LIBRARY, "cs_option")) &&
           (disassembler->disasm = linkage_find(LIBRARY, "cs_disasm")) &&
           (disassembler->free = linkage_find(LIBRARY, "cs_free")) &&
           (disassembler->close = linkage_find(LIBRARY, "cs_close"));
}

struct disassembler *disassembler_new(const struct binary *binary, struct error *err)
{
    AUTO_FREE struct disassembler *disassembler = alloc_one(struct disassembler);
    disassembler->binary = binary;
    for (size_t i = 0; i < ARRAY_LEN(machines); i++)
        if (machines[i].number == binary_header(binary)->e_machine)
            disassembler->machine = &machines[i];
    if (!load_library(disassembler)) {
        error_format(err, "--instructions cannot load " LIBRARY "; install libcapstone%d",
                     CS_API_MAJOR);
        return NULL;
    }
    const struct machine *machine = disassembler->machine;
    if (!machine ||
        disassembler->open(machine->arch, machine->mode, &disassembler->handle) != CS_ERR_OK) {
        error_format(err, "%.500s is for an architecture that hotwalk cannot disassemble",
                     binary_path(binary));
        return NULL;
    }
    disassembler->option(disassembler->handle, CS_OPT_SYNTAX, machine->syntax);
    return take_pointer(disassembler);
}

void disassembler_free(struct disassembler *disassembler)
{
    if (disassembler)
        disassembler->close(&disassembler->handle);
    free(disassembler);
}

/* The unwinder knows the size of instructions that are newer than Capstone. 0 if unknown. */
static size_t known_size(const struct disassembler *disassembler, uint64_t vaddr)
{
    uint64_t next = vaddr;
    bool is_call;
    if (disassembler->machine->number != ARCH_ELF_MACHINE || disassembler->machine->fixed_size)
        return disassembler->machine->fixed_size;
    return arch_skip_instruction(&(struct code){ disassembler->binary }, &next, &is_call)
               ? next - vaddr
               : 0;
}

static uint64_t target_of(const cs_insn *instruction)
{
    const char *name = instruction->mnemonic, *operand = instruction->op_str;
    bool branches = *name == 'j' || text_starts_with(name, "call") || strcmp(name, "b") == 0 ||
                    strcmp(name, "bl") == 0;
    operand += *operand == '#';
    char *end;
    uint64_t target = strtoull(operand, &end, 16);
    return branches && text_starts_with(operand, "0x") && !*end ? target : 0;
}

size_t disassembler_add(struct disassembler *disassembler, uint64_t vaddr, struct buffer *out,
                        uint64_t *target)
{
    struct cursor bytes = binary_bytes_at(disassembler->binary, vaddr);
    size_t size = known_size(disassembler, vaddr);
    cs_insn *instruction = NULL;
    size_t count = bytes.left ? disassembler->disasm(disassembler->handle, bytes.next, bytes.left,
                                                     vaddr, 1, &instruction)
                              : 0;
    *target = 0;
    if (count && (!size || size == instruction->size)) {
        size = instruction->size;
        *target = target_of(instruction);
        buffer_printf(out, "%-7s %s", instruction->mnemonic, instruction->op_str);
    } else {
        buffer_add_text(out, size ? "(unknown:" : "(unknown code");
        for (size_t i = 0; i < size; i++)
            buffer_printf(out, " %02x", cursor_u8(&bytes));
        buffer_add_char(out, ')');
    }
    if (count)
        disassembler->free(instruction, count);
    return size;
}
