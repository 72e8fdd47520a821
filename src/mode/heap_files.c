/* Reads a file's USDT notes and symbols. */
#include "mode/heap_files.h"

#include "abi/heap.h"
#include "base/alloc.h"
#include "base/map.h"
#include "base/scope.h"
#include "binary/exports.h"
#include "unwind/returns.h"

static const struct own_heap own_heaps[] = {
#define OWN_HEAP(...) { __VA_ARGS__ },
#include "mode/own_heaps.def"
#undef OWN_HEAP
};

/* No allocation may be seen before its free can be, so frees come first. */
static const struct sampler_probe {
    const char *provider, *name;
    enum heap_hook hook;
} sampler_probes[] = {
    { "hotwalk_heap", "blind", HEAP_BLIND }, { "hotwalk_heap", "teardown", HEAP_TEARDOWN },
    { "otel_memory", "free", HEAP_FREE },    { "hotwalk_heap", "unfollowed", HEAP_UNFOLLOWED },
    { "otel_memory", "alloc", HEAP_ALLOC },
};

/* A mangled name also stands for its forms with each of the endings below. */
static const struct {
    enum heap_hook hook;
    const char *names[12];
} functions[] = {
    { HEAP_FREE,
      { "free", "cfree", "free_sized", "free_aligned_sized", "dallocx", "sdallocx", "tc_free",
        "tc_free_sized", "_ZdlPv", "_ZdaPv" } },
    { HEAP_CALL_ADDRESS_SIZE, { "realloc", "rallocx", "tc_realloc" } },
    { HEAP_CALL_SIZE, { "malloc", "mallocx", "_Znwm", "_Znam" } },
    { HEAP_CALL_COUNT_SIZE, { "calloc" } },
    { HEAP_CALL_ALIGNMENT_SIZE, { "memalign", "aligned_alloc" } },
    { HEAP_CALL_RESULT_ALIGNMENT_SIZE, { "posix_memalign" } },
};

/* Of C++'s other forms of new and delete. */
static const char *const endings[] = {
    "",  "RKSt9nothrow_t",   "St11align_val_t",
    "m", "mSt11align_val_t", "St11align_val_tRKSt9nothrow_t",
};

struct note_search {
    const struct binary *binary;
    const struct sampler_probe *wanted;
    vec_probe_site *sites;
    size_t refused;
};

static void add_note(void *context, const struct usdt_note *note)
{
    struct note_search *search = context;
    if (strcmp(note->provider, search->wanted->provider) == 0 &&
        strcmp(note->name, search->wanted->name) == 0)
        search->refused +=
            !probe_sites_add_usdt(search->sites, search->binary, note, search->wanted->hook);
}

static bool has_hook(const vec_probe_site *sites, enum heap_hook hook)
{
    vec_for_each(site, sites)
        if (site->cookie == hook)
            return true;
    return false;
}

void heap_file_add_sampler_sites(struct binary *binary, vec_probe_site *sites)
{
    struct note_search search = { binary, .sites = sites };
    for (size_t i = 0; i < ARRAY_LEN(sampler_probes); i++) {
        search.wanted = &sampler_probes[i];
        usdt_visit(binary, add_note, &search);
    }
    /* Without every free, blocks would pass for leaks. */
    if (search.refused || !has_hook(sites, HEAP_FREE) || !has_hook(sites, HEAP_ALLOC))
        sites->len = 0;
}

/* False for a place that is probed already: aliases share an address, and functions a return. */
static bool add_site(const struct binary *binary, uint64_t vaddr, enum heap_hook hook,
                     vec_probe_site *sites)
{
    struct probe_site site = { .cookie = hook };
    if (!binary_offset_of_vaddr(binary, vaddr, PF_X, &site.file_offset))
        return false;
    vec_for_each(known, sites)
        if (known->file_offset == site.file_offset)
            return false;
    vec_push(sites, site);
    return true;
}

static void add_function(struct binary *binary, const char *name, enum heap_hook hook,
                         vec_probe_site *sites)
{
    struct binary_symbol symbol;
    if (!binary_find_export(binary, name, &symbol) ||
        !add_site(binary, symbol.vaddr, hook, sites) || hook == HEAP_FREE)
        return;
    AUTO(vec_release) vec_u64 returns = { 0 }, exits = { 0 };
    returns_list(binary, symbol.vaddr, &returns, &exits);
    vec_for_each(vaddr, &returns)
        add_site(binary, *vaddr, HEAP_RETURN, sites);
    for (size_t i = 0; hook == HEAP_CALL_COUNT_SIZE && i < exits.len; i++)
        add_site(binary, exits.items[i], HEAP_CLEARING, sites);
}

void heap_file_add_allocator_sites(struct binary *binary, vec_probe_site *sites)
{
    for (size_t i = 0; i < ARRAY_LEN(functions); i++) {
        for (const char *const *name = functions[i].names; *name; name++) {
            for (size_t j = 0; j < (**name == '_' ? ARRAY_LEN(endings) : 1); j++) {
                AUTO_FREE char *whole = alloc_printf("%s%s", *name, endings[j]);
                add_function(binary, whole, functions[i].hook, sites);
            }
        }
    }
}

static bool has_private_allocator(const struct binary *binary)
{
    static const char *const names[] = { "_rjem_malloc", "je_malloc", "mi_malloc" };
    struct binary_symbol symbol;
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (binary_find_export(binary, names[i], &symbol) ||
            (binary_find_segment(binary, PT_INTERP) &&
             binary_find_local(binary, names[i], &symbol)))
            return true;
    return false;
}

const struct heap_file *heap_file_of(struct binary *binary)
{
    static const struct binary_key key = { free };
    struct heap_file *file = binary_attachment(binary, &key);
    if (file)
        return file;
    file = binary_attach(binary, &key, alloc_one(struct heap_file));
    AUTO(vec_release) vec_probe_site sites = { 0 };
    heap_file_add_sampler_sites(binary, &sites);
    struct binary_symbol symbol;
    file->has_sampler = sites.len;
    file->is_library = has_hook(&sites, HEAP_TEARDOWN);
    file->is_allocator = !file->has_sampler && binary_find_export(binary, "malloc", &symbol) &&
                         binary_find_export(binary, "free", &symbol);
    file->is_libc = file->is_allocator && binary_find_export(binary, "fopen", &symbol);
    file->is_static = !binary_find_segment(binary, PT_INTERP) &&
                      !binary_find_export(binary, "__tls_get_addr", &symbol);
    for (const struct own_heap *own = own_heaps; own < own_heaps + ARRAY_LEN(own_heaps); own++)
        if (binary_find_section(binary, own->sign) ||
            binary_find_export(binary, own->sign, &symbol))
            file->own_heap = own;
    file->has_private_allocator = !file->has_sampler && !file->is_allocator && !file->own_heap &&
                                  has_private_allocator(binary);
    return file;
}
