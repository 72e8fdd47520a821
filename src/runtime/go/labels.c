/* The place of g.labels varies by release, so it is taken from the function that sets it. The
 * linker drops that function from a program that sets none. */
#include "runtime/go/labels.h"

#include "base/alloc.h"
#include "profile/notices.h"
#include "runtime/file_shape.h"
#include "runtime/go/abi.h"
#include "runtime/go/gopclntab.h"
#include "runtime/go/machine_code.h"
#include "runtime/go/version.h"
#include "unwind/stack_switches.h"

enum {
    FIRST_RELEASE_WITH_SLICE = 24,
};

struct labels {
    bool are_set, are_readable;
    struct go_label_layout layout; /* with a vaddr */
};

static const struct binary_key labels_key = { free };

static void learn(struct labels *labels, struct binary *binary)
{
    const struct gopclntab *table = go_built(binary) ? gopclntab_of(binary) : NULL;
    struct go_function setter;
    labels->are_set =
        table && gopclntab_find_by_name(table, "runtime/pprof.runtime_setProfLabel", &setter);
    unsigned release = labels->are_set ? go_release(binary) : 0;
    uint64_t vaddr;
    labels->are_readable = release >= GO_OLDEST_RELEASE && release <= GO_NEWEST_RELEASE &&
                           go_threads_are_readable(binary) &&
                           go_find_store_into_g(binary, &setter, &vaddr, &labels->layout.g_labels);
    if (!labels->are_readable)
        return;
    struct cursor code = binary_bytes_at(binary, vaddr);
    labels->layout.store_addr = vaddr;
    labels->layout.store_bytes = cursor_u64(&code);
    labels->layout.is_slice = release >= FIRST_RELEASE_WITH_SLICE;
}

static const struct labels *labels_of(struct binary *binary)
{
    struct labels *labels = binary_attachment(binary, &labels_key);
    if (!labels) {
        labels = alloc_one(struct labels);
        learn(labels, binary);
        binary_attach(binary, &labels_key, labels);
    }
    return labels;
}

/* Addresses are counted from `base_vaddr`. */
static void tell_walker(const struct runtime_host *host, struct binary *binary, uint64_t key,
                        uint64_t base_vaddr)
{
    struct go_label_layout layout = labels_of(binary)->layout;
    layout.store_addr -= base_vaddr;
    if (host->programs && key)
        programs_inform_walker(host->programs, RUNTIME_GO, "go_layouts", &key, &layout);
}

void go_labels_note_command(void *host, struct binary *binary)
{
    if (!labels_of(binary)->are_readable)
        return;
    struct program_shape shape;
    program_shape_of(binary, &shape);
    tell_walker(host, binary, stack_switches_program_key(binary), shape.code_vaddr);
}

void go_labels_note_mapping(void *host, struct process *process, const struct mapping *mapping)
{
    struct binary *binary = mapping->origin->binary;
    uint64_t bias;
    go_labels_note_command(host, binary);
    if (labels_of(binary)->are_readable && mapping_find_bias(mapping, &bias))
        tell_walker(host, binary, go_process_key(process->pid), -bias);
}

void go_labels_add_notices(void *host, struct profile *profile)
{
    map_for_each(held, &((const struct runtime_host *)host)->tally->origins) {
        const struct origin *origin = held->pointer;
        const struct labels *labels = origin->binary ? labels_of(origin->binary) : NULL;
        if (!labels || !labels->are_set || labels->are_readable)
            continue;
        notices_printf(profile,
                       "the pprof labels of %s are left out, since its runtime is not one that "
                       "hotwalk knows; they need Go 1.%d to 1.%d",
                       origin->path, GO_OLDEST_RELEASE, GO_NEWEST_RELEASE);
    }
}
