/*
 * Follows the index of encodings in Arm's manual. Most groups have their result in the same bits,
 * so a new extension needs no change. Capstone 4 knows neither signed returns nor atomic
 * instructions.
 */
#include "arch/arm64/decode.h"

static uint32_t bits(uint32_t word, int high, int low)
{
    return word >> low & ((2U << (high - low)) - 1);
}

static int64_t signed_bits(uint32_t word, int high, int low)
{
    int64_t sign = INT64_C(1) << (high - low);
    return (bits(word, high, low) ^ sign) - sign;
}

static bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
    return (word & mask) == pattern;
}

/* The number 31 is the stack pointer in some operands, and the zero register in these. */
static uint8_t plain_register(uint32_t word, int low)
{
    uint8_t number = (uint8_t)bits(word, low + 4, low);
    return number == REGISTER_SP ? A64_NO_REGISTER : number;
}

static void clobber(struct a64_instruction *instruction, unsigned number)
{
    if (number != A64_NO_REGISTER)
        instruction->clobbered |= REGISTER_BIT(number);
}

static void assign(struct a64_instruction *instruction, enum a64_operation operation,
                   unsigned target, unsigned source, int64_t offset)
{
    instruction->operation = operation;
    instruction->target = (uint8_t)target;
    instruction->source = (uint8_t)source;
    instruction->offset = offset;
}

static void decode_with_immediate(uint32_t word, uint64_t addr, struct a64_instruction *out)
{
    bool is_wide = word >> 31;
    uint32_t group = bits(word, 25, 23), opcode = bits(word, 30, 29);
    bool may_write_sp =
        ((group == 2 || group == 3) && !(opcode & 1)) || (group == 4 && opcode != 3);
    unsigned target = may_write_sp ? bits(word, 4, 0) : plain_register(word, 0);
    if (group < 2) { /* adr, adrp */
        uint64_t distance = (uint64_t)(signed_bits(word, 23, 5) * 4 + opcode);
        addr = is_wide ? (addr & ~UINT64_C(0xfff)) + (distance << 12) : addr + distance;
        assign(out, A64_ADDRESS, target, A64_NO_REGISTER, (int64_t)addr);
    } else if (group == 2 && is_wide) { /* add, sub */
        int64_t size = (int64_t)bits(word, 21, 10) << 12 * bits(word, 22, 22);
        assign(out, A64_MOVE, target, bits(word, 9, 5), opcode & 2 ? -size : size);
    } else if (group == 5 && !(opcode & 1)) { /* movn, movz */
        uint64_t value = (uint64_t)bits(word, 20, 5) << 16 * bits(word, 22, 21);
        value = opcode ? value : ~value;
        assign(out, A64_CONSTANT, target, A64_NO_REGISTER,
               (int64_t)(is_wide ? value : (uint32_t)value));
    } else {
        clobber(out, target);
    }
}

static void decode_branch(uint32_t word, uint64_t addr, struct a64_instruction *out)
{
    int64_t distance = 0;
    if (matches(word, 0x7c000000, 0x14000000)) {
        out->operation = word >> 31 ? A64_CALL : A64_JUMP;
        distance = signed_bits(word, 25, 0);
    } else if (matches(word, 0x7e000000, 0x34000000) || word >> 24 == 0x54) { /* cbz, b.cond */
        out->operation = A64_BRANCH;
        distance = signed_bits(word, 23, 5);
    } else if (matches(word, 0x7e000000, 0x36000000)) { /* tbz */
        out->operation = A64_BRANCH;
        distance = signed_bits(word, 18, 5);
    } else if (matches(word, 0xfe000000, 0xd6000000)) {
        static const enum a64_operation kinds[] = { A64_JUMP_INDIRECT, A64_CALL_INDIRECT,
                                                    A64_RETURN };
        uint32_t kind = bits(word, 23, 21);
        out->operation = kind < 3 ? kinds[kind] : A64_STOP;
        /* retaa and retab name no register. */
        out->source = kind == 2 && bits(word, 11, 11) ? REGISTER_LR : plain_register(word, 5);
    } else if (word >> 24 == 0xd4) {
        out->operation = matches(word, 0xffe0001f, 0xd4000001) ? A64_SYSTEM_CALL : A64_STOP;
    } else if (word == 0xd503201f) {
        out->operation = A64_PADDING;
    } else if (matches(word, 0xffe00000, 0xd5200000)) { /* mrs */
        clobber(out, plain_register(word, 0));
    }
    if (out->operation == A64_CALL || out->operation == A64_JUMP || out->operation == A64_BRANCH)
        out->offset = (int64_t)(addr + (uint64_t)(distance * A64_SIZE));
}

/* `indexing` is 1 to move the base afterwards, 3 to do so first, and otherwise it stays. */
static void transfer(struct a64_instruction *out, bool is_load, int64_t offset, uint32_t indexing)
{
    assign(out, is_load ? A64_LOAD : A64_STORE, A64_NO_REGISTER, bits(out->word, 9, 5),
           indexing == 1 ? 0 : offset);
    out->writeback = indexing & 1 ? offset : 0;
}

static void decode_pair(uint32_t word, struct a64_instruction *out)
{
    bool is_vector = bits(word, 26, 26), is_load = bits(word, 22, 22);
    uint32_t size = word >> 30;
    int64_t scale = is_vector ? 4 << size : size == 2 ? 8 : size == 1 && !is_load ? 16 : 4;
    transfer(out, is_load, signed_bits(word, 21, 15) * scale, bits(word, 24, 23));
    if (!is_vector && size == 2) {
        out->target = plain_register(word, 0);
        out->second = plain_register(word, 10);
    } else if (!is_vector && is_load) {
        clobber(out, plain_register(word, 0));
        clobber(out, plain_register(word, 10));
    }
}

static void decode_single(uint32_t word, struct a64_instruction *out)
{
    bool is_vector = bits(word, 26, 26);
    uint32_t size = word >> 30, opcode = bits(word, 23, 22), form = bits(word, 11, 10);
    bool is_load = is_vector ? opcode & 1 : opcode != 0;
    bool is_prefetch = !is_vector && size == 3 && opcode == 2;
    if (bits(word, 24, 24)) {
        transfer(out, is_load, (int64_t)bits(word, 21, 10) << (is_vector && opcode & 2 ? 4 : size),
                 0);
    } else if (!bits(word, 21, 21)) {
        transfer(out, is_load, signed_bits(word, 20, 12), form);
    } else { /* by an index; or atomic, or authenticating */
        if (!is_vector && (form != 2 || (is_load && !is_prefetch)))
            clobber(out, plain_register(word, 0));
        if (form == 3)
            clobber(out, bits(word, 9, 5));
        return;
    }
    if (!is_vector && size == 3 && opcode < 2)
        out->target = plain_register(word, 0);
    else if (!is_vector && is_load && !is_prefetch)
        clobber(out, plain_register(word, 0));
}

static void decode_exclusive(uint32_t word, struct a64_instruction *out)
{
    bool is_ordered = bits(word, 23, 23), is_load = bits(word, 22, 22),
         is_pair = bits(word, 21, 21);
    bool is_swap = is_pair && (is_ordered || !(word >> 31));
    if (is_swap || (!is_load && !is_ordered)) /* the old value, or the status */
        clobber(out, plain_register(word, 16));
    if (is_swap && !is_ordered)
        clobber(out, plain_register(word | 1 << 16, 16));
    if (!is_swap && is_load)
        clobber(out, plain_register(word, 0));
    if (!is_swap && is_load && is_pair)
        clobber(out, plain_register(word, 10));
}

static void decode_memory(uint32_t word, struct a64_instruction *out)
{
    bool is_vector = bits(word, 26, 26);
    uint32_t group = bits(word, 29, 28);
    if (group == 3) {
        decode_single(word, out);
    } else if (group == 2) {
        decode_pair(word, out);
    } else if (group == 0 && !is_vector) {
        decode_exclusive(word, out);
    } else if (group == 0) { /* ld1 and its kin */
        if (bits(word, 23, 23))
            clobber(out, bits(word, 9, 5));
    } else if (!bits(word, 24, 24)) { /* a literal */
        if (!is_vector && word >> 30 != 3)
            clobber(out, plain_register(word, 0));
    } else if (bits(word, 21, 21)) { /* memory tags */
        if (bits(word, 10, 10))
            clobber(out, bits(word, 9, 5));
        else if (matches(word, 0x00400c00, 0x00400000))
            clobber(out, plain_register(word, 0));
    } else if (bits(word, 10, 10)) { /* copying and filling */
        for (int low = 0; low <= 16; low += low ? 11 : 5)
            clobber(out, plain_register(word, low));
    } else if (!is_vector && bits(word, 23, 22)) { /* ldapur */
        clobber(out, plain_register(word, 0));
    }
}

static void decode_with_registers(uint32_t word, struct a64_instruction *out)
{
    bool is_extended = matches(word, 0x3fe00000, 0x0b200000); /* and sets no flags */
    unsigned target = is_extended ? bits(word, 4, 0) : plain_register(word, 0);
    bool sets_only_flags = matches(word, 0x1fe00000, 0x1a400000) ||
                           (matches(word, 0x1fe00000, 0x1a000000) && bits(word, 15, 10));
    bool signs_link = matches(word, 0xffff001f, 0xdac10000 | REGISTER_LR);
    if (matches(word, 0xffe0ffe0, 0xaa0003e0) && plain_register(word, 16) != A64_NO_REGISTER) {
        assign(out, A64_MOVE, target, plain_register(word, 16), 0);
    } else if (matches(word, 0xbfe0fc00, 0x8b206000)) {
        assign(out, A64_ADD_REGISTER, target, bits(word, 9, 5), bits(word, 30, 30) ? -1 : 1);
        out->second = plain_register(word, 16);
    } else if (!sets_only_flags && !signs_link) {
        clobber(out, target);
    }
}

/* The few vector and floating-point instructions whose result is a general register. */
static void decode_vector(uint32_t word, struct a64_instruction *out)
{
    uint32_t opcode = bits(word, 18, 16);
    bool converts = matches(word, 0x5f20fc00, 0x1e200000) || matches(word, 0x5f200000, 0x1e000000);
    if (matches(word, 0xff20f800, 0x04205000)) /* addvl, addpl */
        clobber(out, bits(word, 4, 0));
    else if ((converts && opcode != 2 && opcode != 3 && opcode != 7) ||
             matches(word, 0xbfe0ec00, 0x0e002c00) || /* smov, umov */
             matches(word, 0xfffff800, 0x04bf5000) || /* rdvl */
             matches(word, 0xff20e000, 0x0420e000) || /* cntb, incb and their kin */
             matches(word, 0xff3fc000, 0x25208000) || /* cntp */
             matches(word, 0xff38f800, 0x25288800) || /* incp */
             matches(word, 0xff2ee000, 0x0520a000))   /* lasta */
        clobber(out, plain_register(word, 0));
}

struct a64_instruction a64_decode(uint32_t word, uint64_t addr)
{
    struct a64_instruction out = { A64_OTHER, word, A64_NO_REGISTER, A64_NO_REGISTER,
                                   A64_NO_REGISTER };
    uint32_t group = bits(word, 28, 25);
    if (group >> 1 == 4)
        decode_with_immediate(word, addr, &out);
    else if (group >> 1 == 5)
        decode_branch(word, addr, &out);
    else if ((group & 5) == 4)
        decode_memory(word, &out);
    else if ((group & 7) == 5)
        decode_with_registers(word, &out);
    else if ((group & 7) == 7 || group == 2)
        decode_vector(word, &out);
    else if (group || !(word >> 31)) /* the rest are matrix instructions */
        out.operation = A64_STOP;
    return out;
}

uint32_t a64_word_at(const struct code *code, uint64_t addr)
{
    struct cursor in = code_at(code, addr);
    return addr % A64_SIZE ? 0 : cursor_u32(&in);
}

bool a64_decode_at(const struct code *code, uint64_t addr, struct a64_instruction *instruction)
{
    struct cursor in = code_at(code, addr);
    *instruction = a64_decode(cursor_u32(&in), addr);
    return !in.failed && addr % A64_SIZE == 0;
}

uint64_t a64_written(const struct a64_instruction *instruction)
{
    uint64_t written = instruction->clobbered;
    if (instruction->operation != A64_STORE)
        written |= REGISTER_BIT(instruction->target);
    if (instruction->operation == A64_LOAD)
        written |= REGISTER_BIT(instruction->second);
    if (instruction->writeback)
        written |= REGISTER_BIT(instruction->source);
    return written & ~REGISTER_BIT(A64_NO_REGISTER);
}
