/*
 * Chooses where a function is probed. The kernel carries out a probed push, jump or call by itself,
 * and must single-step any other instruction, which takes four times as long.
 */
#include "arch/x86_64/decode.h"
#include "unwind/arch_probes.h"

enum {
    MAX_FUNCTION_BYTES = 1 << 20,
    MAX_STEPS = 64, /* along one straight line of instructions */
    MAX_FRAME_BYTES = 4096,
    MAX_LOOPS = 16,
    ALWAYS = 16,
};

struct function {
    const struct binary *binary;
    uint64_t start_vaddr, end_vaddr;
};

struct step {
    struct x86_instruction instruction;
    const uint8_t *bytes;
    uint64_t vaddr, next_vaddr;
};

/* Reads the instruction at `next_vaddr`. */
static bool advance(const struct function *function, struct step *step)
{
    struct cursor code = binary_bytes_at(function->binary, step->next_vaddr);
    step->vaddr = step->next_vaddr;
    step->bytes = code.next;
    if (step->vaddr < function->start_vaddr || step->vaddr >= function->end_vaddr ||
        !x86_decode(code, &step->instruction))
        return false;
    step->next_vaddr += step->instruction.size;
    return true;
}

static bool is(const struct step *step, enum x86_operation operation)
{
    return step->instruction.operation == operation;
}

static uint64_t target_of(const struct step *step)
{
    return step->next_vaddr + (uint64_t)step->instruction.offset;
}

/* The kernel refuses some prefixes, and older ones take some vector instructions for jumps. */
static bool can_probe(const struct step *step)
{
    static const uint8_t harmless[] = { 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3 };
    static const uint8_t refused[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0, 0x62, 0xc4, 0xc5, 0x8f, 0xcd };
    size_t i = 0;
    while (i + 1 < step->instruction.size && memchr(harmless, step->bytes[i], sizeof(harmless)))
        i++;
    return !memchr(refused, step->bytes[i], sizeof(refused)) && !is(step, X86_STOP);
}

/* It goes on to the next instruction, leaves the stack pointer alone, and is no system call. */
static bool is_plain(const struct step *step)
{
    const struct x86_instruction *instruction = &step->instruction;
    if (is(step, X86_MOVE) || is(step, X86_LOAD))
        return instruction->target != REGISTER_SP;
    const uint32_t of_syscall = REGISTER_BIT(REGISTER_CX) | REGISTER_BIT(REGISTER_R11);
    return (is(step, X86_OTHER) || is(step, X86_PADDING) || is(step, X86_STORE) ||
            is(step, X86_ADD)) &&
           !(instruction->clobbered & REGISTER_BIT(REGISTER_SP)) &&
           (instruction->clobbered & of_syscall) != of_syscall;
}

/* Where code that makes one call jumps back to the function's start; or 0. */
static uint64_t find_retry(const struct function *function, uint64_t vaddr)
{
    struct step step = { .next_vaddr = vaddr };
    for (int i = 0, calls = 0; i < MAX_STEPS && advance(function, &step); i++) {
        if (is(&step, X86_JUMP) && calls == 1 && target_of(&step) == function->start_vaddr)
            return step.vaddr;
        if (!is_plain(&step) && !is(&step, X86_CALL))
            break;
        calls += is(&step, X86_CALL);
    }
    return 0;
}

/* Where stacks grow on demand, a function first checks its own, and starts over once it has grown.
 */
static uint64_t skip_stack_checks(const struct function *function, uint64_t *retry_vaddr)
{
    uint64_t body_vaddr = function->start_vaddr;
    struct step step = { .next_vaddr = body_vaddr };
    for (int i = 0; i < MAX_STEPS && advance(function, &step); i++) {
        uint64_t retry = is(&step, X86_BRANCH) ? find_retry(function, target_of(&step)) : 0;
        if (retry) {
            *retry_vaddr = retry;
            body_vaddr = step.next_vaddr;
        } else if (!is_plain(&step)) {
            break;
        }
    }
    return body_vaddr;
}

/* What the function's jumps allow. */
struct jumps {
    uint64_t first_target; /* past the start of its body */
    bool are_all_known;
    struct step loops[MAX_LOOPS]; /* those back to that start */
    size_t loop_count;
};

static void find_jumps(const struct function *function, uint64_t body_vaddr, uint64_t retry_vaddr,
                       struct jumps *jumps)
{
    *jumps = (struct jumps){ function->end_vaddr, true };
    struct step step = { .next_vaddr = body_vaddr };
    while (step.next_vaddr - body_vaddr < MAX_FUNCTION_BYTES && advance(function, &step)) {
        jumps->are_all_known &= !is(&step, X86_JUMP_INDIRECT) && !is(&step, X86_JUMP_TABLE);
        if ((!is(&step, X86_JUMP) && !is(&step, X86_BRANCH)) || step.vaddr == retry_vaddr)
            continue;
        uint64_t target = target_of(&step);
        /* A part of the function that lies elsewhere may jump back to any place. */
        if (target < function->start_vaddr || target >= function->end_vaddr)
            jumps->are_all_known &= is(&step, X86_JUMP);
        else if (target <= body_vaddr && jumps->loop_count++ < MAX_LOOPS)
            jumps->loops[jumps->loop_count - 1] = step;
        else if (target < jumps->first_target)
            jumps->first_target = target;
    }
    jumps->are_all_known &= step.next_vaddr >= function->end_vaddr;
}

/* Of the instructions that each call runs once, before anything else can happen. */
static struct entry_probe choose_entry(const struct function *function, uint64_t body_vaddr,
                                       const struct jumps *jumps)
{
    struct entry_probe first = { 0 };
    struct step step = { .next_vaddr = body_vaddr };
    uint32_t frame_size = 0;
    for (int i = 0;
         i < MAX_STEPS && step.next_vaddr < jumps->first_target && advance(function, &step); i++) {
        const struct x86_instruction *instruction = &step.instruction;
        struct entry_probe here = { step.vaddr, frame_size };
        /* Hand-written functions share code, but none that has made a frame. */
        bool is_safe_jump = frame_size && jumps->are_all_known &&
                            (is(&step, X86_CALL) || is(&step, X86_JUMP) || is(&step, X86_BRANCH));
        if (can_probe(&step) && (is(&step, X86_PUSH) || is_safe_jump))
            return here;
        if (can_probe(&step) && !first.vaddr)
            first = here;
        bool makes_frame = is(&step, X86_MOVE) && instruction->target == REGISTER_SP &&
                           instruction->source == REGISTER_SP && !frame_size &&
                           instruction->offset < 0 && instruction->offset > -MAX_FRAME_BYTES &&
                           instruction->offset % CALL_PUSH_SIZE == 0;
        if (makes_frame)
            frame_size = (uint32_t)-instruction->offset;
        else if (!is_plain(&step))
            break;
    }
    return first;
}

static bool read_condition(const struct step *jump, uint8_t *condition)
{
    const uint8_t *end = jump->bytes + jump->instruction.size;
    bool is_long = jump->instruction.size >= 6 && end[-6] == 0x0f;
    *condition = is(jump, X86_JUMP) ? ALWAYS : end[is_long ? -5 : -2] & 15;
    return can_probe(jump) && (is(jump, X86_JUMP) || is_long || end[-2] >> 4 == 7);
}

bool arch_plan_entry_probes(const struct binary *binary, uint64_t start_vaddr, uint64_t size,
                            vec_entry_probe *probes)
{
    const struct function function = { binary, start_vaddr, start_vaddr + size };
    uint64_t retry_vaddr = 0, body_vaddr = skip_stack_checks(&function, &retry_vaddr);
    struct jumps jumps;
    find_jumps(&function, body_vaddr, retry_vaddr, &jumps);
    struct entry_probe entry = choose_entry(&function, body_vaddr, &jumps);
    if (!entry.vaddr || jumps.loop_count > MAX_LOOPS)
        return false;
    vec_push(probes, entry);
    for (size_t i = 0; i < jumps.loop_count; i++) {
        struct entry_probe loop = { jumps.loops[i].vaddr, .is_loop = true };
        if (loop.vaddr == entry.vaddr || !read_condition(&jumps.loops[i], &loop.condition))
            return false;
        vec_push(probes, loop);
    }
    return true;
}

void arch_list_taken_addresses(const struct binary *binary, uint64_t start_vaddr, uint64_t size,
                               vec_u64 *vaddrs)
{
    const struct function function = { binary, start_vaddr, start_vaddr + size };
    struct step step = { .next_vaddr = start_vaddr };
    while (step.next_vaddr - start_vaddr < MAX_FUNCTION_BYTES && advance(&function, &step)) {
        if (step.instruction.size < 5)
            continue;
        int32_t number;
        memcpy(&number, step.bytes + step.instruction.size - sizeof(number), sizeof(number));
        /* lea with an address relative to rip; or, where code has a fixed place, mov of a number.
         */
        if (step.instruction.size == 7 && step.bytes[1] == 0x8d && (step.bytes[2] & 0xc7) == 5)
            vec_push(vaddrs, step.next_vaddr + (uint64_t)(int64_t)number);
        else if (step.instruction.size == 5 && (step.bytes[0] & 0xf8) == 0xb8 &&
                 binary_header(binary)->e_type == ET_EXEC)
            vec_push(vaddrs, (uint32_t)number);
    }
}
