/* Holds what is read from arm64's instructions against LLVM and gcc, over Debian's C library. */
#include "../unit/unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>

#include "arch/arm64/decode.h"
#include "base/scope.h"
#include "base/text.h"
#include "binary/exports.h"
#include "binary/fde_index.h"
#include "unwind/arch.h"
#include "unwind/arch_probes.h"
#include "unwind/cfi.h"

static struct binary *libc;

static int open_libc(void **state)
{
    Dl_info info;
    assert_true(dladdr(stdin, &info));
    AUTO_CLOSE int fd = open(info.dli_fname, O_RDONLY | O_CLOEXEC);
    struct error err;
    libc = binary_open(fd, info.dli_fname, NULL, &err);
    return !libc;
}

static bool is_among(const char *name, const char *list)
{
    char padded[32];
    snprintf(padded, sizeof(padded), " %s ", name);
    return strstr(list, padded);
}

static uint64_t bit_of(const char *operand)
{
    operand += strspn(operand, " \t[");
    if (text_starts_with(operand, "sp") || text_starts_with(operand, "wsp"))
        return REGISTER_BIT(REGISTER_SP);
    bool is_general =
        (*operand == 'x' || *operand == 'w') && operand[1] >= '0' && operand[1] <= '9';
    return is_general ? REGISTER_BIT(strtoul(operand + 1, NULL, 10)) : 0;
}

/* By the assembler's habit: the result comes first, and "!" or "], " moves the base. */
static uint64_t written_by(const char *name, const char *operands)
{
    const char *second = strchr(operands, ','), *base = strrchr(operands, '[');
    uint64_t written = base && (strstr(base, "]!") || strstr(base, "], ")) ? bit_of(base) : 0;
    if (text_starts_with(name, "swp") || text_starts_with(name, "ldadd") ||
        is_among(name, " ldclral ldclr ldclra ldclrl ldset ldseta ldsetl ldsetal "))
        return written | bit_of(second + 1);
    if (is_among(name, " ldp ldpsw ldnp ldxp ldaxp "))
        written |= bit_of(second + 1);
    bool only_reads = (text_starts_with(name, "st") && !strstr(name, "xr")) ||
                      is_among(name, " cmp cmn tst ccmp ccmn cbz cbnz tbz tbnz br blr ret ");
    return only_reads ? written : written | bit_of(operands);
}

static enum a64_operation flow_of(const char *name)
{
    return is_among(name, " cbz cbnz tbz tbnz ") || text_starts_with(name, "b.") ? A64_BRANCH
           : is_among(name, " bl ")                                              ? A64_CALL
           : is_among(name, " blr ")                                             ? A64_CALL_INDIRECT
           : is_among(name, " b ")                                               ? A64_JUMP
           : is_among(name, " br ")                                              ? A64_JUMP_INDIRECT
           : is_among(name, " ret ")                                             ? A64_RETURN
           : is_among(name, " brk udf ")                                         ? A64_STOP
                                                                                 : A64_OTHER;
}

/* The listing has one instruction of each form. */
static void decoding_agrees_with_llvm(void **state)
{
    FILE *listing = fopen(SCENES_FOLDER "/forms.txt", "r");
    assert_non_null(listing);
    size_t count = 0, wrong = 0;
    for (char line[256], name[24]; fgets(line, sizeof(line), listing); count++) {
        char *rest;
        uint64_t vaddr = strtoul(line, &rest, 16);
        int used = 0;
        assert_int_equal(sscanf(rest, ": %23s%n", name, &used), 1);
        const char *operands = rest + used, *target = strstr(operands, "0x");
        struct a64_instruction found;
        assert_true(a64_decode_at(&(struct code){ libc }, vaddr, &found));
        bool has_target = found.operation == A64_BRANCH || found.operation == A64_CALL ||
                          found.operation == A64_JUMP || is_among(name, " adrp ");
        if (a64_written(&found) != written_by(name, operands) ||
            (a64_may_lead_elsewhere(&found) ? found.operation : A64_OTHER) != flow_of(name) ||
            (has_target && (uint64_t)found.offset != strtoul(target, NULL, 16))) {
            print_message("%s", line);
            wrong++;
        }
    }
    fclose(listing);
    assert_true(count > 500 && !wrong);
}

struct score {
    size_t all, right, wrong;
};

static bool have_same_caller(const struct rule *a, const struct rule *b)
{
    /* Once it is saved and until the first call, the return address is in both places. */
    return a->cfa_offset == b->cfa_offset &&
           (a->return_register != RETURN_ON_STACK || b->return_register != RETURN_ON_STACK ||
            a->return_offset == b->return_offset);
}

static void judge(struct score *score, bool found, const struct rule *rule,
                  const struct rule *truth)
{
    score->all++;
    if (found && !(rule->flags & RULE_TENTATIVE) && rule->cfa_register == REGISTER_SP)
        ++*(have_same_caller(rule, truth) ? &score->right : &score->wrong);
}

/* Some hand-written entries are themselves wrong, so a few differences are allowed. */
static void rules_from_instructions_agree_with_the_compiler(void **state)
{
    const struct code code = { libc };
    struct score forward = { 0 }, from_start = { 0 }, amended = { 0 };
    uint64_t start = 0, size = binary_section(libc, ".text", &start).left;
    for (uint64_t vaddr = start; vaddr < start + size; vaddr += 211 * A64_SIZE) {
        struct fde_range function;
        struct rule truth, rule;
        struct call call;
        bool after_call = arch_call_before(&code, vaddr, &call);
        if (!fde_index_find(libc, vaddr, &function) || arch_is_nop(code_at(&code, vaddr)) ||
            !cfi_rule(libc, vaddr, &truth) || truth.kind != RULE_OFFSETS ||
            truth.cfa_register != REGISTER_SP)
            continue;
        judge(&forward, arch_emulate_to_return(&code, vaddr, after_call, &rule), &rule, &truth);
        judge(&from_start, arch_emulate_from_start(&code, function.start_vaddr, vaddr, &rule),
              &rule, &truth);
        rule = truth;
        arch_amend_rule(libc, vaddr, false, &rule);
        judge(&amended, true, &rule, &truth);
    }
    print_message("to the return: %zu right and %zu wrong of %zu; from the start: %zu and %zu\n",
                  forward.right, forward.wrong, forward.all, from_start.right, from_start.wrong);
    assert_true(forward.right > forward.all * 0.9 && forward.wrong < forward.all * 0.005);
    assert_true(from_start.right > from_start.all * 0.7 &&
                from_start.wrong < from_start.all * 0.005);
    assert_int_equal(amended.right, amended.all);
}

extern const char own_start[] __asm__("__ehdr_start");
__attribute__((visibility("hidden"))) extern const char frameless_jump[], before_tail_call[],
    early_frame[], before_inner_jump[], in_binder[];

/* The first three have entries as LLVM 14 writes them. The others are as in ld.so. */
/* clang-format off */
__asm__(".pushsection .text\n"
        ".cfi_startproc\n"
        "    cbz x0, frameless_jump\n"
        "    str x30, [sp, #-16]!\n .cfi_def_cfa_offset 16\n .cfi_offset x30, -16\n"
        "    bl early_frame\n"
        "    ldr x30, [sp], #16\n"
        "    ret\n"
        "frameless_jump: b early_frame\n"
        ".cfi_endproc\n"

        ".cfi_startproc\n"
        "    sub sp, sp, #32\n .cfi_def_cfa_offset 32\n"
        "    add sp, sp, #32\n"
        "before_tail_call: b early_frame\n"
        ".cfi_endproc\n"

        ".cfi_startproc\n .cfi_def_cfa_offset 16\n .cfi_offset x30, -16\n"
        "early_frame: ldr x8, [x0]\n"
        "    stp x30, x8, [sp, #-16]!\n"
        "    bl early_frame\n"
        "    ldr x30, [sp], #16\n"
        "    ret\n"
        ".cfi_endproc\n"

        ".cfi_startproc\n"
        "    sub sp, sp, #32\n .cfi_def_cfa_offset 32\n"
        "    cbz x0, 2f\n"
        "1:  add sp, sp, #32\n .cfi_def_cfa_offset 0\n"
        "    ret\n .cfi_def_cfa_offset 32\n"
        "2:  str x30, [sp, #-16]!\n .cfi_def_cfa_offset 48\n .cfi_offset x30, -48\n"
        "    bl early_frame\n"
        "before_inner_jump: ldr x30, [sp], #16\n .cfi_def_cfa_offset 32\n .cfi_restore x30\n"
        "    b 1b\n"
        ".cfi_endproc\n"

        ".cfi_startproc\n .cfi_offset x30, 8\n"
        "    stp x8, x9, [sp, #-208]!\n .cfi_def_cfa_offset 208\n"
        "    stp x0, x1, [sp, #64]\n .cfi_offset x0, -144\n .cfi_offset x1, -136\n"
        "in_binder: bl early_frame\n"
        ".cfi_endproc\n"
        ".popsection");
/* clang-format on */

static int32_t amended_frame_size(struct binary *own, const char *place)
{
    struct rule rule;
    uint64_t vaddr = (uint64_t)place - (uint64_t)own_start;
    assert_true(cfi_rule(own, vaddr, &rule));
    arch_amend_rule(own, vaddr, false, &rule);
    return rule.cfa_offset;
}

static void entries_are_overruled_only_where_they_are_wrong(void **state)
{
    struct error err;
    AUTO_CLOSE int fd = open(program_invocation_name, O_RDONLY | O_CLOEXEC);
    AUTO(binary_freep) struct binary *own = binary_open(fd, program_invocation_name, NULL, &err);
    assert_int_equal(amended_frame_size(own, frameless_jump), 0);
    assert_int_equal(amended_frame_size(own, before_tail_call), 0);
    assert_int_equal(amended_frame_size(own, early_frame), 0);
    assert_int_equal(amended_frame_size(own, before_inner_jump), 48);
    assert_int_equal(amended_frame_size(own, in_binder), 224);
}

static size_t count_after_clone(const char *name)
{
    struct binary_symbol function;
    assert_true(binary_find_export(libc, name, &function));
    size_t count = 0;
    for (uint64_t offset = 0; offset < function.size; offset += A64_SIZE)
        count += arch_follows_clone(&(struct code){ libc }, function.vaddr + offset);
    return count;
}

static void only_a_new_thread_begins_after_clone(void **state)
{
    assert_true(count_after_clone("clone") > 0);
    assert_int_equal(count_after_clone("vfork") + count_after_clone("_Fork"), 0);
}

static void operands_of_probes_are_read(void **state)
{
    static const struct {
        const char *text;
        struct usdt_argument wanted;
    } rows[] = {
        { "x19", { .place = USDT_VALUE, .base = 152, .index = NO_REGISTER } },
        { "-5", { .place = USDT_VALUE, .base = NO_REGISTER, .index = NO_REGISTER, .offset = -5 } },
        { "[sp, 12]", { .place = USDT_MEMORY, .base = 248, .index = NO_REGISTER, .offset = 12 } },
        { "[x1, x2, lsl 3]", { .place = USDT_MEMORY, .base = 8, .index = 16, .scale_bits = 3 } },
    };
    static const char *const refused[] = {
        "x31", "v0", "[w1]", "[x0, #:lo12:name]", "[x1, w2, sxtw 2]", ""
    };
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct usdt_argument found = { 0 };
        const struct usdt_argument *wanted = &rows[i].wanted;
        assert_true(arch_read_operand(cursor_over(rows[i].text, strlen(rows[i].text)), &found));
        assert_true(found.place == wanted->place && found.base == wanted->base &&
                    found.index == wanted->index && found.offset == wanted->offset &&
                    found.scale_bits == wanted->scale_bits);
    }
    for (size_t i = 0; i < ARRAY_LEN(refused); i++)
        assert_false(arch_read_operand(cursor_over(refused[i], strlen(refused[i])),
                                       &(struct usdt_argument){ 0 }));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decoding_agrees_with_llvm),
        cmocka_unit_test(rules_from_instructions_agree_with_the_compiler),
        cmocka_unit_test(entries_are_overruled_only_where_they_are_wrong),
        cmocka_unit_test(only_a_new_thread_begins_after_clone),
        cmocka_unit_test(operands_of_probes_are_read),
    };
    return cmocka_run_group_tests(tests, open_libc, NULL);
}
