/* Looks the frames up a module at a time, and then rebuilds every stack. */
#include "symbols/late_names.h"

#include "base/alloc.h"
#include "base/identity.h"
#include "base/map.h"
#include "profile/copier.h"
#include "profile/event_copy.h"

enum {
    MAX_NOTICES = 5
};

struct wanted {
    uint32_t module, frame;
    uint64_t offset;
};

struct renaming {
    struct profile *profile;
    enum late_naming naming;
    struct local_files *files;
    struct symbolizer *symbolizer;
    struct map chains; /* from a frame to the stack that takes its place */
    size_t notice_count;
};

static int compare_wanted(const void *left, const void *right)
{
    const struct wanted *a = left, *b = right;
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->offset, b->offset);
}

static int compare_queries(const void *left, const void *right)
{
    return COMPARE(((const struct symbol_query *)left)->addr,
                   ((const struct symbol_query *)right)->addr);
}

static bool find_vaddr(const struct renaming *renaming, const struct binary *binary,
                       uint64_t offset, uint64_t *vaddr)
{
    if (renaming->naming == ADD_MISSING_LINES)
        return binary_vaddr_of_offset(binary, offset, vaddr);
    const GElf_Phdr *first = binary_find_segment(binary, PT_LOAD);
    *vaddr = first ? first->p_vaddr + offset : 0;
    return binary_offset_of_vaddr(binary, *vaddr, PF_X, &offset);
}

static void replace(struct renaming *renaming, uint32_t id, uint32_t found)
{
    struct profile *profile = renaming->profile;
    const struct frame *old = profile_frame(profile, id);
    struct stack chain = profile_stack(profile, found);
    AUTO(vec_release) vec_u32 frames = { 0 };
    /* The frame that an inlined one lies in brings the whole chain. */
    for (size_t i = 0; i < chain.len && !(old->flags & FRAME_INLINED); i++) {
        struct frame frame = *profile_frame(profile, chain.frames[i]);
        frame.module = old->module;
        if (!i && renaming->naming == ADD_MISSING_LINES) {
            frame.function = old->function;
            frame.flags = old->flags;
        }
        vec_push(&frames, profile_add_frame(profile, &frame));
    }
    map_insert(&renaming->chains, id, NULL)->value =
        profile_add_stack(profile, frames.items, frames.len);
}

/* What was to be looked up is no file offset, and must not stay as one. */
static void leave_unnamed(struct renaming *renaming, uint32_t id)
{
    if (renaming->naming != NAME_BARE_ADDRESSES)
        return;
    struct frame frame = *profile_frame(renaming->profile, id);
    frame.file_offset = 0;
    uint32_t bare = profile_add_frame(renaming->profile, &frame);
    map_insert(&renaming->chains, id, NULL)->value = profile_add_stack(renaming->profile, &bare, 1);
}

static void name_module(struct renaming *renaming, const struct wanted *wanted, size_t count)
{
    struct profile *profile = renaming->profile;
    const struct module *module = profile_module(profile, wanted->module);
    struct error err;
    AUTO(binary_freep)
    struct binary *binary =
        local_files_open_binary(renaming->files, profile_string(profile, module->path),
                                profile_string(profile, module->build_id), &err);
    if (!binary && renaming->naming == NAME_BARE_ADDRESSES &&
        renaming->notice_count++ < MAX_NOTICES) {
        error_format_remedy(&err,
                            "to have its functions named, read the profile where it was made");
        profile_add_notice(profile, err.message);
    }

    AUTO(vec_release) VEC(struct symbol_query) queries = { 0 };
    struct symbol_query key = { 0 };
    for (size_t i = 0; binary && i < count; i++)
        if ((!i || wanted[i].offset != wanted[i - 1].offset) &&
            find_vaddr(renaming, binary, wanted[i].offset, &key.addr))
            vec_push(&queries, key);
    vec_sort(&queries, compare_queries);
    if (queries.len)
        symbolizer_name_native(renaming->symbolizer, binary, queries.items, queries.len, profile);
    for (size_t i = 0; i < count; i++) {
        const struct symbol_query *query =
            queries.len && find_vaddr(renaming, binary, wanted[i].offset, &key.addr)
                ? bsearch(&key, queries.items, queries.len, sizeof(key), compare_queries)
                : NULL;
        if (query)
            replace(renaming, wanted[i].frame, query->stack);
        else
            leave_unnamed(renaming, wanted[i].frame);
    }
}

static void name_modules(struct renaming *renaming)
{
    const struct profile *profile = renaming->profile;
    AUTO_FREE bool *has_lines = alloc_zeroed(interner_count(&profile->modules), sizeof(bool));
    for (uint32_t id = 0; id < interner_count(&profile->frames); id++)
        has_lines[profile_frame(profile, id)->module] |= profile_frame(profile, id)->line != 0;
    AUTO(vec_release) VEC(struct wanted) wanted = { 0 };
    for (uint32_t id = 0; id < interner_count(&profile->frames); id++) {
        const struct frame *frame = profile_frame(profile, id);
        if (frame->kind == FRAME_NATIVE && frame->file_offset &&
            !(frame->flags & FRAME_INTERPRETER) &&
            (renaming->naming == NAME_BARE_ADDRESSES || !has_lines[frame->module]))
            vec_push(&wanted, { frame->module, id, frame->file_offset });
    }
    vec_sort(&wanted, compare_wanted);
    for (size_t start = 0, end = 0; start < wanted.len; start = end) {
        while (end < wanted.len && wanted.items[end].module == wanted.items[start].module)
            end++;
        name_module(renaming, &wanted.items[start], end - start);
    }
}

static uint32_t rebuild_stack(struct renaming *renaming, uint32_t id)
{
    struct stack old = profile_stack(renaming->profile, id);
    AUTO(vec_release) vec_u32 frames = { 0 };
    for (size_t i = 0; i < old.len; i++) {
        const struct map_entry *found = map_find(&renaming->chains, old.frames[i]);
        struct stack chain = found ? profile_stack(renaming->profile, (uint32_t)found->value)
                                   : (struct stack){ &old.frames[i], 1 };
        vec_append(&frames, chain.frames, chain.len);
    }
    return profile_add_stack(renaming->profile, frames.items, frames.len);
}

void late_names_add(struct profile **profile, enum late_naming naming, struct local_files *files,
                    struct symbolizer *symbolizer)
{
    AUTO(profile_freep) struct profile *from = *profile;
    struct renaming renaming = { from, naming, files, symbolizer };
    /* A program names its debug files, so those too are opened as the user. */
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    if (identity_enter(identity_of_invoker(), &scope) == 0)
        name_modules(&renaming);

    AUTO(copier_free) struct copier copier = { from, *profile = profile_new() };
    copier_description(&copier);
    copier_metrics(&copier);
    AUTO(vec_release) vec_u32 new_stacks = { 0 }; /* the id + 1, or 0 */
    for (uint32_t id = 0; id < profile_sample_count(from); id++) {
        struct sample sample = *profile_sample(from, id);
        uint32_t *stack = copier_slot(&new_stacks, sample.stack);
        if (!*stack)
            *stack = 1 + copier_stack(&copier, rebuild_stack(&renaming, sample.stack));
        sample.stack = *stack - 1;
        sample.labels = copier_label_set(&copier, sample.labels);
        profile_add_sample(*profile, sample, profile_values(from, id));
    }
    copier_events(&copier, NULL);
    map_free(&renaming.chains);
}
