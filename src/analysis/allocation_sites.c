/* Climbs from the allocator to the first frame that is not a standard library's. */
#include "analysis/allocation_sites.h"

#include "base/alloc.h"
#include "base/text.h"

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (text_starts_with(text, *prefixes))
            return true;
    return false;
}

/* In Rust's "<Type as Trait>::method" the type tells, unless it is in no module, as "T" is. */
static const char *qualifier_of(const char *name)
{
    if (*name != '<')
        return name;
    const char *trait = strstr(name, " as "), *module_end = strstr(name, "::");
    return trait && module_end > trait ? trait + strlen(" as ") : name + strspn(name, "<&");
}

bool allocation_frame_is_standard(const struct profile *profile, const struct frame *frame)
{
    static const char *const names[] = { "std::",     "__gnu_cxx::", "core::",
                                         "alloc::",   "hashbrown::", "__rust_",
                                         "__rustc::", "__rdl_",      NULL };
    static const char *const files[] = { "libc.so", "libc-2.", "libstdc++.", "libc++",
                                         "libstd-", "ld-",     NULL };
    if (language_is_standard(language_of(frame->kind), profile_string(profile, frame->path)))
        return true;
    const char *module = profile_string(profile, profile_module(profile, frame->module)->path);
    return frame->kind == FRAME_NATIVE &&
           (starts_with_any(qualifier_of(profile_string(profile, frame->function)), names) ||
            starts_with_any(text_basename(module), files));
}

/* A stack's site is its innermost frame of the highest rank. */
enum rank {
    RANK_UNKNOWN,
    RANK_STANDARD_NATIVE,
    RANK_OWN_NATIVE,
    RANK_STANDARD_RUNTIME,
    RANK_OWN_RUNTIME,
    RANK_IMPORT,
};

static enum rank rank_of(const struct profile *profile, const struct frame *frame)
{
    bool is_standard = allocation_frame_is_standard(profile, frame);
    if (!kind_is_runtime(frame->kind))
        return is_standard || frame->kind == FRAME_TRUNCATED ? RANK_STANDARD_NATIVE
                                                             : RANK_OWN_NATIVE;
    const char *importer = language_of(frame->kind)->importer_prefix;
    if (importer && text_starts_with(profile_string(profile, frame->path), importer))
        return RANK_IMPORT;
    return is_standard ? RANK_STANDARD_RUNTIME : RANK_OWN_RUNTIME;
}

static void charge(struct allocation_sites *sites, const struct buffer *name, int64_t value)
{
    uint32_t id = interner_add(&sites->names, name->items, name->len);
    if (id == sites->rows.len)
        vec_push(&sites->rows, { 0 });
    sites->rows.items[id].value = value_add(sites->rows.items[id].value, value);
}

static int compare_sites(const void *left, const void *right)
{
    const struct allocation_site *a = left, *b = right;
    return a->value != b->value ? COMPARE(b->value, a->value) : strcmp(a->name, b->name);
}

void allocation_sites_find(struct allocation_sites *sites, struct display *display)
{
    const struct profile *profile = display->profile;
    AUTO_FREE enum rank *ranks = alloc_zeroed(display->names.len, sizeof(*ranks)); /* by name */
    AUTO(buffer_free) struct buffer name = { 0 };
    for (uint32_t sample = 0; sample < profile_sample_count(profile); sample++) {
        int64_t value = display_value(display, sample);
        if (!value)
            continue;
        struct path path = display_path(display, sample);
        size_t site = path.len - 1;
        enum rank highest = RANK_UNKNOWN;
        for (size_t i = path.head_len; i < path.len; i++) {
            enum rank *rank = &ranks[path.names[i]];
            *rank = *rank ?: rank_of(profile, display_path_frame(display, i));
            if (*rank >= highest) {
                highest = *rank;
                site = i;
            }
        }
        if (highest == RANK_IMPORT) {
            sites->in_imports = value_add(sites->in_imports, value);
            continue;
        }
        const struct frame *frame = display_path_frame(display, site);
        name.len = 0;
        if (frame->function)
            frame_spell(&name, profile, frame, true);
        else
            buffer_add_text(&name, display_name(display, path.names[site])->text);
        charge(sites, &name, value);
    }
    for (uint32_t id = 0; id < sites->rows.len; id++)
        sites->rows.items[id].name = interner_bytes(&sites->names, id);
    if (sites->rows.len)
        qsort(sites->rows.items, sites->rows.len, sizeof(*sites->rows.items), compare_sites);
}

void allocation_sites_free(struct allocation_sites *sites)
{
    vec_free(&sites->rows);
    interner_free(&sites->names);
}
