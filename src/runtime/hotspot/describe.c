/* Says what a frame was running, once its step has found where that is kept. */
#include "runtime/hotspot/step.h"

const struct java_method *step_describe_method(struct step *step, uint64_t method_addr)
{
    struct java_frame *frame = step->frame;
    frame->kind = JAVA_FRAME_METHOD;
    frame->method = java_methods_find(step->jvm, method_addr);
    if (!frame->method)
        step_set_unknown(step, step->jvm->fault);
    return frame->method;
}

void step_describe_interpreted(struct step *step, uint64_t method_addr, uint64_t saved_addr,
                               uint64_t running_addr)
{
    const struct java_method *method = step_describe_method(step, method_addr);
    if (!method || !method->code_size)
        return;
    uint64_t running = running_addr - method->code_addr;
    uint64_t saved = saved_addr - method->code_addr;
    if (saved >= method->code_size)
        step_set_unknown(step, STACK_CODE_REPLACED);
    else
        step->frame->bci = (uint32_t)(running < method->code_size ? running : saved);
}

void step_describe_compiled(struct step *step, uint32_t scope, enum frame_phase phase)
{
    struct java_frame *frame = step->frame;
    if (scope && phase == PHASE_BODY) {
        frame->kind = JAVA_FRAME_SCOPES;
        frame->blob = step->blob;
        frame->scope = scope;
        return;
    }
    frame->kind = JAVA_FRAME_METHOD;
    frame->bci = phase == PHASE_PROLOGUE ? 0 : NO_BCI;
    frame->method = java_methods_find(step->jvm, step->blob->header.method_addr);
    if (!frame->method)
        step_set_unknown(step, step->jvm->fault);
}

void step_describe_stub(struct step *step)
{
    const struct blob *blob = step->blob;
    step->frame->kind = JAVA_FRAME_STUB;
    step->frame->stub_name = blob->name;
    step->frame->rebuilds_next = strcmp(blob->name, "DeoptimizationBlob") == 0 ||
                                 strcmp(blob->name, "UncommonTrapBlob") == 0;
}
