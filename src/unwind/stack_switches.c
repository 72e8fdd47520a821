/* A switch is a call whose frame is found through a register or a loaded word, on another stack. */
#include "unwind/stack_switches.h"

#include <dwarf.h>

#include "base/scope.h"
#include "unwind/arch.h"
#include "unwind/cfi.h"
#include "unwind/time_budget.h"

enum {
    MAX_MARKED_FUNCTIONS = 32,
    MAX_MARKED_FUNCTION_SIZE = 4096,
    MAX_TRIED_CALLS = 128,
    MAX_SEARCHED_CODE_SIZE = 16 << 20,
};

static bool add_offset(int32_t *sum, int64_t offset)
{
    return !__builtin_add_overflow(*sum, offset, sum);
}

/* Takes a register plus an offset, followed by any mix of loads and further offsets. */
static bool read_expression(struct cursor in, struct stack_switch *found)
{
    found->base_register = (uint8_t)(cursor_u8(&in) - DW_OP_breg0);
    if (!add_offset(&found->cfa_offset, cursor_signed_varint(&in)))
        return false;
    while (in.left) {
        uint8_t opcode = cursor_u8(&in);
        if (opcode == DW_OP_deref && found->load_count < MAX_SWITCH_LOADS) {
            found->load_offsets[found->load_count++] = found->cfa_offset;
            found->cfa_offset = 0;
        } else if (opcode != DW_OP_plus_uconst ||
                   !add_offset(&found->cfa_offset, (int64_t)cursor_varint(&in))) {
            return false;
        }
    }
    return !in.failed;
}

static bool read_cfa(struct binary *binary, uint64_t return_vaddr, struct stack_switch *found)
{
    struct cfi_row row;
    struct rule rule;
    if (!cfi_find_row(binary, return_vaddr - 1, &row)) {
        if (!arch_emulate_to_return(&(struct code){ .binary = binary }, return_vaddr, true,
                                    &rule) ||
            rule.kind != RULE_OFFSETS)
            return false;
        row.cfa = (struct location){ LOCATION_IS_REGISTER, rule.cfa_register, rule.cfa_offset };
    }
    if (row.cfa.kind == LOCATION_IS_EXPRESSION)
        return read_expression(row.cfa.expression, found);
    found->base_register = (uint8_t)row.cfa.number;
    return row.cfa.kind == LOCATION_IS_REGISTER && add_offset(&found->cfa_offset, row.cfa.offset);
}

static bool read_site(const struct binary *binary, uint64_t return_vaddr,
                      struct stack_switch *found)
{
    struct cursor code = binary_bytes_at(binary, return_vaddr);
    size_t size = code.left < sizeof(found->code) ? code.left : sizeof(found->code);
    cursor_read(&code, &found->code, size);
    memset(&found->code_mask, 0xff, size);
    found->page_offset = return_vaddr % CODE_PAGE_SIZE;
    return size >= STACK_MOVE_SIZE;
}

static bool describe_call(struct binary *binary, uint64_t return_vaddr, struct stack_switch *found)
{
    AUTO(time_budget_end) struct time_budget budget = time_budget_begin(binary);
    struct call call;
    *found = (struct stack_switch){ 0 };
    if (!time_budget_is_allowed(&budget) ||
        !arch_call_before(&(struct code){ .binary = binary }, return_vaddr, &call) ||
        !read_cfa(binary, return_vaddr, found) || found->base_register >= REGISTER_IP)
        return false;
    bool survives_call = found->base_register == REGISTER_SP
                             ? found->load_count > 0
                             : (REGISTER_BIT(found->base_register) & CALLEE_SAVED_REGISTERS) != 0;
    return survives_call && read_site(binary, return_vaddr, found);
}

/* A compiler that switches stacks in line ends each such call with the same instruction. */
static bool is_same_inlined(const struct stack_switch *a, const struct stack_switch *b)
{
    uint8_t source;
    return !a->load_count && !b->load_count && a->base_register == b->base_register &&
           memcmp(&a->code, &b->code, STACK_MOVE_SIZE) == 0 &&
           arch_restores_sp(cursor_over(&a->code, sizeof(a->code)), &source) &&
           source == a->base_register;
}

static bool add(struct program_switches *program, const struct stack_switch *found)
{
    uint64_t *bits = (uint64_t *)&program->page_offsets[found->page_offset / 64];
    uint64_t bit = UINT64_C(1) << found->page_offset % 64;
    for (struct stack_switch *known = program->switches; known < program->switches + program->count;
         known++) {
        if (memcmp(known, found, sizeof(*found)) == 0)
            return false;
        if (is_same_inlined(known, found)) {
            bool is_news = !known->is_inlined || !(*bits & bit);
            known->is_inlined = program->has_inlined = true;
            known->code_mask = (UINT64_C(1) << STACK_MOVE_SIZE * 8) - 1;
            known->code &= known->code_mask;
            *bits |= bit;
            return is_news;
        }
    }
    if (program->count == MAX_SWITCHES)
        return false;
    program->switches[program->count++] = *found;
    *bits |= bit;
    return true;
}

bool stack_switches_add_call(struct program_switches *program, struct binary *binary,
                             uint64_t return_vaddr)
{
    struct stack_switch found;
    return describe_call(binary, return_vaddr, &found) && add(program, &found);
}

bool stack_switches_add_signal(struct program_switches *program, const struct binary *binary,
                               uint64_t vaddr)
{
    struct stack_switch found = { .base_register = REGISTER_SP,
                                  .load_count = 1,
                                  .load_offsets = { SIGNAL_SP_OFFSET } };
    return arch_is_signal_return(&(struct code){ .binary = binary }, vaddr, true) &&
           read_site(binary, vaddr, &found) && add(program, &found);
}

static bool add_calls_within(struct program_switches *program, struct binary *binary,
                             struct fde_range range, int *tries_left)
{
    const struct code code = { .binary = binary };
    bool added = false;
    bool is_call;
    for (uint64_t vaddr = range.start_vaddr; vaddr < range.end_vaddr &&
                                             vaddr - range.start_vaddr < MAX_MARKED_FUNCTION_SIZE &&
                                             arch_skip_instruction(&code, &vaddr, &is_call);) {
        if (is_call && (*tries_left)-- > 0)
            added |= stack_switches_add_call(program, binary, vaddr);
    }
    return added;
}

/* Switches in line have no mark. Two of them stand for all. */
static void add_inlined(struct program_switches *program, struct binary *binary)
{
    uint64_t vaddr = 0;
    struct cursor text = binary_section(binary, ".text", &vaddr);
    if (text.left > MAX_SEARCHED_CODE_SIZE)
        text = cursor_take(&text, MAX_SEARCHED_CODE_SIZE);
    int tries_left = MAX_TRIED_CALLS;
    uint8_t source;
    for (size_t i = 0; tries_left && !program->has_inlined &&
                       (i = arch_find_sp_restore(text, i, &source)) < text.left;
         i++) {
        if (REGISTER_BIT(source) & CALLEE_SAVED_REGISTERS) {
            tries_left--;
            stack_switches_add_call(program, binary, vaddr + i);
        }
    }
}

/* gdb follows a switch only out of a signal's frame, so such code is marked as one. */
bool stack_switches_add_marked(struct program_switches *program, struct binary *binary)
{
    AUTO(vec_release) vec_fde_range ranges = { 0 };
    fde_index_list_signal_frames(binary, MAX_MARKED_FUNCTIONS, &ranges);
    bool added = false;
    int tries_left = MAX_TRIED_CALLS;
    vec_for_each(range, &ranges)
        added |= add_calls_within(program, binary, *range, &tries_left);
    if (added)
        add_inlined(program, binary);
    return added;
}

/* As the kernel's load_elf_binary sets start_code and end_code. */
uint64_t stack_switches_program_key(const struct binary *binary)
{
    if (binary_header(binary)->e_type != ET_EXEC && !binary_find_segment(binary, PT_INTERP))
        return 0;
    uint64_t start = UINT64_MAX, end = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary_elf(binary), i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        start = segment.p_vaddr < start ? segment.p_vaddr : start;
        end = segment.p_vaddr + segment.p_filesz > end ? segment.p_vaddr + segment.p_filesz : end;
    }
    return start < end ? end - start : 0;
}
