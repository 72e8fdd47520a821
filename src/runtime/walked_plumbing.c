/*
 * An eval loop is always plumbing. What only passes a call on, or has no name, is plumbing on the
 * way to another of the runtime's frames; at the leaf it is where the time went.
 */
#include "runtime/walked_plumbing.h"

#include "base/text.h"

enum role {
    ROLE_RUNTIME,
    ROLE_FOREIGN,
    ROLE_NAMED,
    ROLE_PASSING,
    ROLE_LOOP,
};

struct verdict {
    uint32_t role;
    uint32_t hidden; /* the id of the frame's hidden twin, plus 1; 0 until needed */
};

void walked_plumbing_free(struct walked_plumbing *plumbing)
{
    map_free(&plumbing->binary_by_module);
    map_free(&plumbing->verdicts);
}

void walked_plumbing_add_file(struct walked_plumbing *plumbing, struct binary *binary)
{
    if (!readable_file_of(plumbing->language, binary))
        return;
    uint32_t module =
        profile_add_module(plumbing->profile, binary_path(binary), binary_build_id(binary));
    map_insert(&plumbing->binary_by_module, module, NULL)->pointer = binary;
}

static enum role judge(const struct walked_plumbing *plumbing, const struct frame *frame)
{
    const struct walked_language *language = plumbing->language;
    if (frame->kind == language->frame_kind)
        return ROLE_RUNTIME;
    if (frame->flags & FRAME_INTERPRETER)
        return ROLE_LOOP;
    struct binary *binary = map_pointer(&plumbing->binary_by_module, frame->module);
    if (!binary || frame->kind != FRAME_NATIVE)
        return ROLE_FOREIGN;
    const struct interpreter_file *file = interpreter_file_of(language, binary);
    const char *function = profile_string(plumbing->profile, frame->function);
    uint64_t vaddr;
    if (binary_vaddr_of_offset(binary, frame->file_offset, &vaddr) &&
        (interpreter_file_is_loop(file, vaddr) || interpreter_file_is_dispatch(file, vaddr) ||
         (language->is_loop &&
          language->is_loop(binary, vaddr, frame->flags & FRAME_UNNAMED ? NULL : function))))
        return ROLE_LOOP;
    for (const char *const *start = language->plumbing; *start; start++)
        if (text_starts_with(function, *start))
            return ROLE_PASSING;
    return frame->flags & FRAME_UNNAMED ? ROLE_PASSING : ROLE_NAMED;
}

static struct verdict verdict_of(struct walked_plumbing *plumbing, uint32_t id)
{
    bool is_new;
    struct map_entry *known = map_insert(&plumbing->verdicts, id, &is_new);
    if (is_new)
        known->value = judge(plumbing, profile_frame(plumbing->profile, id));
    return (struct verdict){ (uint32_t)known->value, (uint32_t)(known->value >> 32) };
}

static uint32_t hidden_twin(struct walked_plumbing *plumbing, uint32_t id, struct verdict verdict)
{
    if (verdict.hidden)
        return verdict.hidden - 1;
    struct frame frame = *profile_frame(plumbing->profile, id);
    frame.flags |= FRAME_INTERPRETER;
    uint32_t twin = profile_add_frame(plumbing->profile, &frame);
    map_find(&plumbing->verdicts, id)->value |= (uint64_t)(twin + 1) << 32;
    return twin;
}

void walked_plumbing_mark(struct walked_plumbing *plumbing, uint32_t *frames, size_t count)
{
    bool has_own = false, leads_to_own = false;
    for (size_t i = 0; i < count && plumbing->binary_by_module.len && !has_own; i++)
        has_own =
            profile_frame(plumbing->profile, frames[i])->kind == plumbing->language->frame_kind;
    for (size_t i = count; has_own && i-- > 0;) {
        struct verdict verdict = verdict_of(plumbing, frames[i]);
        if (verdict.role != ROLE_NAMED && verdict.role != ROLE_PASSING)
            leads_to_own = verdict.role != ROLE_FOREIGN;
        if (verdict.role == ROLE_LOOP || (verdict.role == ROLE_PASSING && leads_to_own))
            frames[i] = hidden_twin(plumbing, frames[i], verdict);
    }
}
