/* Copies the names at once, since a method may be gone by the time of the export. */
#include "runtime/hotspot/sites.h"

#include "base/text.h"
#include "runtime/hotspot/scopes.h"

enum {
    MAX_RECENT = 1 << 18,
    MAX_INLINING_DEPTH = 256,
    PLACE_BITS = 23, /* for an offset into scopes, or a bci */
    MAX_TEXT_BYTES = 256 << 20,
};

/* Its texts are ids in `texts`. A chain has the innermost first. */
struct named_frame {
    uint32_t function, path, start_line, line, kind, flags;
};

void java_sites_free(struct java_sites *sites)
{
    interner_free(&sites->texts);
    interner_free(&sites->chains);
    map_free(&sites->recent);
    vec_free(&sites->chain);
}

struct unnamed_text java_unknown_name(enum stack_end fault)
{
    switch (fault) {
    case STACK_PROCESS_ENDED:
        return unnamed_spell("java", UNNAMED_PROCESS_ENDED);
    case STACK_CODE_REPLACED:
        return unnamed_spell("java", UNNAMED_CODE_REPLACED);
    case STACK_READ_BUDGET:
        return unnamed_spell("java", UNNAMED_READ_BUDGET);
    default:
        return unnamed_spell("java", UNNAMED_IN_TRANSIT);
    }
}

static void add_plain(struct java_sites *sites, const char *name, uint32_t kind, uint32_t flags)
{
    struct named_frame named = { .kind = kind, .flags = flags };
    named.function = interner_add_text(&sites->texts, name);
    named.path = interner_add_text(&sites->texts, "");
    vec_push(&sites->chain, named);
}

static void add_unknown(struct java_sites *sites, struct java_frame *frame, enum stack_end fault)
{
    frame->fault = fault;
    add_plain(sites, java_unknown_name(fault).text, FRAME_JAVA, FRAME_UNNAMED);
}

static void add_method(struct java_sites *sites, struct jvm *jvm, const struct java_method *method,
                       uint32_t bci)
{
    jvm_spend(jvm, (method->lines.len + method->function.len + method->path.len) / 16);
    struct named_frame named = { .start_line = java_method_line(method, 0),
                                 .line = bci == NO_BCI ? 0 : java_method_line(method, bci),
                                 .kind = FRAME_JAVA };
    named.function = interner_add_text(&sites->texts, method->function.items);
    named.path = interner_add_text(&sites->texts, method->path.items);
    vec_push(&sites->chain, named);
}

static void add_scopes(struct java_sites *sites, struct jvm *jvm, struct java_frame *frame)
{
    struct scope scope = { .caller = frame->scope };
    while (scope.caller) {
        if (sites->chain.len == MAX_INLINING_DEPTH ||
            !scopes_read(jvm, frame->blob, scope.caller, &scope) ||
            (!scope.caller && scope.method_addr != frame->blob->header.method_addr)) {
            sites->chain.len = 0;
            add_unknown(sites, frame, STACK_CODE_REPLACED);
            return;
        }
        const struct java_method *method = java_methods_find(jvm, scope.method_addr);
        if (method)
            add_method(sites, jvm, method, scope.bci);
        else
            add_unknown(sites, frame, jvm->fault);
    }
}

/* 0 for a frame that is not worth remembering. */
static uint64_t key_of(const struct java_frame *frame)
{
    const uint32_t place_limit = 1U << PLACE_BITS;
    if (frame->kind == JAVA_FRAME_SCOPES && frame->scope < place_limit)
        return frame->blob->serial << PLACE_BITS | frame->scope;
    if (frame->kind == JAVA_FRAME_METHOD)
        return frame->method->serial << PLACE_BITS | frame->bci % place_limit;
    return 0;
}

static void fill_chain(struct java_sites *sites, struct jvm *jvm, struct java_frame *frame)
{
    sites->chain.len = 0;
    vec_reserve(&sites->chain, 1);
    if (interner_footprint(&sites->texts) + interner_footprint(&sites->chains) > MAX_TEXT_BYTES ||
        (key_of(frame) && !jvm_spend(jvm, 1)))
        add_unknown(sites, frame, STACK_READ_BUDGET);
    else if (frame->kind == JAVA_FRAME_SCOPES)
        add_scopes(sites, jvm, frame);
    else if (frame->kind == JAVA_FRAME_METHOD)
        add_method(sites, jvm, frame->method, frame->bci);
    else if (frame->kind == JAVA_FRAME_STUB)
        add_plain(sites, frame->stub_name, FRAME_JIT, 0);
    else if (frame->kind == JAVA_FRAME_UNKNOWN)
        add_unknown(sites, frame, frame->fault);
}

uint32_t java_sites_add(struct java_sites *sites, struct jvm *jvm, struct java_frame *frame,
                        struct tally *tally)
{
    uint64_t key = key_of(frame);
    const struct map_entry *known = key ? map_find(&sites->recent, key) : NULL;
    if (known)
        return (uint32_t)known->value;
    fill_chain(sites, jvm, frame);
    struct site site = { interner_add(&sites->chains, sites->chain.items,
                                      sites->chain.len * sizeof(*sites->chain.items)),
                         .runtime = RUNTIME_HOTSPOT, .kind = SITE_RUNTIME };
    uint32_t id = tally_add_site(tally, site, NULL);
    if (sites->recent.len == MAX_RECENT)
        map_free(&sites->recent);
    if (key && !frame->fault)
        map_insert(&sites->recent, key, NULL)->value = id;
    return id;
}

size_t java_sites_depth(const struct java_sites *sites, uint64_t number)
{
    return interner_size(&sites->chains, (uint32_t)number) / sizeof(struct named_frame);
}

uint32_t java_sites_export(const struct java_sites *sites, uint64_t number, struct profile *profile)
{
    const struct named_frame *chain = interner_bytes(&sites->chains, (uint32_t)number);
    AUTO(vec_release) vec_u32 frames = { 0 };
    vec_reserve(&frames, 1);
    for (size_t i = java_sites_depth(sites, number); i-- > 0;) {
        const char *path = interner_bytes(&sites->texts, chain[i].path);
        struct frame frame = {
            .function =
                profile_add_string(profile, interner_bytes(&sites->texts, chain[i].function)),
            .file = profile_add_string(profile, text_basename(path)),
            .path = profile_add_string(profile, path),
            .module = chain[i].kind == FRAME_JIT ? profile_add_module(profile, "[jit]", "") : 0,
            .line = chain[i].line,
            .start_line = chain[i].start_line,
            .kind = chain[i].kind,
            .flags = chain[i].flags | (frames.len ? FRAME_INLINED : 0),
        };
        vec_push(&frames, profile_add_frame(profile, &frame));
    }
    return profile_add_stack(profile, frames.items, frames.len);
}
