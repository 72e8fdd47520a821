/* Follows the opcode maps in volume 2 of Intel's manual, with a letter for each opcode. */
#include "arch/x86_64/decode.h"

#include "base/vec.h"

/*
 * What follows an opcode: nothing (.), ModRM (m), 1, 2, 3, 4 or 8 bytes, an immediate of up to 4
 * bytes (z) or up to 8 (v), ModRM and then 1 byte (B) or z (Z), or the forms of TEST's group (t).
 * An x is invalid, or a prefix.
 */
/* clang-format off */
static const char operands[2][257] = {
    "mmmm1zxxmmmm1zxx" "mmmm1zxxmmmm1zxx" "mmmm1zxxmmmm1zxx" "mmmm1zxxmmmm1zxx"
    "xxxxxxxxxxxxxxxx" "................" "xxxmxxxxzZ1B...." "1111111111111111"
    "BZxBmmmmmmmmmmmm" "..........x....." "8888....1z......" "11111111vvvvvvvv"
    "BB2.xxBZ3.2..1x." "mmmmxxx.mmmmmmmm" "1111111144x1...." "x.xx..tt......mm",
    /* after 0F */
    "mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "........xxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "4444444444444444" "mmmmmmmmmmmmmmmm" "...mBmmm...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm",
};

/*
 * The general registers that it may write: ModRM's r/m (r), its reg (g), both (x), or the one in
 * the opcode (o), each in capitals for a byte; rax (a), rax and rdx (d), r/m and those two (k),
 * rax and the opcode's (y), those of string and system calls (s), or those of CPUID (c).
 */
static const char writes[2][257] = {
    "RrGgaa..RrGgaa.." "RrGgaa..RrGgaa.." "RrGgaa..RrGgaa.." "RrGgaa.........."
    "................" "................" "...g.....g.gssss" "................"
    "Rr.r..XxRrGgrg.r" "yyyyyyyyad.....a" "aa..ssss..ssssss" "OOOOOOOOoooooooo"
    "Rr....Rr.....s.." "RrRr...a.......a" "sss.aa......aa.." "......Rr......Rr",
    /* after 0F */
    "rdgg.s.........." "................" "............gg.." ".ddd............"
    "gggggggggggggggg" "g..............." "................" "..............r."
    "................" "RRRRRRRRRRRRRRRR" "..c.rr.....rrr.g" "kk.r..ggg.rrgggg"
    "Xx...g.koooooooo" ".......g........" "................" "................",
};
/* clang-format on */

static const uint8_t dwarf_number[16] = {
    REGISTER_AX,  REGISTER_CX,  REGISTER_DX,  REGISTER_BX,  REGISTER_SP,  REGISTER_BP,
    REGISTER_SI,  REGISTER_DI,  REGISTER_R8,  REGISTER_R9,  REGISTER_R10, REGISTER_R11,
    REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15,
};

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    MAX_SIZE = 15,
};

enum opcode_map {
    MAP_PLAIN,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A,
    MAP_XOP8 = 8,
    MAP_XOP10 = 10,
};

/* An instruction's fields. Registers have the processor's numbers here. */
struct encoding {
    uint8_t rex, map, opcode;
    bool has_66, has_67, has_f3, is_vector;
    bool has_segment; /* FS or GS, whose base is added to the address */
    uint8_t vector_register;
    uint8_t reg, rm;
    bool is_memory, has_base, has_index, is_rip_relative;
    int64_t displacement, immediate;
};

static int64_t read_signed(struct cursor *in, unsigned size)
{
    uint64_t value = 0;
    cursor_read(in, &value, size);
    return size ? (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size) : 0;
}

/* Reads the rest of a VEX, XOP or EVEX prefix, which stores its register bits inverted. */
static void read_vector_prefix(struct cursor *in, uint8_t first, struct encoding *fields)
{
    uint8_t second = cursor_u8(in);
    uint8_t last = first == 0xc5 ? second : cursor_u8(in);
    fields->is_vector = true;
    fields->rex = (uint8_t)~second >> 5 & (first == 0xc5 ? REX_R : REX_R | REX_X | REX_B);
    fields->map = first == 0xc5 ? MAP_0F : second & (first == 0x62 ? 0x07 : 0x1f);
    fields->vector_register = (uint8_t)~last >> 3 & 15;
    fields->has_f3 = (last & 3) == 2;
    if (first == 0x62)
        cursor_skip(in, 1);
    if (fields->map == MAP_PLAIN)
        cursor_fail(in);
}

static void read_opcode(struct cursor *in, struct encoding *fields)
{
    static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                        0x66, 0x67, 0xf0, 0xf2, 0xf3 };
    uint8_t byte = cursor_u8(in);
    for (; byte >> 4 == 4 || memchr(prefixes, byte, sizeof(prefixes)); byte = cursor_u8(in)) {
        fields->rex = byte >> 4 == 4 ? byte : 0;
        fields->has_segment |= byte == 0x64 || byte == 0x65;
        fields->has_66 |= byte == 0x66;
        fields->has_67 |= byte == 0x67;
        fields->has_f3 |= byte == 0xf3;
    }
    bool is_xop = byte == 0x8f && in->left && (in->next[0] & 0x1f) >= MAP_XOP8;
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62 || is_xop) {
        read_vector_prefix(in, byte, fields);
        byte = cursor_u8(in);
    } else if (byte == 0x0f) {
        byte = cursor_u8(in);
        fields->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
        if (fields->map != MAP_0F)
            byte = cursor_u8(in);
    }
    fields->opcode = byte;
}

static void read_modrm(struct cursor *in, struct encoding *fields)
{
    uint8_t modrm = cursor_u8(in);
    unsigned mode = modrm >> 6, base = modrm & 7;
    fields->reg = (modrm >> 3 & 7) | (fields->rex & REX_R ? 8 : 0);
    fields->is_memory = mode != 3;
    fields->is_rip_relative = mode == 0 && base == 5;
    if (fields->is_memory && base == 4) {
        uint8_t sib = cursor_u8(in);
        fields->has_index = (sib >> 3 & 7) != 4 || fields->rex & REX_X;
        base = sib & 7;
    }
    fields->has_base = mode != 0 || base != 5;
    fields->rm = base | (fields->rex & REX_B ? 8 : 0);
    fields->displacement = read_signed(in, mode == 1 ? 1 : mode == 2 || !fields->has_base ? 4 : 0);
}

static void read_operands(struct cursor *in, struct encoding *fields)
{
    char form = fields->map <= MAP_0F ? operands[fields->map][fields->opcode]
                : fields->map == MAP_0F3A || fields->map == MAP_XOP8 ? 'B'
                : fields->map == MAP_XOP10                           ? 'Z'
                                                                     : 'm';
    if (form == 'x')
        cursor_fail(in);
    if (strchr("mBZt", form))
        read_modrm(in, fields);
    if (form == 't')
        form = (fields->reg & 7) > 1 ? 'm' : fields->opcode & 1 ? 'Z' : 'B';

    unsigned size = 0;
    if (form == 'B')
        size = 1;
    else if (form == 'v' && fields->rex & REX_W)
        size = 8;
    else if (form == 'z' || form == 'Z' || form == 'v')
        size = fields->has_66 && !(fields->rex & REX_W) ? 2 : 4;
    else if (form >= '1' && form <= '8')
        size = form == '8' && fields->has_67 ? 4 : form - '0';
    fields->immediate = read_signed(in, size);
}

static uint8_t register_in_opcode(const struct encoding *fields)
{
    return (fields->opcode & 7) | (fields->rex & REX_B ? 8 : 0);
}

/* The letter of `writes`, for every map and with the exceptions that a table cannot hold. */
static char written_operands(const struct encoding *fields)
{
    uint8_t opcode = fields->opcode, group = fields->reg & 7;
    switch (fields->map) {
    case MAP_PLAIN:
        if (opcode >= 0x80 && opcode <= 0x83 && group == 7) /* CMP */
            return '.';
        if ((opcode == 0xf6 || opcode == 0xf7) && group != 2 && group != 3) /* TEST; MUL, DIV */
            return group < 2 ? '.' : 'd';
        return writes[MAP_PLAIN][opcode];
    case MAP_0F:
        if (fields->is_vector && (opcode >> 4 == 4 || opcode >> 4 == 9)) /* on mask registers */
            return opcode == 0x93 ? 'g' : '.';
        if (opcode == 0xba && group == 4) /* BT */
            return '.';
        if (opcode == 0x1e && group == 1 && fields->has_f3) /* RDSSP */
            return 'r';
        return opcode == 0x7e && fields->has_f3 ? '.' : writes[MAP_0F][opcode];
    case MAP_0F38: /* BMI, ADX and CRC32 */
        return opcode < 0xf0        ? '.'
               : !fields->is_vector ? 'g'
               : opcode == 0xf3     ? 'v'
               : opcode == 0xf6     ? 'w'
                                    : 'g';
    case MAP_0F3A: /* PEXTR; RORX; PCMPxSTRI */
        return opcode >> 2 == 0x14 >> 2   ? 'r'
               : opcode == 0xf0           ? 'g'
               : opcode >> 2 == 0x60 >> 2 ? 's'
                                          : '.';
    default:
        return '.';
    }
}

static uint32_t clobbered_registers(const struct encoding *fields)
{
    char letter = written_operands(fields);
    /* Without REX, the byte registers 4 to 7 are parts of the registers 0 to 3. */
    unsigned mask = letter >= 'A' && letter <= 'Z' && !fields->rex ? 3 : 15;
    uint32_t rm = fields->is_memory ? 0 : REGISTER_BIT(dwarf_number[fields->rm & mask]);
    uint32_t reg = REGISTER_BIT(dwarf_number[fields->reg & mask]);
    uint32_t in_opcode = REGISTER_BIT(dwarf_number[register_in_opcode(fields) & mask]);
    uint32_t in_prefix = REGISTER_BIT(dwarf_number[fields->vector_register]);
    uint32_t ax = REGISTER_BIT(REGISTER_AX), ax_dx = ax | REGISTER_BIT(REGISTER_DX);
    uint32_t ax_dx_cx = ax_dx | REGISTER_BIT(REGISTER_CX);
    /* clang-format off */
    switch (letter) {
    case 'r': case 'R': return rm;
    case 'g': case 'G': return reg;
    case 'x': case 'X': return rm | reg;
    case 'o': case 'O': return in_opcode;
    case 'v':           return in_prefix;
    case 'w':           return in_prefix | reg;
    case 'a':           return ax;
    case 'd':           return ax_dx;
    case 'k':           return ax_dx | rm;
    case 'y':           return ax | in_opcode;
    case 'c':           return ax_dx_cx | REGISTER_BIT(REGISTER_BX);
    case 's':           return ax_dx_cx | REGISTER_BIT(REGISTER_SI) | REGISTER_BIT(REGISTER_DI) |
                               REGISTER_BIT(REGISTER_R11);
    default:            return 0;
    }
    /* clang-format on */
}

static struct x86_instruction effect(enum x86_operation operation, uint8_t target, uint8_t source,
                                     int64_t offset)
{
    return (struct x86_instruction){
        .operation = operation, .target = target, .source = source, .offset = offset
    };
}

static struct x86_instruction flow(enum x86_operation operation, int64_t offset)
{
    return effect(operation, X86_NO_REGISTER, X86_NO_REGISTER, offset);
}

static struct x86_instruction other(const struct encoding *fields, enum x86_operation operation)
{
    struct x86_instruction instruction = flow(operation, 0);
    instruction.clobbered = clobbered_registers(fields);
    return instruction;
}

/* The whole-word moves and sums with which code keeps track of its stack. */
static struct x86_instruction interpret_move(const struct encoding *fields)
{
    uint8_t reg = dwarf_number[fields->reg], rm = dwarf_number[fields->rm];
    uint8_t opcode = fields->opcode, group = fields->reg & 7;
    if (opcode == 0x8d && fields->has_index)
        return other(fields, X86_ADD);
    bool is_base_plus_offset =
        fields->has_base && !fields->has_index && !fields->has_segment && !fields->has_67;
    if (!(fields->rex & REX_W) || (fields->is_memory && !is_base_plus_offset))
        return other(fields, X86_OTHER);
    if (opcode == 0x05 || opcode == 0x2d) /* the short forms of ADD and SUB */
        return effect(X86_MOVE, REGISTER_AX, REGISTER_AX,
                      opcode == 0x05 ? fields->immediate : -fields->immediate);
    if (opcode == 0x89)
        return effect(fields->is_memory ? X86_STORE : X86_MOVE, rm, reg, fields->displacement);
    if (opcode == 0x8b)
        return effect(fields->is_memory ? X86_LOAD : X86_MOVE, reg, rm, fields->displacement);
    if (opcode == 0x8d)
        return effect(X86_MOVE, reg, rm, fields->displacement);
    if (!fields->is_memory && (group == 0 || group == 5))
        return effect(X86_MOVE, rm, rm, group == 0 ? fields->immediate : -fields->immediate);
    return other(fields, X86_OTHER);
}

static struct x86_instruction interpret_group_ff(const struct encoding *fields)
{
    switch (fields->reg & 7) {
    case 0:
    case 1:
        return other(fields, X86_OTHER);
    case 2:
        return flow(X86_CALL_INDIRECT, 0);
    case 4:
        if (fields->is_rip_relative)
            return flow(X86_JUMP_SLOT, 0);
        return flow(fields->has_index ? X86_JUMP_TABLE : X86_JUMP_INDIRECT, 0);
    case 6:
        return effect(X86_PUSH, X86_NO_REGISTER,
                      fields->is_memory ? X86_NO_REGISTER : dwarf_number[fields->rm], 0);
    default:
        return flow(X86_STOP, 0);
    }
}

/* Its opcode is also that of PAUSE, and of an exchange with r8. */
static struct x86_instruction interpret_no_op(const struct encoding *fields)
{
    if (fields->rex & REX_B)
        return other(fields, X86_OTHER);
    return flow(fields->has_f3 ? X86_OTHER : X86_PADDING, 0);
}

static struct x86_instruction interpret_plain(const struct encoding *fields)
{
    uint8_t in_opcode = dwarf_number[register_in_opcode(fields)];
    /* clang-format off */
    switch (fields->opcode) {
    case 0x01: case 0x03:            return other(fields, X86_ADD);
    case 0x50 ... 0x57:              return effect(X86_PUSH, X86_NO_REGISTER, in_opcode, 0);
    case 0x58 ... 0x5f:              return effect(X86_POP, in_opcode, X86_NO_REGISTER, 0);
    case 0x68: case 0x6a: case 0x9c: return flow(X86_PUSH, 0);
    case 0x8f: case 0x9d:            return other(fields, X86_POP);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:              return flow(X86_BRANCH, fields->immediate);
    case 0x05: case 0x2d:
    case 0x81: case 0x83: case 0x89:
    case 0x8b: case 0x8d:            return interpret_move(fields);
    case 0x90:                       return interpret_no_op(fields);
    case 0xc2: case 0xc3:            return flow(X86_RETURN, 0);
    case 0xc9:                       return flow(X86_LEAVE, 0);
    case 0xe8:                       return flow(X86_CALL, fields->immediate);
    case 0xe9: case 0xeb:            return flow(X86_JUMP, fields->immediate);
    case 0xc8: case 0xca ... 0xcc:
    case 0xcf: case 0xf4:            return flow(X86_STOP, 0);
    case 0xff:                       return interpret_group_ff(fields);
    default:                         return other(fields, X86_OTHER);
    }
    /* clang-format on */
}

static struct x86_instruction interpret(const struct encoding *fields)
{
    if (fields->map == MAP_PLAIN)
        return interpret_plain(fields);
    if (fields->map != MAP_0F || fields->is_vector)
        return other(fields, X86_OTHER);
    /* clang-format off */
    switch (fields->opcode) {
    case 0x0b: case 0xb9: case 0xff: return flow(X86_STOP, 0);
    case 0x1f:                       return flow(X86_PADDING, 0);
    case 0x80 ... 0x8f:              return flow(X86_BRANCH, fields->immediate);
    case 0xa0: case 0xa8:            return flow(X86_PUSH, 0);
    case 0xa1: case 0xa9:            return flow(X86_POP, 0);
    default:                         return other(fields, X86_OTHER);
    }
    /* clang-format on */
}

bool x86_decode(struct cursor code, struct x86_instruction *instruction)
{
    if (code.left > MAX_SIZE)
        code.left = MAX_SIZE;
    size_t available = code.left;
    struct encoding fields = { 0 };
    read_opcode(&code, &fields);
    read_operands(&code, &fields);
    if (code.failed)
        return false;
    *instruction = interpret(&fields);
    instruction->size = available - code.left;
    return true;
}

bool x86_decode_last_call(struct cursor code, struct x86_instruction *call)
{
    /* A direct call is tried first, since the end of its offset can look like an indirect one. */
    static const uint8_t sizes[] = { 5, 2, 3, 4, 6, X86_MAX_CALL_SIZE };
    for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
        if (sizes[i] <= code.left && x86_decode(cursor_at(code, code.left - sizes[i]), call) &&
            call->size == sizes[i] &&
            (call->operation == X86_CALL || call->operation == X86_CALL_INDIRECT))
            return true;
    }
    return false;
}
