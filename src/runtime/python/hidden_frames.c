/*
 * Names alone cannot decide this: they differ by version, and distributions strip them. So the rule
 * goes by structure. From one Python frame to the next, all of the interpreter is plumbing until a
 * built-in function or another library is entered.
 */
#include "runtime/python/hidden_frames.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "runtime/python/builtins.h"
#include "runtime/python/interpreter.h"

enum role {
    ROLE_UNSEEN,
    ROLE_PYTHON,
    ROLE_FOREIGN, /* in another library, or the kernel */
    ROLE_CALLED,  /* what Python code calls: a built-in function, or an extension's code */
    ROLE_PLUMBING,
    ROLE_UNNAMED,
    ROLE_NAMED,
};

/* What has been found out about a frame of the profile. */
struct verdict {
    enum role role;
    uint32_t shown, hidden; /* the ids that stand for it, plus 1; 0 until needed */
    bool may_be_handler;    /* of an instruction, in a stripped tail-calling interpreter */
};

struct python_hidden_frames {
    struct profile *profile;
    struct map binary_by_module;
    VEC(struct verdict) verdicts;
    VEC(enum role) roles;
};

static const char *const plumbing_prefixes[] = {
    "PyCFunction_Call",
    "PyEval_Call",
    "PyEval_Eval",
    "PyGen_am_send",
    "PyIter_Next",
    "PyIter_Send",
    "PyObject_Call",
    "TAIL_CALL_",
    "PyEvalFrame",
    "PyEval_Frame",
    "PyEval_Vector",
    "PyFrame_",
    "PyGen_Send",
    "call_function",
    "call_method",
    "cfunction_",
    "do_call_core",
    "gen_iternext",
    "gen_send_ex",
    "object_vacall",
    "slot_",
    "type_call",
    "wrapperdescr_",
    "wrapper_call",
    "PyJIT_Entry",
    "py_trampoline_evaluator",
};

static const char *const plumbing_parts[] = {
    "ectorcall", "VectorCall", "FastCall", "_fastcall", "MakeTpCall",
};

static bool is_plumbing_name(const char *name)
{
    name += name[0] == '_';
    for (size_t i = 0; i < ARRAY_LEN(plumbing_prefixes); i++) {
        if (text_starts_with(name, plumbing_prefixes[i]))
            return true;
    }
    for (size_t i = 0; i < ARRAY_LEN(plumbing_parts); i++) {
        if (strstr(name, plumbing_parts[i]))
            return true;
    }
    return false;
}

/* The body of a built-in function, or the collector, whose finalizers no Python frame called. */
static bool is_entry_name(const char *name)
{
    return text_starts_with(name, "builtin_") || strstr(name, "_impl") ||
           text_starts_with(name, "gc_collect") || strcmp(name, "collect") == 0;
}

static bool is_extension(const char *path)
{
    const char *name = text_basename(path);
    return strstr(name, ".cpython-") || strstr(name, ".abi3.");
}

static const char *builtin_at(struct binary *binary, uint64_t vaddr)
{
    struct interpreter *interpreter = interpreter_of(binary);
    struct fde_range function;
    if (!fde_index_find(binary, vaddr, &function))
        return NULL;
    if (!interpreter->builtins)
        interpreter->builtins = python_builtins_new(binary);
    return python_builtins_name(interpreter->builtins, function.start_vaddr);
}

static struct verdict judge_interpreter_frame(struct profile *profile, struct binary *binary,
                                              struct frame frame)
{
    const char *name = profile_string(profile, frame.function), *builtin = NULL;
    uint64_t vaddr;
    if (!(frame.flags & FRAME_INLINED) &&
        binary_vaddr_of_offset(binary, frame.file_offset, &vaddr)) {
        if (interpreter_is_eval_loop(interpreter_of(binary), vaddr))
            return (struct verdict){ ROLE_PLUMBING };
        builtin = builtin_at(binary, vaddr);
    }
    if (!(frame.flags & FRAME_UNNAMED)) {
        if (!builtin && is_plumbing_name(name))
            return (struct verdict){ ROLE_PLUMBING };
        return (struct verdict){ builtin || is_entry_name(name) ? ROLE_CALLED : ROLE_NAMED };
    }
    if (!builtin)
        return (struct verdict){ ROLE_UNNAMED, .may_be_handler = interpreter_is_tail_calling(
                                                   interpreter_of(binary)) };
    if (!*builtin)
        return (struct verdict){ ROLE_CALLED };
    frame.function = profile_add_string(profile, builtin);
    frame.flags &= ~(uint32_t)FRAME_UNNAMED;
    return (struct verdict){ ROLE_CALLED, .shown = profile_add_frame(profile, &frame) + 1 };
}

static struct verdict judge(const struct python_hidden_frames *hiding, uint32_t id)
{
    struct profile *profile = hiding->profile;
    const struct frame *frame = profile_frame(profile, id);
    if (frame->flags & FRAME_INTERPRETER)
        return (struct verdict){ ROLE_PLUMBING };
    if (frame->kind != FRAME_NATIVE)
        return (struct verdict){ frame->kind == FRAME_PYTHON ? ROLE_PYTHON : ROLE_FOREIGN };
    struct binary *binary = map_pointer(&hiding->binary_by_module, frame->module);
    if (binary)
        return judge_interpreter_frame(profile, binary, *frame);
    const char *path = profile_string(profile, profile_module(profile, frame->module)->path);
    return (struct verdict){ is_extension(path) ? ROLE_CALLED : ROLE_FOREIGN };
}

static struct verdict *verdict_of(struct python_hidden_frames *hiding, uint32_t id)
{
    if (id >= hiding->verdicts.len)
        vec_resize(&hiding->verdicts, (size_t)id + 1);
    struct verdict *verdict = &hiding->verdicts.items[id];
    if (verdict->role == ROLE_UNSEEN)
        *verdict = judge(hiding, id);
    return verdict;
}

static uint32_t replacement(struct python_hidden_frames *hiding, uint32_t id, bool is_hidden)
{
    struct verdict *verdict = verdict_of(hiding, id);
    if (!is_hidden)
        return verdict->shown ? verdict->shown - 1 : id;
    if (!verdict->hidden) {
        struct frame frame = *profile_frame(hiding->profile, id);
        frame.flags |= FRAME_INTERPRETER;
        verdict->hidden = profile_add_frame(hiding->profile, &frame) + 1;
    }
    return verdict->hidden - 1;
}

/* Code that is inlined into plumbing is part of it. A Python frame runs in the handler after it. */
static void assign_roles(struct python_hidden_frames *hiding, const uint32_t *frames, size_t count)
{
    hiding->roles.len = 0;
    enum role host = ROLE_FOREIGN;
    for (size_t i = 0; i < count; i++) {
        const struct verdict *verdict = verdict_of(hiding, frames[i]);
        bool follows_python = i && hiding->roles.items[i - 1] == ROLE_PYTHON;
        enum role role = verdict->may_be_handler && follows_python ? ROLE_PLUMBING : verdict->role;
        if (role == ROLE_CALLED ||
            !(profile_frame(hiding->profile, frames[i])->flags & FRAME_INLINED))
            host = role;
        else if (host == ROLE_PLUMBING)
            role = ROLE_PLUMBING;
        vec_push(&hiding->roles, role);
    }
}

/* Such as a property, an operator, a generator or a class's call. */
static void hide_between_python_frames(enum role *roles, size_t count)
{
    size_t start = count; /* of the frames that follow a Python one, if all are the interpreter's */
    for (size_t i = 0; i < count; i++) {
        if (roles[i] == ROLE_PYTHON) {
            for (; start < i; start++)
                roles[start] = ROLE_PLUMBING;
            start = i + 1;
        } else if (roles[i] == ROLE_CALLED || roles[i] == ROLE_FOREIGN) {
            start = count;
        }
    }
}

/* A frame without a name tells the reader nothing where a better one follows it. */
static void hide_unnamed_callers(enum role *roles, size_t count)
{
    bool leads_to_call = false;
    for (size_t i = count; i-- > 0;) {
        if (roles[i] == ROLE_UNNAMED && leads_to_call)
            roles[i] = ROLE_PLUMBING;
        else if (roles[i] == ROLE_PYTHON || roles[i] == ROLE_CALLED)
            leads_to_call = true;
        else if (roles[i] == ROLE_FOREIGN)
            leads_to_call = false;
    }
}

void python_hidden_frames_mark(struct python_hidden_frames *hiding, uint32_t *frames, size_t count)
{
    bool has_python = false;
    for (size_t i = 0; i < count && !has_python; i++)
        has_python = profile_frame(hiding->profile, frames[i])->kind == FRAME_PYTHON;
    if (!has_python)
        return;
    assign_roles(hiding, frames, count);
    enum role *roles = hiding->roles.items;
    hide_between_python_frames(roles, count);
    hide_unnamed_callers(roles, count);
    for (size_t i = 0; i < count; i++)
        frames[i] = replacement(hiding, frames[i], roles[i] == ROLE_PLUMBING);
}

struct python_hidden_frames *python_hidden_frames_new(struct profile *profile)
{
    struct python_hidden_frames *hiding = alloc_one(struct python_hidden_frames);
    hiding->profile = profile;
    return hiding;
}

void python_hidden_frames_free(struct python_hidden_frames *hiding)
{
    if (!hiding)
        return;
    map_free(&hiding->binary_by_module);
    vec_free(&hiding->verdicts);
    vec_free(&hiding->roles);
    free(hiding);
}

void python_hidden_frames_add_interpreter(struct python_hidden_frames *hiding,
                                          struct binary *binary)
{
    if (!interpreter_if_readable(binary))
        return;
    uint32_t module =
        profile_add_module(hiding->profile, binary_path(binary), binary_build_id(binary));
    map_insert(&hiding->binary_by_module, module, NULL)->pointer = binary;
}
