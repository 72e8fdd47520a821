/* A perf map's names come first, and a jitdump file's where the map has none that is certain. */
#include "runtime/perf_map/jit_lookup.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "runtime/perf_map/jit_notice.h"
#include "symbols/demangle.h"

struct weights {
    double all, unnamed;
};

struct jit_lookup {
    struct jit_program *program;
    vec_u64 addrs;
    struct jit_listings listings;
    struct code_version unlisted, ambiguous;
    struct weights *weights; /* by address */
    double unlisted_weight, ambiguous_weight;
};

struct jit_lookup *jit_lookup_new(const struct jit_request *request, struct vaddr_list addrs,
                                  struct budget *budget)
{
    struct jit_lookup *names = alloc_one(struct jit_lookup);
    names->program = jit_program_ref(request->program);
    vec_append(&names->addrs, addrs.items, addrs.len);
    names->unlisted.name = CODE_UNLISTED;
    names->ambiguous.name = CODE_AMBIGUOUS;
    names->weights = alloc_zeroed(addrs.len, sizeof(*names->weights));
    jit_listings_read(&names->listings, request,
                      (struct vaddr_list){ names->addrs.items, addrs.len }, budget);
    return names;
}

void jit_lookup_free(struct jit_lookup *names)
{
    if (!names)
        return;
    jit_listings_free(&names->listings);
    jit_program_unref(names->program);
    vec_free(&names->addrs);
    free(names->weights);
    free(names);
}

struct code_version *jit_lookup_find(struct jit_lookup *names, size_t index, struct time_span when,
                                     double weight)
{
    const struct code_history *histories[] = { &names->listings.maps, &names->listings.dumps };
    bool is_ambiguous = false;
    names->weights[index].all += weight;
    for (size_t i = 0; i < ARRAY_LEN(histories); i++) {
        struct code_version *version;
        uint32_t name = code_history_find(histories[i], index, when, true, &version);
        if (name != CODE_UNLISTED && name != CODE_AMBIGUOUS)
            return version;
        is_ambiguous |= name == CODE_AMBIGUOUS;
    }
    names->weights[index].unnamed += weight;
    *(is_ambiguous ? &names->ambiguous_weight : &names->unlisted_weight) += weight;
    return is_ambiguous ? &names->ambiguous : &names->unlisted;
}

static void add_line(const struct code_version *version, uint64_t addr, struct budget *budget,
                     struct frame *frame, struct profile *profile)
{
    const struct jitdump_load *load = &version->dump->loads.items[version->load];
    AUTO_FREE char *path = NULL;
    uint32_t line = 0;
    if (!jitdump_find_line(version->dump, load, addr - load->addr, budget, &path, &line))
        return;
    frame->path = profile_add_string(profile, path);
    frame->file = profile_add_string(profile, text_basename(path));
    frame->line = line;
}

uint32_t jit_lookup_export(const struct jit_lookup *names, size_t index,
                           const struct code_version *version, bool with_line,
                           struct budget *budget, struct profile *profile)
{
    struct frame frame = { .module = profile_add_module(profile, "[jit]", ""), .kind = FRAME_JIT };
    AUTO(buffer_free) struct buffer function = { 0 };
    if (version->name == CODE_UNLISTED || version->name == CODE_AMBIGUOUS) {
        buffer_add_text(&function, version->name == CODE_UNLISTED ? "[jit]" : "[jit, ambiguous]");
        frame.flags = FRAME_UNNAMED;
    } else {
        const char *name = interner_bytes(&names->listings.names, version->name);
        if (demangle_is_mangled(name))
            demangle_function(&function, name, strlen(name), budget);
        else
            buffer_add_text(&function, name);
    }
    frame.function = profile_add_string(profile, buffer_text(&function));
    if (with_line && version->dump)
        add_line(version, names->addrs.items[index], budget, &frame, profile);
    uint32_t id = profile_add_frame(profile, &frame);
    return profile_add_stack(profile, &id, 1);
}

double jit_lookup_unnamed_share(const struct jit_lookup *names, size_t index)
{
    const struct weights *weights = &names->weights[index];
    return weights->all > 0 ? weights->unnamed / weights->all : 0;
}

struct missing_cause jit_lookup_cause(const struct jit_lookup *names, const char *remedy)
{
    return names->ambiguous_weight > names->unlisted_weight
               ? jit_notice_of_ambiguous()
               : jit_notice_of_unlisted(names->program, &names->listings, remedy);
}
