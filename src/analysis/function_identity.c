/* Strips what varies between builds from names, and tells a program's own code from libraries. */
#include "analysis/function_identity.h"

#include <ctype.h>

#include "analysis/allocation_sites.h"
#include "base/alloc.h"
#include "base/text.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* The length of the one suffix at `text`, such as ".constprop.12", or 0. */
static size_t scan_clone_suffix(const char *text)
{
    static const struct {
        const char *word;
        bool numbered; /* the bare word is also a fair name for a method */
    } suffixes[] = {
        { ".isra", false },     { ".constprop", false },  { ".cold", false },
        { ".lto_priv", false }, { ".localalias", false }, { ".part", true },
        { ".llvm", true },      { ".__uniq", true },      { ".__part", true },
        { ".clone", true },     { ".specialized", true }, { ".argelim", false },
        { ".argprom", false },  { "._omp_fn", true },
    };
    for (size_t i = 0; i < ARRAY_LEN(suffixes); i++) {
        if (!text_starts_with(text, suffixes[i].word))
            continue;
        size_t word = strlen(suffixes[i].word), size = word;
        while (text[size] == '.' && isdigit((unsigned char)text[size + 1]))
            size += 1 + strspn(text + size + 1, HEX_DIGITS);
        if (size > word || !suffixes[i].numbered)
            return size;
    }
    return 0;
}

static size_t scan_suffix(const char *text)
{
    if (text_starts_with(text, " [clone ") && strchr(text, ']'))
        return (size_t)(strchr(text, ']') + 1 - text);
    if (text_starts_with(text, "+0x"))
        return 3 + strspn(text + 3, HEX_DIGITS);
    if (text_starts_with(text, "::h") && strspn(text + 3, HEX_DIGITS) == 16)
        return 3 + 16; /* Rust's hash */
    return *text == '.' ? scan_clone_suffix(text) : 0;
}

void function_add_plain_name(struct buffer *out, const char *name)
{
    for (const char *next = name; *next;) {
        const char *end = next;
        for (size_t size; next > name && (size = scan_suffix(end));)
            end += size;
        if (end > next && (!*end || text_starts_with(end, "_[") || *end == ' '))
            next = end;
        else if (end > next)
            for (; next < end; next++)
                buffer_add_char(out, *next);
        else
            buffer_add_char(out, *next++);
    }
}

bool function_parse_address(const char *name, size_t *module_size, uint64_t *address)
{
    const char *plus = *name == '[' ? strrchr(name, '+') : NULL;
    const char *number = plus ? plus + 1 : name;
    if (!text_starts_with(number, "0x") || !isxdigit((unsigned char)number[2]))
        return false;
    char *end;
    *address = strtoull(number, &end, 16);
    *module_size = plus ? (size_t)(plus - name - 1) : 0;
    return *end == (plus ? ']' : '\0');
}

struct namer {
    struct cost_table *table;
    const struct profile *profiles[SIDE_COUNT];
    struct interner build_ids[SIDE_COUNT], file_names[SIDE_COUNT];
    bool program_rebuilt; /* some file of the program's own differs */
    bool kernel_differs;
    bool is_of_heap;
    struct interner keys; /* numbered as the cost table's functions are */
};

static bool holds(const struct interner *set, const char *text)
{
    uint32_t id;
    return interner_find(set, text, strlen(text), &id);
}

static bool is_system_file(const char *path)
{
    static const char *const prefixes[] = { "/usr/lib", "/lib/", "/lib32/", "/lib64/", "[vdso]" };
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (text_starts_with(path, prefixes[i]))
            return true;
    return false;
}

enum build {
    BUILD_UNKNOWN,
    BUILD_SAME,
    BUILD_DIFFERS,
};

static enum build compare_build(const struct namer *namer, enum side side, uint32_t module_id)
{
    const struct profile *profile = namer->profiles[side];
    const struct module *module = profile_module(profile, module_id);
    const char *path = profile_string(profile, module->path);
    if (!module->build_id || !interner_count(&namer->build_ids[!side]))
        return BUILD_UNKNOWN;
    if (holds(&namer->build_ids[!side], profile_string(profile, module->build_id)))
        return BUILD_SAME;
    /* A system library that one side never ran was there all the same. */
    if (is_system_file(path) && !holds(&namer->file_names[!side], text_basename(path)))
        return BUILD_SAME;
    return BUILD_DIFFERS;
}

static void survey_files(struct namer *namer)
{
    for_each_side(side) {
        const struct profile *profile = namer->profiles[side];
        for (uint32_t id = 1; id < interner_count(&profile->modules); id++) {
            const struct module *module = profile_module(profile, id);
            if (module->build_id)
                interner_add_text(&namer->build_ids[side],
                                  profile_string(profile, module->build_id));
            interner_add_text(&namer->file_names[side],
                              text_basename(profile_string(profile, module->path)));
        }
    }
    const struct profile *new = namer->profiles[SIDE_NEW];
    for (uint32_t id = 1; id < interner_count(&new->modules); id++) {
        const char *path = profile_string(new, profile_module(new, id)->path);
        namer->program_rebuilt |= *path == '/' && !is_system_file(path) &&
                                  compare_build(namer, SIDE_NEW, id) == BUILD_DIFFERS;
    }
    const char *before = profile_fact(namer->profiles[SIDE_BASE], "kernel");
    const char *after = profile_fact(new, "kernel");
    namer->kernel_differs = before && after && strcmp(before, after) != 0;
}

static unsigned classify(const struct namer *namer, enum side side, const struct name *name)
{
    const struct profile *profile = namer->profiles[side];
    const struct frame *frame = name->frame;
    const char *source = profile_string(profile, frame->path);
    if (name->role != NAME_FRAME || frame->kind == FRAME_TRUNCATED)
        return FUNCTION_TASK;
    if (frame->kind == FRAME_KERNEL)
        return namer->kernel_differs ? FUNCTION_REBUILT : FUNCTION_LIBRARY;
    if (kind_is_runtime(frame->kind))
        return FUNCTION_INTERPRETED |
               (language_is_standard(language_of(frame->kind), source) ? FUNCTION_LIBRARY : 0);
    if (language_is_standard(language_of(FRAME_NATIVE), source) ||
        (namer->is_of_heap && allocation_frame_is_standard(profile, frame)))
        return FUNCTION_LIBRARY;
    enum build build = compare_build(namer, side, frame->module);
    if (build != BUILD_SAME)
        return build == BUILD_DIFFERS ? FUNCTION_REBUILT : 0;
    const char *path = profile_string(profile, profile_module(profile, frame->module)->path);
    return namer->program_rebuilt || is_system_file(path) ? FUNCTION_LIBRARY : 0;
}

/* These flags only choose what a report shows, and never what is tested. */
static unsigned describe(const struct profile *profile, const struct name *name)
{
    const struct frame *frame = name->frame;
    if (frame->kind == FRAME_KERNEL)
        return FUNCTION_KERNEL;
    if (name->role != NAME_FRAME || frame->kind == FRAME_TRUNCATED || kind_is_runtime(frame->kind))
        return 0;
    const char *module = profile_string(profile, profile_module(profile, frame->module)->path);
    bool is_plumbing = text_starts_with(name->text, "__") || strcmp(name->text, "_start") == 0;
    /* Such as "[libz.so.1+0x3a10]", "[jit]" and "[not sampled]". */
    bool is_unnamed = *name->text == '[' || text_starts_with(name->text, "0x");
    return (is_unnamed ? FUNCTION_UNNAMED : 0) | (is_plumbing ? FUNCTION_PLUMBING : 0) |
           (is_system_file(module) && strstr(module, ".so") ? FUNCTION_SYSTEM : 0);
}

/* Lines shift with every edit, so "f (a.py:12)" becomes "f (a.py)". */
static void drop_line(struct buffer *name)
{
    if (name->items[name->len - 1] != ')')
        return;
    size_t start = name->len - 1;
    while (isdigit((unsigned char)name->items[start - 1]))
        start--;
    if (start < name->len - 1 && name->items[start - 1] == ':') {
        name->items[start - 1] = ')';
        name->len = start;
    }
}

static uint32_t add_function(struct namer *namer, enum side side, const struct name *name)
{
    struct cost_table *table = namer->table;
    unsigned flags = classify(namer, side, name) | describe(namer->profiles[side], name);
    size_t module_size;
    uint64_t address;
    if (function_parse_address(name->text, &module_size, &address) &&
        compare_build(namer, side, name->frame->module) != BUILD_SAME)
        flags |= FUNCTION_ADRIFT;

    /* The first byte keeps apart what is spelled alike and may be something else. */
    AUTO(buffer_free) struct buffer key = { 0 };
    buffer_add_char(&key, flags & FUNCTION_ADRIFT ? "bn"[side] : flags & FUNCTION_TASK ? 't' : 'f');
    if (flags & (FUNCTION_TASK | FUNCTION_INTERPRETED))
        buffer_add_text(&key, name->text);
    else
        function_add_plain_name(&key, name->text);
    drop_line(&key);

    uint32_t id = interner_add(&namer->keys, key.items, key.len);
    if (id == table->functions.len)
        vec_push(&table->functions, (struct function){ .flags = flags });
    struct function *function = &table->functions.items[id];
    uint32_t text = interner_add(&table->texts, key.items + 1, key.len - 1);
    function->names[side] = interner_bytes(&table->texts, text);
    return id;
}

void function_identity_assign(struct cost_table *table, const struct cost_input inputs[SIDE_COUNT])
{
    struct namer namer = { .table = table };
    for_each_side(side)
        namer.profiles[side] = inputs[side].display->profile;
    const struct display *new = inputs[SIDE_NEW].display;
    namer.is_of_heap = new->profile->metrics.items[new->measure.metric].traits.samples_heap;
    survey_files(&namer);
    for_each_side(side) {
        vec_for_each(name, &inputs[side].display->names)
            vec_push(&table->function_of_name[side], add_function(&namer, side, name));
    }
    for_each_side(side) {
        interner_free(&namer.build_ids[side]);
        interner_free(&namer.file_names[side]);
    }
    interner_free(&namer.keys);
}

void function_identity_mark_runtimes(struct cost_table *table)
{
    vec_for_each(path, &table->paths) {
        bool is_below_interpreted = false;
        for (size_t i = 0; i < path->len; i++) {
            unsigned *flags = &table->functions.items[path->functions[i]].flags;
            if (is_below_interpreted && !(*flags & (FUNCTION_INTERPRETED | FUNCTION_REBUILT)))
                *flags |= FUNCTION_LIBRARY;
            is_below_interpreted |= *flags & FUNCTION_INTERPRETED;
        }
        for (size_t i = 0; is_below_interpreted; i++) {
            unsigned *flags = &table->functions.items[path->functions[i]].flags;
            if (*flags & FUNCTION_INTERPRETED)
                break;
            *flags |= *flags & (FUNCTION_TASK | FUNCTION_REBUILT) ? 0 : FUNCTION_PLUMBING;
        }
    }
}
