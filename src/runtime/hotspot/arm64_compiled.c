/*
 * A compiled method's frame has a fixed size, and begins with its record. At a call with a PcDesc
 * the stack pointer is at its end. Anywhere else, the next instructions tell where it is.
 */
#include "arch/arm64/path.h"
#include "runtime/hotspot/scopes.h"
#include "runtime/hotspot/step.h"

enum {
    MAX_INSTRUCTIONS = 512,
    QUIET_INSTRUCTIONS = 32, /* that leave sp alone, after which it is taken to be at rest */
};

struct frame_shape {
    struct way_out way;
    enum frame_phase phase;
};

static struct way_out way_at_rest(const struct step *step, uint64_t sp)
{
    return way_by_saved_fp(step, sp + step->blob->header.frame_bytes - WORD_SIZE);
}

/* A far jump loads its target's page and adds to that. */
static bool leaves_method(const struct step *step, const struct code *code, uint64_t addr,
                          const struct a64_instruction *jump)
{
    const struct blob_header *header = &step->blob->header;
    uint64_t code_addr = header->parts[PART_CODE].addr;
    struct a64_instruction page;
    if (jump->operation == A64_JUMP)
        return (uint64_t)jump->offset - code_addr >= header->stubs_addr - code_addr;
    return jump->operation == A64_RETURN ||
           (jump->operation == A64_JUMP_INDIRECT &&
            a64_decode_at(code, addr - 2 * A64_SIZE, &page) && page.operation == A64_ADDRESS &&
            page.target == jump->source);
}

static bool run_to_return(struct step *step, const struct path *path, struct frame_shape *shape)
{
    struct rule rule;
    if (!path_rule_at_start(path, REGISTER_LR, &rule) || !way_by_rule(step, &rule, &shape->way))
        return false;
    shape->phase = rule.return_register == RETURN_ON_STACK ? PHASE_BODY : PHASE_EPILOGUE;
    return true;
}

/* No branch is taken. */
static struct frame_shape find_shape(struct step *step)
{
    const struct code code = step_code(step);
    uint64_t sp = frame_sp(step->callee);
    struct path path = path_begin(frame_ip(step->callee), !step->callee->registers.interrupted);
    struct frame_shape shape;
    struct a64_instruction instruction;
    int64_t moved = 0;
    for (int i = 0, quiet = 0; i < MAX_INSTRUCTIONS && quiet < QUIET_INSTRUCTIONS &&
                               a64_decode_at(&code, path.addr, &instruction);
         i++) {
        jvm_spend(step->jvm, 1);
        if (a64_moves_frame_record(&instruction, A64_STORE) && instruction.source == REGISTER_SP &&
            !path.has_called) {
            uint64_t end = sp + (uint64_t)(moved + instruction.offset) + A64_FRAME_RECORD_SIZE;
            return (struct frame_shape){ way_by_link(step, end), PHASE_PROLOGUE };
        }
        bool leaves = leaves_method(step, &code, path.addr, &instruction);
        if (leaves && run_to_return(step, &path, &shape))
            return shape;
        if (leaves || instruction.operation > A64_JUMP)
            break;
        path_execute(&path, &instruction);
        if (instruction.operation == A64_JUMP)
            path.addr = (uint64_t)instruction.offset;
        if (a64_is_call(&instruction) && scopes_describe_exactly(step->jvm, step->blob, path.addr))
            break;
        struct value now = path.registers[REGISTER_SP];
        bool counts_from_sp = now.kind == VALUE_SUM && now.base == REGISTER_SP;
        quiet = counts_from_sp && now.offset == moved ? quiet + 1 : 0;
        moved = counts_from_sp ? now.offset : moved;
    }
    /* Only a prologue goes down by the whole frame, less its record. */
    bool is_prologue =
        moved < 0 && (uint64_t)-moved + A64_FRAME_RECORD_SIZE == step->blob->header.frame_bytes;
    return (struct frame_shape){ way_at_rest(step,
                                             sp + (uint64_t)(is_prologue || moved > 0 ? moved : 0)),
                                 is_prologue ? PHASE_PROLOGUE : PHASE_BODY };
}

bool step_out_of_compiled(struct step *step)
{
    const struct blob *blob = step->blob;
    uint64_t ip = frame_ip(step->callee), sp = frame_sp(step->callee);
    bool is_interrupted = step->callee->registers.interrupted, is_exact;
    step->frame->is_method = true;
    /* A far call, or one to the interpreter, passes a stub here and returns to the method itself.
     */
    if (is_interrupted && ip >= blob->header.stubs_addr &&
        way_by_link(step, sp).ip - blob->header.start_addr < blob->header.size) {
        step->frame->kind = JAVA_FRAME_LEAVING;
        step->frame->is_method = false;
        return step_take(step, way_by_link(step, sp));
    }
    uint32_t scope = scopes_find(step->jvm, blob, compiled_frame_ip(step, blob, ip, sp), &is_exact);
    const struct way_out at_rest = way_at_rest(step, sp);
    bool is_at_call = !is_interrupted && (is_exact || blob->kind == BLOB_NATIVE_CALL);
    /* The intrinsics of method handles only jump on. */
    struct frame_shape shape = !blob->header.frame_bytes
                                   ? (struct frame_shape){ way_by_link(step, sp) }
                               : is_at_call ? (struct frame_shape){ at_rest }
                                            : find_shape(step);
    step_describe_compiled(step, scope, shape.phase);
    if (step_take(step, shape.way))
        return true;
    if (step->doubt || (is_at_call && blob->kind == BLOB_COMPILED))
        return false;
    step_describe_compiled(step, scope, PHASE_BODY);
    /* Around a call of the JVM's own code, two words may have been pushed. */
    const struct way_out ways[] = {
        at_rest,
        blob->kind == BLOB_NATIVE_CALL
            ? way_by_saved_fp(step, step_register(step, REGISTER_FP) + WORD_SIZE)
            : way_at_rest(step, sp + 2 * WORD_SIZE),
    };
    return step_take_only(step, ways, ARRAY_LEN(ways));
}
