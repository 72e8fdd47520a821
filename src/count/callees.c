/* Matches names, keeps to the limits, and plans the probes of each function. */
#include "count/callees.h"

#include <inttypes.h>

#include "abi/calls.h"
#include "base/alloc.h"
#include "base/text.h"
#include "binary/debug_section.h"
#include "binary/exports.h"
#include "binary/fde_index.h"
#include "binary/symtab.h"
#include "kernel/uprobe_links.h"
#include "unwind/arch_probes.h"

enum {
    /* For one pattern in one file. */
    MAX_FUNCTIONS = 1000,
    MAX_FUNCTIONS_ONE_BY_ONE = 16,
    MAX_FILES_WITH_DWARF = 32,
};

static bool matches(const struct count_pattern *pattern, const char *name)
{
    struct error err;
    return pattern_match(pattern->names, name, strlen(name), &err) > 0;
}

/* Whether it fits most names. That must be known before any file is read, so these stand in. */
static bool is_broad(const struct count_pattern *pattern)
{
    static const char *const unrelated_names[] = {
        "main",  "memcpy",       "pthread_join", "inflateEnd",  "SSL_read",     "_dl_fixup",
        "qsort", "Tree::insert", "sqlite3_step", "fmt.Println", "g_hash_table", "_Unwind_Resume",
    };
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_LEN(unrelated_names); i++)
        count += matches(pattern, unrelated_names[i]);
    return pattern->kind == COUNTED_FUNCTION && 2 * count >= ARRAY_LEN(unrelated_names);
}

void callees_start(struct callees *callees)
{
    const struct counting *counting = callees->counting;
    callees->results = alloc_zeroed(counting->patterns.len, sizeof(*callees->results));
    for (size_t i = 0; i < counting->patterns.len; i++)
        callees->results[i].is_broad = is_broad(&counting->patterns.items[i]);
}

void callees_stop(struct callees *callees)
{
    for (size_t i = 0; callees->results && i < callees->counting->patterns.len; i++) {
        free(callees->results[i].refusal);
        free(callees->results[i].inlined);
    }
    free(callees->results);
    vec_free(&callees->counted);
    vec_free(&callees->with_dwarf);
    interner_free(&callees->names);
    free(callees->unprobed);
    free(callees->unread_path);
}

static void note_unprobed(struct callees *callees, const char *name)
{
    if (!callees->unprobed_count++)
        callees->unprobed = alloc_string(name);
}

/* Whether any pattern of that kind matches. Each one that does counts the match. */
static bool claim(struct callees *callees, enum counted_kind kind, const char *name)
{
    bool is_claimed = false;
    for (size_t i = 0; i < callees->counting->patterns.len; i++) {
        const struct count_pattern *pattern = &callees->counting->patterns.items[i];
        if (pattern->kind == kind && matches(pattern, name)) {
            callees->results[i].counted++;
            is_claimed = true;
        }
    }
    return is_claimed;
}

static uint32_t add_named(struct callees *callees, const char *prefix, const char *name)
{
    AUTO_FREE char *text = alloc_printf("%s:%s", prefix, name);
    uint32_t id = interner_add_text(&callees->names, text);
    vec_push(&callees->counted, { .name = interner_bytes(&callees->names, id),
                                  .is_syscall = strcmp(prefix, "syscall") == 0 });
    return (uint32_t)callees->counted.len - 1;
}

void callees_choose_syscalls(struct callees *callees, uint32_t *by_number)
{
    for (uint32_t number = 0; number < MAX_SYSCALLS; number++) {
        /* One that is newer than our headers goes by its number. */
        char digits[16];
        snprintf(digits, sizeof(digits), "%" PRIu32, number);
        const char *name = arch_syscall_name(number) ?: digits;
        if (claim(callees, COUNTED_SYSCALL, name))
            by_number[number] = add_named(callees, "syscall", name) + 1;
    }
}

struct match {
    uint64_t vaddr, size;
    uint32_t pattern, name;
    bool is_resolver;
};

/* The work on one file. */
struct choice {
    struct callees *callees;
    struct origin *file;
    vec_probe_site *sites;
    VEC(struct match) matches;
    struct interner names;
    struct map taken; /* the vaddrs of the functions that are probed */
};

static void choose_usdt(void *context, const struct usdt_note *note)
{
    struct choice *choice = context;
    struct callees *callees = choice->callees;
    AUTO_FREE char *name = alloc_printf("%.200s:%.200s", note->provider, note->name);
    if (!claim(callees, COUNTED_USDT, name))
        return;
    union call_probe probe = { .counted = callees->counted.len, .kind = PROBE_IN_CALLER };
    if (callees->counted.len < MAX_COUNTED &&
        probe_sites_add_usdt(choice->sites, choice->file->binary, note, probe.cookie))
        add_named(callees, "usdt", name);
    else
        note_unprobed(callees, name);
}

static void match_function(void *context, const struct listed_function *function)
{
    struct choice *choice = context;
    const struct counting *counting = choice->callees->counting;
    for (uint32_t i = 0; i < counting->patterns.len; i++) {
        const struct count_pattern *pattern = &counting->patterns.items[i];
        /* A mangled name holds its parameters' types too, so only a mangled pattern tries it. */
        bool is_mangled = strstr(pattern->text, "_Z") || strstr(pattern->text, "_R");
        if (pattern->kind == COUNTED_FUNCTION &&
            (matches(pattern, function->name) ||
             (is_mangled && matches(pattern, function->symbol))))
            vec_push(&choice->matches,
                     { function->vaddr, function->size, i,
                       interner_add_text(&choice->names, function->name), function->is_resolver });
    }
}

/* Adds all the probes of one function's code, or none. */
static bool probe_code(struct choice *choice, uint64_t vaddr, uint64_t size, uint32_t counted)
{
    const struct binary *binary = choice->file->binary;
    AUTO(vec_release) vec_entry_probe probes = { 0 };
    size_t known = choice->sites->len;
    bool is_new;
    map_insert(&choice->taken, vaddr, &is_new);
    bool can_probe = !is_new || arch_plan_entry_probes(binary, vaddr, size, &probes);
    vec_for_each(entry, &probes) {
        union call_probe probe = {
            .counted = counted,
            .return_words = entry->return_offset / sizeof(uint64_t),
            .kind = entry->is_loop ? PROBE_AT_LOOP + entry->condition : PROBE_AT_ENTRY,
        };
        struct probe_site site = { .cookie = probe.cookie };
        can_probe &= binary_offset_of_vaddr(binary, entry->vaddr, PF_X, &site.file_offset);
        vec_push(choice->sites, site);
    }
    if (!can_probe)
        choice->sites->len = known;
    return can_probe;
}

/* The symbol of an ifunc only chooses among implementations, such as those of strlen. */
static bool probe_implementations(struct choice *choice, const struct match *match,
                                  uint32_t counted)
{
    struct binary *binary = choice->file->binary;
    AUTO(vec_release) vec_u64 vaddrs = { 0 };
    arch_list_taken_addresses(binary, match->vaddr, match->size, &vaddrs);
    /* The vDSO is no file, and takes no probes. */
    vec_for_each(vaddr, &vaddrs)
        if (cursor_starts_with(binary_bytes_at(binary, *vaddr), "__vdso_"))
            return false;
    size_t found = 0, probed = 0;
    vec_for_each(vaddr, &vaddrs) {
        struct fde_range range;
        if (fde_index_find(binary, *vaddr, &range) && range.start_vaddr == *vaddr) {
            found++;
            probed += probe_code(choice, *vaddr, range.end_vaddr - *vaddr, counted);
        }
    }
    return found && probed == found;
}

static void probe_function(struct choice *choice, const struct match *match)
{
    struct callees *callees = choice->callees;
    if (map_find(&choice->taken, match->vaddr))
        return;
    uint32_t counted = (uint32_t)callees->counted.len;
    const char *name = interner_bytes(&choice->names, match->name);
    if (counted >= MAX_COUNTED ||
        !(match->is_resolver ? probe_implementations(choice, match, counted)
                             : probe_code(choice, match->vaddr, match->size, counted)))
        note_unprobed(callees, name);
    map_insert(&choice->taken, match->vaddr, NULL);
    if (counted < MAX_COUNTED)
        vec_push(&callees->counted,
                 { origin_ref(choice->file), match->vaddr,
                   interner_bytes(&callees->names, interner_add_text(&callees->names, name)) });
}

static bool is_library(const struct binary *binary)
{
    return binary_header(binary)->e_type != ET_EXEC &&
           (*symtab_soname(binary) ||
            (!binary_find_segment(binary, PT_INTERP) && binary_needs_library(binary, "")));
}

/* Whether a pattern that matches so many functions of the file is applied to it. */
static bool admit(struct choice *choice, struct pattern_result *result, size_t count,
                  bool is_interpreter)
{
    bool at_once = uprobe_links_are_multiple();
    int limit = at_once ? MAX_FUNCTIONS : MAX_FUNCTIONS_ONE_BY_ONE;
    if (result->is_broad && (is_interpreter || is_library(choice->file->binary))) {
        result->library_functions += count;
        return false;
    }
    if (count <= (size_t)limit) {
        result->counted += count;
        return true;
    }
    if (!result->refusal) {
        result->refusal = alloc_printf(
            "matches %zu functions in %s, and %d are the limit, as %s; write a narrower pattern, "
            "such as '^NAME$'",
            count, choice->file->path, limit,
            at_once ? "each call costs 2 to 11 microseconds"
                    : "this kernel takes a tenth of a second to remove each probe");
        result->refusal_is_final = !is_interpreter;
    }
    return false;
}

/* By pattern, then address. A resolver is known as such by only some of its names. */
static int compare_matches(const void *left, const void *right)
{
    const struct match *a = left, *b = right;
    return COMPARE(a->pattern, b->pattern)
               ?: COMPARE(a->vaddr, b->vaddr)
               ?: COMPARE(b->is_resolver, a->is_resolver);
}

static void choose_functions(struct choice *choice)
{
    struct callees *callees = choice->callees;
    struct budget budget;
    struct function_request request =
        symbolizer_function_request(callees->symbolizer, choice->file->binary, &budget);
    bool is_interpreter = functions_are_of_interpreter(&request);
    callees->has_interpreter |= is_interpreter;
    functions_visit(&request, match_function, choice);
    if ((budget.is_spent || budget.passed_limit_bytes) && !callees->unread_path)
        callees->unread_path = alloc_string(choice->file->path);

    vec_sort(&choice->matches, compare_matches);
    const struct match *all = choice->matches.items;
    for (size_t first = 0, end = 0; first < choice->matches.len; first = end) {
        size_t count = 0;
        for (; end < choice->matches.len && all[end].pattern == all[first].pattern; end++)
            count += end == first || all[end].vaddr != all[end - 1].vaddr;
        if (admit(choice, &callees->results[all[first].pattern], count, is_interpreter))
            for (size_t i = first; i < end; i++)
                probe_function(choice, &all[i]);
    }
    if (callees->with_dwarf.len < MAX_FILES_WITH_DWARF &&
        debug_section_exists(choice->file->binary, ".debug_info"))
        vec_push(&callees->with_dwarf, origin_ref(choice->file));
}

void callees_choose_sites(struct callees *callees, struct origin *file, vec_probe_site *sites)
{
    if (callees->own_folder && text_starts_with(file->path, callees->own_folder))
        return;
    struct choice choice = { callees, file, sites };
    usdt_visit(file->binary, choose_usdt, &choice);
    if (counting_has_kind(callees->counting, COUNTED_FUNCTION))
        choose_functions(&choice);
    vec_free(&choice.matches);
    interner_free(&choice.names);
    map_free(&choice.taken);
}
