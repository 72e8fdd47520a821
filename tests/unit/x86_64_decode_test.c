/* Holds the decoder against objdump, on every instruction of the C library and of Python. */
#include "unit.h"

#include <ctype.h>
#include <dlfcn.h>

#include "arch/x86_64/decode.h"
#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "base/vec.h"

#define BIT(name) REGISTER_BIT(REGISTER_##name)

enum {
    NONE = X86_NO_REGISTER,
};

struct operand {
    enum {
        OPERAND_OTHER,
        OPERAND_REGISTER,
        OPERAND_MEMORY,
        OPERAND_NUMBER
    } kind;
    uint8_t number; /* of a general register, or of the base of a plain [base + offset] */
    bool is_whole;  /* a register of 64 bits */
    bool has_index, is_rip_relative;
    int64_t value;
};

/* One line of objdump's, in Intel's syntax. */
struct listed {
    uint64_t addr;
    uint8_t bytes[32];
    size_t size;
    const char *name;
    struct operand operands[2];
    size_t operand_count;
};

/* `list` is words with a space before and after each. */
static bool is_among(const char *word, const char *list)
{
    size_t size = strlen(word);
    for (const char *at = list; size && (at = strstr(at, word)); at++)
        if (at[-1] == ' ' && at[size] == ' ')
            return true;
    return false;
}

static uint8_t register_named(const char *name, bool *is_whole)
{
    static const char *const parts[] = {
        " rax eax ax al ah ", " rdx edx dx dl dh ", " rcx ecx cx cl ch ", " rbx ebx bx bl bh ",
        " rsi esi si sil ",   " rdi edi di dil ",   " rbp ebp bp bpl ",   " rsp esp sp spl ",
    };
    char *end;
    if (name[0] == 'r' && isdigit(name[1])) {
        uint8_t number = (uint8_t)strtoul(name + 1, &end, 10);
        *is_whole = !*end;
        return number;
    }
    *is_whole = name[0] == 'r';
    for (size_t i = 0; strlen(name) <= 3 && i < ARRAY_LEN(parts); i++)
        if (is_among(name, parts[i]))
            return (uint8_t)i;
    return NONE;
}

static struct operand read_operand(char *text)
{
    struct operand operand = { .number = NONE };
    char *base = strchr(text, '['), *end;
    if (base || strchr(text, ':')) {
        operand.kind = OPERAND_MEMORY;
        operand.has_index = strchr(text, '*');
        operand.is_rip_relative = strstr(text, "[rip");
        if (!base || operand.has_index || strstr(text, "fs:") || strstr(text, "gs:"))
            return operand;
        base++;
        end = base + strcspn(base, "+-]");
        operand.value = strtoll(end, NULL, 16);
        *end = '\0';
        bool is_whole;
        uint8_t number = register_named(base, &is_whole);
        operand.number = is_whole ? number : NONE;
    } else if ((operand.number = register_named(text, &operand.is_whole)) != NONE) {
        operand.kind = OPERAND_REGISTER;
    } else {
        operand.is_whole = false;
        operand.value = (int64_t)strtoull(text, &end, 16);
        operand.kind = end > text && !*end ? OPERAND_NUMBER : OPERAND_OTHER;
    }
    return operand;
}

/* False for a heading. */
static bool read_line(char *line, struct listed *listed)
{
    char *addr = strsep(&line, "\t"), *bytes = strsep(&line, "\t");
    if (!line)
        return false;
    *listed = (struct listed){ .addr = strtoull(addr, NULL, 16) };
    for (; isxdigit(*bytes); bytes += 3)
        listed->bytes[listed->size++] = (uint8_t)strtoul(bytes, NULL, 16);
    size_t size = strcspn(line, "#<\n");
    while (size && line[size - 1] == ' ')
        size--;
    line[size] = '\0';
    do
        listed->name = strsep(&line, " ");
    while (line && (text_starts_with(listed->name, "rex") ||
                    is_among(listed->name,
                             " addr32 bnd cs data16 ds fs lock notrack rep repnz repz {vex} ")));
    for (char *text; (text = strsep(&line, ",")); listed->operand_count++)
        if (listed->operand_count < ARRAY_LEN(listed->operands))
            listed->operands[listed->operand_count] = read_operand(text + strspn(text, " "));
    return true;
}

static struct x86_instruction effect(enum x86_operation operation, uint8_t target, uint8_t source,
                                     int64_t offset)
{
    return (struct x86_instruction){ operation, .target = target, .source = source,
                                     .offset = offset };
}

static enum x86_operation flow_of(const struct listed *listed)
{
    const char *name = listed->name;
    const struct operand *to = &listed->operands[0];
    if (is_among(name, " call "))
        return to->kind == OPERAND_NUMBER ? X86_CALL : X86_CALL_INDIRECT;
    if (is_among(name, " jmp "))
        return to->kind == OPERAND_NUMBER ? X86_JUMP
               : to->is_rip_relative      ? X86_JUMP_SLOT
               : to->has_index            ? X86_JUMP_TABLE
                                          : X86_JUMP_INDIRECT;
    if (name[0] == 'j' || text_starts_with(name, "loop"))
        return X86_BRANCH;
    if (is_among(name, " nop ") ||
        (is_among(name, " xchg ") && to->number == listed->operands[1].number &&
         listed->bytes[listed->size - 1] == 0x90))
        return X86_PADDING;
    return is_among(name, " ret ")            ? X86_RETURN
           : is_among(name, " leave ")        ? X86_LEAVE
           : is_among(name, " hlt int3 ud2 ") ? X86_STOP
                                              : X86_OTHER;
}

static struct x86_instruction expected_of(const struct listed *listed)
{
    const char *name = listed->name;
    const struct operand *to = &listed->operands[0], *from = &listed->operands[1];
    enum x86_operation flow = flow_of(listed);
    int64_t distance = to->value - (int64_t)(listed->addr + listed->size);
    if (flow != X86_OTHER)
        return effect(flow, NONE, NONE, to->kind == OPERAND_NUMBER ? distance : 0);
    if (is_among(name, " push pushf "))
        return effect(X86_PUSH, NONE, to->is_whole ? to->number : NONE, 0);
    if (is_among(name, " pop popf "))
        return effect(X86_POP, to->is_whole ? to->number : NONE, NONE, 0);

    bool is_move = is_among(name, " mov ");
    if (is_move && to->kind == OPERAND_MEMORY && to->number != NONE && from->is_whole)
        return effect(X86_STORE, to->number, from->number, to->value);
    if (to->is_whole && from->kind == OPERAND_MEMORY && from->number != NONE &&
        is_among(name, " mov lea "))
        return effect(is_move ? X86_LOAD : X86_MOVE, to->number, from->number, from->value);
    if (is_move && to->is_whole && from->is_whole)
        return effect(X86_MOVE, to->number, from->number, 0);
    if (to->is_whole && from->kind == OPERAND_NUMBER && is_among(name, " add sub "))
        return effect(X86_MOVE, to->number, to->number,
                      name[0] == 'a' ? from->value : -from->value);
    return effect(X86_OTHER, NONE, NONE, 0);
}

static uint64_t written_by(const struct listed *listed)
{
    static const struct {
        const char *names;
        uint64_t registers;
    } unlisted[] = {
        { " cbw cwde cdqe cmpxchg lahf div idiv mul xbegin ", BIT(AX) },
        { " cwd cdq cqo ", BIT(DX) },
        { " rdtsc rdpkru xgetbv cmpxchg16b ", BIT(AX) | BIT(DX) },
        { " pcmpistri pcmpestri vpcmpistri vpcmpestri ", BIT(CX) },
        { " movs cmps ", BIT(SI) | BIT(DI) | BIT(CX) },
        { " stos scas ", BIT(DI) | BIT(CX) },
        { " syscall ", BIT(AX) | BIT(CX) | BIT(R11) },
        { " cpuid ", BIT(AX) | BIT(BX) | BIT(CX) | BIT(DX) },
    };
    const char *name = listed->name;
    uint64_t written = 0;
    for (size_t i = 0; i < ARRAY_LEN(unlisted); i++)
        written |= is_among(name, unlisted[i].names) ? unlisted[i].registers : 0;
    if (is_among(name, " imul ") && listed->operand_count == 1)
        return BIT(AX);
    size_t count = is_among(name, " bt cmp test div idiv mul scas incsspq ") ? 0
                   : is_among(name, " xchg xadd mulx ")                      ? 2
                                                                             : 1;
    for (size_t i = 0; i < count; i++)
        if (listed->operands[i].kind == OPERAND_REGISTER)
            written |= REGISTER_BIT(listed->operands[i].number);
    return written;
}

static bool agrees(struct listed *listed)
{
    struct x86_instruction found, expected = expected_of(listed);
    /* With bytes to spare, so that too long a reading shows as such. */
    if (!x86_decode(cursor_over(listed->bytes, sizeof(listed->bytes)), &found) ||
        found.size != listed->size)
        return false;
    if (expected.operation != X86_OTHER)
        return found.operation == expected.operation && found.target == expected.target &&
               found.source == expected.source && found.offset == expected.offset;
    /* It may give up a scratch register without need, but none that a rule recovers. */
    uint64_t written = written_by(listed);
    bool is_sum = found.operation == X86_ADD && is_among(listed->name, " add lea ");
    return (found.operation == X86_OTHER || is_sum) && !(written & ~(uint64_t)found.clobbered) &&
           !(found.clobbered & ~written & ~SCRATCH_REGISTERS);
}

static void compare_file(const char *path)
{
    AUTO_FREE char *command = alloc_printf("objdump -d -j .text -M intel --insn-width=15 %s", path);
    FILE *listing = popen(command, "r"); /* NOLINT(cert-env33-c) */
    assert_non_null(listing);
    size_t count = 0, wrong = 0;
    for (char line[4096], copy[sizeof(line)]; fgets(line, sizeof(line), listing);) {
        struct listed listed;
        snprintf(copy, sizeof(copy), "%s", line);
        if (!read_line(copy, &listed))
            continue;
        count++;
        if (!agrees(&listed) && wrong++ < 40)
            print_message("%s", line);
    }
    assert_int_equal(pclose(listing), 0);
    print_message("%s: %zu of %zu instructions differ\n", path, wrong, count);
    assert_true(count > 200000);
    assert_int_equal(wrong, 0);
}

static void the_c_library_is_read_as_objdump_reads_it(void **state)
{
    Dl_info info;
    assert_true(dladdr(stdin, &info));
    compare_file(info.dli_fname);
}

static void python_is_read_as_objdump_reads_it(void **state)
{
    compare_file("/usr/bin/python3");
}

/* Only the code that throws exceptions has it. */
static void reading_the_shadow_stack_writes_a_register(void **state)
{
    char line[] = "0:\tf3 48 0f 1e cb \trdsspq rbx\n";
    struct listed listed;
    assert_true(read_line(line, &listed) && agrees(&listed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_c_library_is_read_as_objdump_reads_it),
        cmocka_unit_test(python_is_read_as_objdump_reads_it),
        cmocka_unit_test(reading_the_shadow_stack_writes_a_register),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
