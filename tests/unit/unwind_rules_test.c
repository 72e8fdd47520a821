/* Checks every source of rules against an independent one, over all of the C library. */
#include "unit.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include "arch/x86_64/decode.h"
#include "base/scope.h"
#include "unwind/arch.h"
#include "unwind/cfi.h"
#include "unwind/cfi_row.h"

struct library {
    struct binary *binary;
    VEC(struct fde_range) functions;
};

static int open_libc(void **state)
{
    static struct library library;
    Dl_info info;
    assert_true(dladdr(stdin, &info));
    AUTO_CLOSE int fd = open(info.dli_fname, O_RDONLY | O_CLOEXEC);
    struct error err;
    library.binary = binary_open(fd, info.dli_fname, NULL, &err);
    assert_non_null(library.binary);

    uint64_t vaddr;
    size_t size = binary_section(library.binary, ".text", &vaddr).left;
    struct fde_range range;
    for (uint64_t end = vaddr + size; vaddr < end; vaddr++) {
        if (fde_index_find(library.binary, vaddr, &range) && range.start_vaddr == vaddr) {
            vec_push(&library.functions, range);
            vaddr = range.end_vaddr - 1;
        }
    }
    assert_true(library.functions.len > 1000);
    *state = &library;
    return 0;
}

static int close_libc(void **state)
{
    struct library *library = *state;
    binary_free(library->binary);
    vec_free(&library->functions);
    return 0;
}

static void instructions_fill_each_function_exactly(void **state)
{
    const struct library *library = *state;
    const struct code code = { .binary = library->binary };
    vec_for_each(function, &library->functions) {
        /* The entry of the signal trampoline starts a byte early. */
        uint64_t vaddr = function->start_vaddr;
        vaddr += arch_is_signal_return(&code, vaddr + 1, true);
        struct x86_instruction instruction;
        while (vaddr < function->end_vaddr && x86_decode_at(&code, vaddr, &instruction))
            vaddr += instruction.size;
        assert_int_equal(vaddr, function->end_vaddr);
    }
}

static void assert_same_saved_place(Dwarf_Frame *frame, int number, int16_t saved)
{
    Dwarf_Op storage[3], *ops;
    size_t count;
    assert_int_equal(dwarf_frame_register(frame, number, storage, &ops, &count), 0);
    assert_int_equal(count == 2 ? (int64_t)ops[1].number : 0, saved == SAVED_LOST ? 0 : saved);
}

static void rows_agree_with_libdw(void **state)
{
    const struct library *library = *state;
    Dwarf_CFI *reference = dwarf_getcfi_elf(binary_elf(library->binary));
    size_t all = 0, compared = 0;
    vec_for_each(function, &library->functions) {
        for (uint64_t vaddr = function->start_vaddr; vaddr < function->end_vaddr; vaddr += 29) {
            struct rule rule;
            AUTO_FREE Dwarf_Frame *frame = NULL;
            Dwarf_Op *cfa;
            size_t count;
            assert_true(cfi_rule(library->binary, vaddr, &rule));
            all++;
            if (rule.kind != RULE_OFFSETS)
                continue;
            compared++;
            assert_int_equal(dwarf_cfi_addrframe(reference, vaddr, &frame), 0);
            assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
            assert_int_equal(cfa->number, rule.cfa_register);
            assert_int_equal(cfa->number2, rule.cfa_offset);
            for (int i = 0; i < CALLEE_SAVED_COUNT; i++)
                assert_same_saved_place(frame, callee_saved[i], rule.saved[i]);
        }
    }
    dwarf_cfi_end(reference);
    assert_true(compared > all * 0.99);
}

struct score {
    size_t all, right, wrong;
};

static void judge(struct score *score, bool found, const struct rule *rule,
                  const struct rule *truth)
{
    score->all++;
    if (!found || rule->flags & RULE_TENTATIVE || rule->cfa_register != REGISTER_SP)
        return;
    if (rule->cfa_offset == truth->cfa_offset)
        score->right++;
    else
        score->wrong++;
}

/* Some hand-written entries are themselves wrong, so a few differences are allowed. */
static void emulated_rules_agree_with_the_compiler(void **state)
{
    const struct library *library = *state;
    const struct code code = { .binary = library->binary };
    struct score forward = { 0 }, from_start = { 0 };
    size_t index = 0;
    vec_for_each(function, &library->functions) {
        struct rule truth, rule;
        struct x86_instruction instruction = { 0 };
        /* The cold part of a function has an entry of its own, which starts within a frame. */
        if (!cfi_rule(library->binary, function->start_vaddr, &truth) ||
            truth.cfa_offset != WORD_SIZE)
            continue;
        for (uint64_t vaddr = function->start_vaddr; vaddr < function->end_vaddr;
             vaddr += instruction.size) {
            bool after_call = instruction.operation == X86_CALL;
            assert_true(x86_decode_at(&code, vaddr, &instruction));
            if (index++ % 61 || instruction.operation == X86_PADDING ||
                !cfi_rule(library->binary, vaddr - after_call, &truth) ||
                truth.cfa_register != REGISTER_SP)
                continue;
            judge(&forward, arch_emulate_to_return(&code, vaddr, after_call, &rule), &rule, &truth);
            judge(&from_start, arch_emulate_from_start(&code, function->start_vaddr, vaddr, &rule),
                  &rule, &truth);
        }
    }
    print_message("to the return: %zu right and %zu wrong of %zu; from the start: %zu and %zu\n",
                  forward.right, forward.wrong, forward.all, from_start.right, from_start.wrong);
    assert_true(forward.right > forward.all * 0.9 && forward.wrong < forward.all * 0.005);
    assert_true(from_start.right > from_start.all * 0.7 &&
                from_start.wrong < from_start.all * 0.005);
}

static bool row_of(const uint8_t *instructions, size_t size, uint64_t vaddr, struct cfi_row *row)
{
    static const uint8_t common[] = { DW_CFA_def_cfa, REGISTER_SP, 8, DW_CFA_offset | REGISTER_IP,
                                      1 };
    const struct fde fde = { .range = { 100, 200 },
                             .common_instructions = cursor_over(common, sizeof(common)),
                             .instructions = cursor_over(instructions, size),
                             .code_alignment = 1,
                             .data_alignment = -8,
                             .return_register = REGISTER_IP };
    return cfi_row_at(&fde, vaddr, row);
}

static void a_huge_register_number_costs_nothing(void **state)
{
    const uint8_t instructions[] = { DW_CFA_offset_extended, 0xff, 0xff, 0xff, 0x7f, 2,
                                     DW_CFA_def_cfa_offset,  32 };
    struct cfi_row row;
    assert_true(row_of(instructions, sizeof(instructions), 100, &row));
    assert_int_equal(row.cfa.offset, 32);
}

static void broken_entries_give_no_row(void **state)
{
    uint8_t nested[100];
    memset(nested, DW_CFA_remember_state, sizeof(nested));
    struct cfi_row row;
    assert_false(row_of(nested, sizeof(nested), 100, &row));
    assert_false(row_of((uint8_t[]){ DW_CFA_restore_state }, 1, 100, &row));
    assert_false(row_of((uint8_t[]){ DW_CFA_def_cfa_expression, 9, 0 }, 3, 100, &row));
    assert_false(row_of((uint8_t[]){ DW_CFA_high_user, 0 }, 2, 100, &row));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_fill_each_function_exactly),
        cmocka_unit_test(rows_agree_with_libdw),
        cmocka_unit_test(emulated_rules_agree_with_the_compiler),
        cmocka_unit_test(a_huge_register_number_costs_nothing),
        cmocka_unit_test(broken_entries_give_no_row),
    };
    return cmocka_run_group_tests(tests, open_libc, close_libc);
}
