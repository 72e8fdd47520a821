/* Chooses where a function is probed: at its start, while the link register has its caller. */
#include "arch/arm64/decode.h"
#include "unwind/arch_probes.h"

enum {
    MAX_FUNCTION_BYTES = 1 << 20,
    MAX_STEPS = 64, /* along one straight line of instructions */
    MAX_LOOPS = 16,
    ALWAYS = 14,
};

struct function {
    struct code code;
    uint64_t start_vaddr, size;
};

static bool read_within(const struct function *function, uint64_t vaddr,
                        struct a64_instruction *instruction)
{
    return vaddr - function->start_vaddr < function->size &&
           a64_decode_at(&function->code, vaddr, instruction);
}

/* The kernel steps no exclusive access and no exception, and only some system instructions. */
static bool can_probe(const struct a64_instruction *instruction)
{
    uint32_t word = instruction->word;
    bool is_system = (word & 0xffc00000) == 0xd5000000,
         is_exclusive = (word & 0x3f800000) == 0x08000000;
    bool is_hint_at_start = instruction->operation == A64_PADDING ||
                            (word & 0xffffff3f) == 0xd503241f || /* bti */
                            (word & 0xffffffbf) == 0xd503233f;   /* paciasp, pacibsp */
    bool reads_thread_pointer = (word & 0xffffffe0) == 0xd53bd040;
    return (!is_system || is_hint_at_start || reads_thread_pointer) && !is_exclusive &&
           instruction->operation != A64_SYSTEM_CALL && instruction->operation != A64_STOP;
}

/* Where code that makes one call jumps back to the function's start; or 0. */
static uint64_t find_retry(const struct function *function, uint64_t vaddr)
{
    struct a64_instruction instruction;
    for (int i = 0, calls = 0; i < MAX_STEPS && read_within(function, vaddr, &instruction);
         i++, vaddr += A64_SIZE) {
        if (instruction.operation == A64_JUMP && calls == 1 &&
            (uint64_t)instruction.offset == function->start_vaddr)
            return vaddr;
        if (a64_may_lead_elsewhere(&instruction) && instruction.operation != A64_CALL)
            break;
        if (a64_written(&instruction) & REGISTER_BIT(REGISTER_SP))
            break;
        calls += instruction.operation == A64_CALL;
    }
    return 0;
}

/* Where stacks grow on demand, a function first checks its own, and starts over once it has grown.
 */
static uint64_t skip_stack_checks(const struct function *function, uint64_t *retry_vaddr)
{
    const uint64_t of_frame = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_LR);
    uint64_t body_vaddr = function->start_vaddr, vaddr = body_vaddr;
    struct a64_instruction instruction;
    for (int i = 0; i < MAX_STEPS && read_within(function, vaddr, &instruction); i++) {
        vaddr += A64_SIZE;
        uint64_t retry = instruction.operation == A64_BRANCH
                             ? find_retry(function, (uint64_t)instruction.offset)
                             : 0;
        if (retry) {
            *retry_vaddr = retry;
            body_vaddr = vaddr;
        } else if (a64_may_lead_elsewhere(&instruction) || a64_written(&instruction) & of_frame) {
            break;
        }
    }
    return body_vaddr;
}

bool arch_plan_entry_probes(const struct binary *binary, uint64_t start_vaddr, uint64_t size,
                            vec_entry_probe *probes)
{
    const struct function function = { { binary }, start_vaddr, size };
    uint64_t retry_vaddr = 0, body_vaddr = skip_stack_checks(&function, &retry_vaddr);
    struct a64_instruction instruction;
    if (!read_within(&function, body_vaddr, &instruction) || !can_probe(&instruction))
        return false;
    vec_push(probes, { body_vaddr });
    size_t loop_count = 0;
    for (uint64_t vaddr = body_vaddr;
         vaddr - body_vaddr < MAX_FUNCTION_BYTES && read_within(&function, vaddr, &instruction);
         vaddr += A64_SIZE) {
        bool is_jump = instruction.operation == A64_JUMP;
        if ((!is_jump && instruction.operation != A64_BRANCH) || vaddr == retry_vaddr ||
            (uint64_t)instruction.offset - start_vaddr > body_vaddr - start_vaddr)
            continue;
        /* BPF is told a condition of the flags, and none of a register. */
        bool tests_flags = (instruction.word & 0xff000010) == 0x54000000;
        if (vaddr == body_vaddr || ++loop_count > MAX_LOOPS || !(is_jump || tests_flags))
            return false;
        uint8_t condition =
            is_jump || (instruction.word & 15) > ALWAYS ? ALWAYS : instruction.word & 15;
        vec_push(probes, { vaddr, .is_loop = true, .condition = condition });
    }
    return true;
}
