/* Reads operands in AT&T syntax: $5, %eax, -8(%rbp) and 16(%rax,%rdx,4). */
#include <stdlib.h>
#include <sys/user.h>

#include "base/vec.h"
#include "unwind/arch_probes.h"

/* The kernel's struct pt_regs begins as this struct does. */
#define PLACE(name) offsetof(struct user_regs_struct, name)
#define NUMBERED(number)                                                   \
    {                                                                      \
        PLACE(r##number),                                                  \
        {                                                                  \
            "r" #number, "r" #number "d", "r" #number "w", "r" #number "b" \
        }                                                                  \
    }

static const struct {
    uint16_t offset;
    const char *names[5]; /* the fifth is the second byte */
} registers[] = {
    { PLACE(rax), { "rax", "eax", "ax", "al", "ah" } },
    { PLACE(rbx), { "rbx", "ebx", "bx", "bl", "bh" } },
    { PLACE(rcx), { "rcx", "ecx", "cx", "cl", "ch" } },
    { PLACE(rdx), { "rdx", "edx", "dx", "dl", "dh" } },
    { PLACE(rsi), { "rsi", "esi", "si", "sil" } },
    { PLACE(rdi), { "rdi", "edi", "di", "dil" } },
    { PLACE(rbp), { "rbp", "ebp", "bp", "bpl" } },
    { PLACE(rsp), { "rsp", "esp", "sp", "spl" } },
    NUMBERED(8),
    NUMBERED(9),
    NUMBERED(10),
    NUMBERED(11),
    NUMBERED(12),
    NUMBERED(13),
    NUMBERED(14),
    NUMBERED(15),
};

static bool skip(struct cursor *in, const char *text)
{
    bool is_there = cursor_starts_with(*in, text);
    cursor_skip(in, is_there ? strlen(text) : 0);
    return is_there;
}

/* Takes the bytes up to the next punctuation, or fails if they do not fit. */
static void take_word(struct cursor *in, char *word, size_t capacity)
{
    size_t size = 0;
    while (size < in->left && !strchr("(,)", in->next[size]))
        size++;
    if (size >= capacity)
        cursor_fail(in);
    size = in->failed ? 0 : size;
    cursor_read(in, word, size);
    word[size] = '\0';
}

static uint16_t take_register(struct cursor *in, bool is_address)
{
    char name[8];
    take_word(in, name, sizeof(name));
    for (size_t i = 0; i < ARRAY_LEN(registers) && name[0] == '%'; i++)
        for (size_t j = 0; j < (is_address ? 1 : ARRAY_LEN(registers[i].names)); j++)
            if (registers[i].names[j] && strcmp(name + 1, registers[i].names[j]) == 0)
                return registers[i].offset + (j == 4);
    cursor_fail(in);
    return NO_REGISTER;
}

/* None at all is 0. */
static int64_t take_number(struct cursor *in)
{
    char digits[24], *end;
    take_word(in, digits, sizeof(digits));
    int64_t number = (int64_t)strtoull(digits, &end, 0);
    if (*end)
        cursor_fail(in);
    return number;
}

static void take_address(struct cursor *in, struct usdt_argument *argument)
{
    argument->offset = take_number(in);
    if (!skip(in, "("))
        cursor_fail(in);
    if (!cursor_starts_with(*in, ","))
        argument->base = take_register(in, true);
    if (skip(in, ","))
        argument->index = take_register(in, true);
    int64_t scale = skip(in, ",") ? take_number(in) : 1;
    if (!skip(in, ")") || (scale != 1 && scale != 2 && scale != 4 && scale != 8))
        cursor_fail(in);
    else
        argument->scale_bits = (uint8_t)__builtin_ctzll((uint64_t)scale);
}

bool arch_read_operand(struct cursor text, struct usdt_argument *argument)
{
    argument->base = argument->index = NO_REGISTER;
    argument->place = USDT_VALUE;
    if (skip(&text, "$")) {
        argument->offset = take_number(&text);
    } else if (cursor_starts_with(text, "%")) {
        argument->base = take_register(&text, false);
    } else {
        argument->place = USDT_MEMORY;
        take_address(&text, argument);
    }
    return !text.failed && !text.left;
}

bool arch_is_nop(struct cursor code)
{
    return cursor_starts_with(code, "\x90") || cursor_starts_with(code, "\x0f\x1f") ||
           cursor_starts_with(code, "\x66\x0f\x1f") || cursor_starts_with(code, "\x66\x2e\x0f\x1f");
}
