/* Combines a runtime's tables, PLT stubs, symbol tables and DWARF into a chain for each address. */
#include "symbols/native.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "binary/debug_section.h"
#include "binary/fde_index.h"
#include "binary/source_map.h"
#include "symbols/demangle.h"
#include "symbols/demangle_plain.h"
#include "symbols/stubs.h"

enum {
    MAX_INLINE_DEPTH = 128,
    MAX_NAME_BYTES_PER_FILE = 64 << 20,
};

/* An address that a runtime's tables do not cover. */
struct wanted {
    size_t index; /* within the request */
    bool in_plt;
    struct plt_stub stub;
    uint64_t lookup_vaddr; /* where the tables name it, or 0 if they are not needed */
};

struct naming {
    const struct native_request *request;
    struct name_table *table;
    size_t table_bytes_before;
    struct native_answer *answers;
    bool lacks_runtime_source, has_lost_dwarf;
    char *module_name;
    struct debug_search debug_search;

    VEC(struct wanted) wanted;
    vec_u64 lookups;
    struct symbol_search *symbols;
    struct binary *debug_file, *mini_file;
    struct source_map source; /* without places if no DWARF was read */

    struct demangle_plain languages;
    struct map functions; /* from where a symbol's text lies to its demangled name */
    vec_name_frame frames;
    struct buffer text;
};

static uint32_t take_text(struct naming *naming)
{
    uint32_t id = name_table_add_text(naming->table, buffer_text(&naming->text));
    naming->text.len = 0;
    return id;
}

static void take_frames(struct naming *naming, size_t index)
{
    struct native_answer *answer = &naming->answers[index];
    answer->chain = name_table_add_chain(naming->table, naming->frames.items, naming->frames.len);
    answer->is_lacking = name_table_is_unnamed(naming->table, answer->chain);
    naming->frames.len = 0;
}

static bool has_room(const struct naming *naming)
{
    return budget_holds(naming->request->budget,
                        naming->table->size_bytes - naming->table_bytes_before,
                        MAX_NAME_BYTES_PER_FILE);
}

/* 0 once a file has had its fill of memory. */
static uint32_t add_text(struct naming *naming, const char *text)
{
    if (!text || !has_room(naming))
        return 0;
    buffer_add(&naming->text, text, strnlen(text, DEMANGLE_MAX_NAME_BYTES));
    return take_text(naming);
}

static uint32_t add_function(struct naming *naming, const char *symbol, size_t size)
{
    bool is_new;
    struct map_entry *known = map_insert(&naming->functions, (uintptr_t)symbol, &is_new);
    if (is_new && size && has_room(naming)) {
        demangle_plain_add_function(&naming->languages, &naming->text, symbol, size);
        known->value = take_text(naming);
    }
    return (uint32_t)known->value;
}

/* The file "libz.so.1.3" goes by the name that programs ask for, "libz.so.1". */
static char *module_name_of(const struct binary *binary)
{
    const char *name = text_basename(binary_path(binary)), *soname = symtab_soname(binary);
    if (binary_is_vdso(binary))
        name = "vdso";
    else if (strstr(soname, ".so") && text_starts_with(name, soname) && name[strlen(soname)] == '.')
        name = soname;
    return alloc_string(name);
}

static struct name_frame unnamed_frame(struct naming *naming, uint64_t vaddr)
{
    buffer_printf(&naming->text, "[%s+0x%" PRIx64 "]", naming->module_name, vaddr);
    return (struct name_frame){ .function = take_text(naming), .flags = FRAME_UNNAMED };
}

static bool name_by_runtime(struct naming *naming, const struct symbol_hooks *hooks, size_t index)
{
    const struct native_request *request = naming->request;
    if (!budget_allows(request->budget, 1024))
        return false;
    struct code_location locations[MAX_INLINE_DEPTH];
    struct location_query query = { .vaddr = request->vaddrs.items[index],
                                    .wants_source = request->inlines || request->lines,
                                    .locations = locations,
                                    .capacity = ARRAY_LEN(locations) };
    size_t count = hooks->locate(request->binary, &query);
    naming->lacks_runtime_source |= query.lacks_source;
    if (!count)
        return false;
    for (size_t i = count; i-- > (request->inlines ? 0 : count - 1);) {
        struct name_frame frame = { .function = add_text(naming, locations[i].function),
                                    .flags = i == count - 1 ? 0 : FRAME_INLINED };
        if (!frame.function)
            break;
        if (request->lines) {
            frame.path = add_text(naming, locations[i].path);
            frame.line = locations[i].line;
            frame.start_line = locations[i].start_line;
        }
        vec_push(&naming->frames, frame);
    }
    if (!naming->frames.len)
        return false;
    take_frames(naming, index);
    return true;
}

static int compare_vaddrs(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static const struct symbol_hooks *runtime_with_tables(const struct native_request *request)
{
    for (size_t i = 0; i < request->runtimes.len; i++)
        if (request->runtimes.hooks[i]->has_tables &&
            request->runtimes.hooks[i]->has_tables(request->binary))
            return request->runtimes.hooks[i];
    return NULL;
}

/* Names what is a runtime's at once, and lists the addresses to look up for the rest. */
static void sort_out(struct naming *naming)
{
    const struct native_request *request = naming->request;
    const struct symbol_hooks *hooks = runtime_with_tables(request);
    for (size_t i = 0; i < request->vaddrs.len; i++) {
        if (hooks && name_by_runtime(naming, hooks, i))
            continue;
        uint64_t vaddr = request->vaddrs.items[i];
        struct wanted wanted = { .index = i, .lookup_vaddr = vaddr };
        wanted.in_plt = plt_find_stub(request->binary, vaddr, request->budget, &wanted.stub);
        if (wanted.in_plt)
            wanted.lookup_vaddr = wanted.stub.resolver_vaddr;
        else if (binary_is_vdso(request->binary))
            wanted.lookup_vaddr = vdso_entry_of(request->binary, vaddr);
        vec_push(&naming->wanted, wanted);
        if (wanted.lookup_vaddr)
            vec_push(&naming->lookups, wanted.lookup_vaddr);
    }
    vec_sort(&naming->lookups, compare_vaddrs);
}

static struct vaddr_list lookups_of(const struct naming *naming)
{
    return (struct vaddr_list){ naming->lookups.items, naming->lookups.len };
}

static bool lacks_symbols(const struct naming *naming)
{
    for (size_t i = 0; i < naming->lookups.len; i++)
        if (!symbol_search_result(naming->symbols, i))
            return true;
    return false;
}

static void read_tables(struct naming *naming)
{
    const struct native_request *request = naming->request;
    struct binary *binary = request->binary;
    naming->symbols = symbol_search_new(binary, lookups_of(naming), request->budget);
    if (!naming->lookups.len)
        return;
    symbol_search_add(naming->symbols, binary);
    if (binary_is_vdso(binary))
        return;

    bool wants_dwarf = request->inlines || request->lines;
    bool has_dwarf = debug_section_exists(binary, ".debug_info");
    if (lacks_symbols(naming) || (wants_dwarf && !has_dwarf))
        naming->debug_file = debug_file_find(&naming->debug_search, binary);
    if (naming->debug_file && lacks_symbols(naming))
        symbol_search_add(naming->symbols, naming->debug_file);
    if (lacks_symbols(naming) && (naming->mini_file = debug_file_unpack_mini(binary)))
        symbol_search_add(naming->symbols, naming->mini_file);

    struct source_request source = {
        .code = binary,
        .file = has_dwarf ? binary : naming->debug_file,
        .search = &naming->debug_search,
        .vaddrs = lookups_of(naming),
        .with_lines = request->lines,
    };
    if (wants_dwarf && source.file)
        source_map_read(&naming->source, &source);
}

static struct name_frame source_frame(struct naming *naming, const struct source_call *call,
                                      struct source_position position)
{
    const struct interner *strings = &naming->source.strings;
    struct name_frame frame = { .line = position.line, .flags = call->caller ? FRAME_INLINED : 0 };
    frame.function = add_function(naming, interner_bytes(strings, call->name),
                                  interner_size(strings, call->name));
    frame.path = add_text(naming, interner_bytes(strings, position.path));
    frame.start_line = position.path ? call->start_line : 0;
    return frame;
}

/* Leaves the outermost frame first, and without a function if DWARF gave it none. */
static void add_source_frames(struct naming *naming, struct source_place place)
{
    vec_name_frame *frames = &naming->frames;
    for (uint32_t id = place.call;;) {
        const struct source_call *call = &naming->source.calls.items[id];
        if (!call->caller || naming->request->inlines) {
            struct name_frame frame = source_frame(naming, call, place.position);
            if (!call->caller || frame.function)
                vec_push(frames, frame);
        }
        if (!call->caller)
            break;
        place.position = call->site;
        id = call->caller;
    }
    for (size_t low = 0, high = frames->len - 1; low < high; low++, high--) {
        struct name_frame swapped = frames->items[low];
        frames->items[low] = frames->items[high];
        frames->items[high] = swapped;
    }
}

static void add_code_frames(struct naming *naming, uint64_t vaddr, size_t lookup)
{
    if (naming->source.places)
        add_source_frames(naming, naming->source.places[lookup]);
    else
        vec_resize(&naming->frames, 1);

    /* The symbol comes first, so that a function has the same name with DWARF and without. */
    struct name_frame *outer = &naming->frames.items[0];
    const struct symbol *symbol = symbol_search_result(naming->symbols, lookup);
    if (symbol)
        outer->function = add_function(naming, symbol->name, symbol->name_size);
    if (outer->function)
        return;
    struct fde_range range = { 0 };
    bool has_range = fde_index_find(naming->request->binary, vaddr, &range);
    struct name_frame unnamed = unnamed_frame(naming, has_range ? range.start_vaddr : vaddr);
    outer->function = unnamed.function;
    outer->flags = unnamed.flags;
}

static struct name_frame stub_frame(struct naming *naming, const struct plt_stub *stub,
                                    size_t lookup)
{
    const struct symbol *target =
        stub->resolver_vaddr ? symbol_search_result(naming->symbols, lookup) : &stub->target;
    if (!target)
        return unnamed_frame(naming, stub->start_vaddr);
    if (target->name_size)
        demangle_plain_add_function(&naming->languages, &naming->text, target->name,
                                    target->name_size);
    buffer_add_text(&naming->text, target->name_size ? "@plt" : ".plt");
    return (struct name_frame){ .function = take_text(naming) };
}

static void name_wanted(struct naming *naming)
{
    vec_for_each(wanted, &naming->wanted) {
        size_t lookup = vaddr_list_seek(lookups_of(naming), wanted->lookup_vaddr);
        if (wanted->in_plt)
            vec_push(&naming->frames, stub_frame(naming, &wanted->stub, lookup));
        else if (wanted->lookup_vaddr)
            add_code_frames(naming, naming->request->vaddrs.items[wanted->index], lookup);
        else
            vec_push(&naming->frames, unnamed_frame(naming, 0));
        take_frames(naming, wanted->index);
        if (naming->source.places && wanted->lookup_vaddr && !wanted->in_plt &&
            naming->source.places[lookup].is_lost)
            naming->answers[wanted->index].is_lacking = naming->has_lost_dwarf = true;
    }
}

static bool is_exceeded(const struct budget *budget)
{
    return budget->is_spent || budget->passed_limit_bytes;
}

static struct missing_cause cause_in_budget(const struct budget *budget)
{
    if (!budget->passed_limit_bytes)
        return (struct missing_cause){ MISSING_OUT_OF_TIME };
    return (struct missing_cause){
        MISSING_OUT_OF_MEMORY, alloc_printf("%" PRIu64 " MiB", budget->passed_limit_bytes >> 20)
    };
}

static struct missing_cause cause_in_refused_file(struct naming *naming, enum missing_kind if_sound)
{
    struct debug_search *search = &naming->debug_search;
    return (struct missing_cause){ search->refused_is_damaged ? MISSING_DAMAGED : if_sound,
                                   take_pointer(search->refused_path) };
}

static struct missing_cause cause_in_dwarf(struct naming *naming)
{
    if (is_exceeded(&naming->source.budget))
        return cause_in_budget(&naming->source.budget);
    if (naming->source.missing_path && naming->debug_search.refused_path)
        return cause_in_refused_file(naming, MISSING_STALE_DWARF);
    if (naming->source.missing_path)
        return (struct missing_cause){ MISSING_NO_SUPPLEMENT,
                                       take_pointer(naming->source.missing_path) };
    const struct binary *code = naming->request->binary;
    const struct binary *file =
        debug_section_exists(code, ".debug_info") ? code : naming->debug_file;
    return (struct missing_cause){ MISSING_DAMAGED, alloc_string(binary_path(file)) };
}

/* For a cause that can have cost any address something. */
static struct missing_cause blame_all(struct naming *naming, struct missing_cause cause)
{
    for (size_t i = 0; i < naming->request->vaddrs.len; i++)
        naming->answers[i].is_lacking = true;
    return cause;
}

static struct missing_cause find_cause(struct naming *naming)
{
    const struct native_request *request = naming->request;
    for (size_t i = 0; i < request->runtimes.len; i++) {
        const struct symbol_hooks *hooks = request->runtimes.hooks[i];
        char *notice =
            hooks->notice ? hooks->notice(request->binary, naming->lacks_runtime_source) : NULL;
        if (notice)
            return blame_all(naming, (struct missing_cause){ MISSING_UNKNOWN_LAYOUT, notice });
    }
    if (is_exceeded(request->budget) && !is_exceeded(&naming->source.budget))
        return blame_all(naming, cause_in_budget(request->budget));
    if (naming->has_lost_dwarf || is_exceeded(&naming->source.budget))
        return cause_in_dwarf(naming);
    if (naming->debug_file || binary_is_vdso(request->binary))
        return (struct missing_cause){ MISSING_NO_REMEDY };
    if (!naming->debug_search.refused_path)
        return (struct missing_cause){ MISSING_STRIPPED };
    if (lacks_symbols(naming))
        return cause_in_refused_file(naming, MISSING_OTHER_BUILD);
    return blame_all(naming, cause_in_refused_file(naming, MISSING_STALE_DWARF));
}

static void naming_free(struct naming *naming)
{
    symbol_search_free(naming->symbols);
    binary_free(naming->debug_file);
    binary_free(naming->mini_file);
    demangle_plain_free(&naming->languages);
    source_map_free(&naming->source);
    free(naming->module_name);
    free(naming->debug_search.refused_path);
    vec_free(&naming->wanted);
    vec_free(&naming->lookups);
    vec_free(&naming->frames);
    map_free(&naming->functions);
    buffer_free(&naming->text);
}

void native_name(const struct native_request *request, struct name_table *table,
                 struct native_answer *answers, struct missing_cause *cause)
{
    AUTO(naming_free)
    struct naming naming = {
        .request = request,
        .table = table,
        .table_bytes_before = table->size_bytes,
        .module_name = module_name_of(request->binary),
        .debug_search = { .places = request->places, .budget = request->budget },
    };
    naming.answers = answers;
    bool was_intact = binary_is_intact(request->binary);
    if (was_intact) {
        sort_out(&naming);
        read_tables(&naming);
        naming.languages =
            (struct demangle_plain){ { request->binary, naming.debug_file, naming.mini_file },
                                     request->budget };
        name_wanted(&naming);
    }
    /* Asked again, since a file can be overwritten while it is read. */
    if (was_intact && binary_is_intact(request->binary) &&
        (!naming.debug_file || binary_is_intact(naming.debug_file))) {
        *cause = find_cause(&naming);
    } else {
        *cause = (struct missing_cause){ MISSING_OVERWRITTEN };
        if (naming.debug_file && binary_is_intact(request->binary))
            cause->detail = alloc_string(binary_path(naming.debug_file));
        for (size_t i = 0; i < request->vaddrs.len; i++) {
            vec_push(&naming.frames, unnamed_frame(&naming, request->vaddrs.items[i]));
            take_frames(&naming, i);
        }
    }
    binary_drop_pages(request->binary);
}
