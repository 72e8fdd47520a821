/*
 * A compiled method's frame has a fixed size, and begins with the saved rbp. At a call with a
 * PcDesc the stack pointer is at its end. Anywhere else, the next instructions tell where it is.
 */
#include "arch/x86_64/decode.h"
#include "runtime/hotspot/scopes.h"
#include "runtime/hotspot/step.h"

enum {
    MAX_INSTRUCTIONS = 512,
    QUIET_INSTRUCTIONS = 32, /* that leave rsp alone, after which it is taken to be at rest */
};

struct frame_shape {
    uint64_t return_slot;
    bool fp_is_saved; /* else the register has the caller's */
    enum frame_phase phase;
};

/* Where the instructions that were followed have led. */
struct course {
    uint64_t addr, sp;
    bool has_popped_fp, has_called;
};

static struct frame_shape shape_at_rest(const struct step *step, uint64_t sp)
{
    return (struct frame_shape){ sp + step->blob->header.frame_bytes - WORD_SIZE, true };
}

/* True if this instruction shows where the return address lies. */
static bool reveals_shape(const struct step *step, const struct course *course,
                          const struct x86_instruction *instruction, struct frame_shape *shape)
{
    const struct blob_header *header = &step->blob->header;
    uint64_t next_addr = course->addr + instruction->size, offset = (uint64_t)instruction->offset;
    uint64_t code_addr = header->parts[PART_CODE].addr, sp = frame_sp(step->callee);
    switch (instruction->operation) {
    case X86_PUSH:
        *shape = (struct frame_shape){ course->sp, false, PHASE_PROLOGUE };
        return instruction->source == REGISTER_BP && course->sp == sp && !course->has_called;
    case X86_STORE:
        *shape = (struct frame_shape){ course->sp + offset + WORD_SIZE, false, PHASE_PROLOGUE };
        return instruction->source == REGISTER_BP && instruction->target == REGISTER_SP &&
               offset + 2 * WORD_SIZE == header->frame_bytes;
    case X86_LEAVE:
        *shape = (struct frame_shape){ step_register(step, REGISTER_BP) + WORD_SIZE, true };
        return true;
    case X86_JUMP:
        if (next_addr + offset - code_addr < header->stubs_addr - code_addr)
            return false;
        /* A jump out of the method leaves the stack as a return would find it. */
        __attribute__((fallthrough));
    case X86_RETURN: {
        bool is_whole = course->sp + WORD_SIZE - sp >= header->frame_bytes;
        *shape = (struct frame_shape){ course->sp, course->has_popped_fp,
                                       is_whole ? PHASE_BODY : PHASE_EPILOGUE };
        return true;
    }
    default:
        return false;
    }
}

/* False where the course cannot be followed, or need not be. No branch is taken. */
static bool advance(const struct step *step, struct course *course,
                    const struct x86_instruction *instruction)
{
    course->addr += instruction->size;
    switch (instruction->operation) {
    case X86_PUSH:
        course->sp -= WORD_SIZE;
        return true;
    case X86_POP:
        course->sp += WORD_SIZE;
        course->has_popped_fp = instruction->target == REGISTER_BP;
        return true;
    case X86_MOVE:
        if (instruction->target == REGISTER_SP && instruction->source == REGISTER_SP)
            course->sp += (uint64_t)instruction->offset;
        return instruction->target != REGISTER_SP || instruction->source == REGISTER_SP;
    case X86_JUMP:
        course->addr += (uint64_t)instruction->offset;
        return true;
    case X86_CALL:
    case X86_CALL_INDIRECT:
        course->has_called = true;
        return !scopes_describe_exactly(step->jvm, step->blob, course->addr);
    case X86_JUMP_SLOT:
    case X86_JUMP_INDIRECT:
    case X86_JUMP_TABLE:
    case X86_STOP:
        return false;
    default:
        return !(instruction->clobbered & REGISTER_BIT(REGISTER_SP));
    }
}

static struct frame_shape find_shape(struct step *step)
{
    const struct code code = step_code(step);
    uint64_t sp = frame_sp(step->callee);
    struct course course = { frame_ip(step->callee), sp };
    struct frame_shape shape;
    struct x86_instruction instruction;
    for (int i = 0, quiet = 0; i < MAX_INSTRUCTIONS && quiet < QUIET_INSTRUCTIONS &&
                               x86_decode_at(&code, course.addr, &instruction);
         i++) {
        jvm_spend(step->jvm, 1);
        if (reveals_shape(step, &course, &instruction, &shape))
            return shape;
        uint64_t sp_before = course.sp;
        if (!advance(step, &course, &instruction))
            break;
        quiet = course.sp == sp_before ? quiet + 1 : 0;
    }
    shape = shape_at_rest(step, course.sp);
    shape.phase = course.sp < sp ? PHASE_PROLOGUE : PHASE_BODY;
    return shape;
}

static bool take_shape(struct step *step, struct frame_shape shape)
{
    return step_take(step,
                     (shape.fp_is_saved ? way_by_saved_fp : way_by_slot)(step, shape.return_slot));
}

bool step_out_of_compiled(struct step *step)
{
    const struct blob *blob = step->blob;
    uint64_t ip = frame_ip(step->callee), sp = frame_sp(step->callee);
    bool is_interrupted = step->callee->registers.interrupted, is_exact;
    step->frame->is_method = true;
    /* Each call to the interpreter passes a stub here. The return address is the method's own. */
    if (is_interrupted && ip >= blob->header.stubs_addr &&
        step_word(step, sp) - blob->header.start_addr < blob->header.size) {
        step->frame->kind = JAVA_FRAME_LEAVING;
        return step_take(step, way_by_slot(step, sp));
    }
    uint32_t scope = scopes_find(step->jvm, blob, compiled_frame_ip(step, blob, ip, sp), &is_exact);
    struct frame_shape at_rest = shape_at_rest(step, sp);
    bool is_at_call = !is_interrupted && (is_exact || blob->kind == BLOB_NATIVE_CALL);
    /* The intrinsics of method handles only jump on. */
    struct frame_shape shape = !blob->header.frame_bytes ? (struct frame_shape){ sp }
                               : is_at_call              ? at_rest
                                                         : find_shape(step);
    step_describe_compiled(step, scope, shape.phase);
    if (take_shape(step, shape))
        return true;
    if (step->doubt || (is_at_call && blob->kind == BLOB_COMPILED))
        return false;
    step_describe_compiled(step, scope, PHASE_BODY);
    const struct way_out ways[] = {
        way_by_saved_fp(step, at_rest.return_slot),
        way_by_saved_fp(step, blob->kind == BLOB_NATIVE_CALL
                                  ? step_register(step, REGISTER_BP) + WORD_SIZE
                                  : at_rest.return_slot),
    };
    return step_take_only(step, ways, ARRAY_LEN(ways));
}
