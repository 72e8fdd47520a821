/* Decoding starts where a function does, since elsewhere it could start inside an instruction. */
#include "annotate/instructions.h"

#include <sys/param.h>

#include "annotate/disassembler.h"
#include "binary/fde_index.h"
#include "binary/vaddr_list.h"

enum {
    MAX_INSTRUCTIONS = 1 << 20
};

struct bounds {
    struct vaddr_list sampled;
    struct fde_range *ranges; /* one for each address */
};

int instructions_compare_vaddrs(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void take_bounds(void *context, const struct listed_function *function)
{
    const struct bounds *bounds = context;
    for (size_t i = vaddr_list_seek(bounds->sampled, function->vaddr);
         i < bounds->sampled.len && bounds->sampled.items[i] - function->vaddr < function->size;
         i++)
        if (function->vaddr >= bounds->ranges[i].start_vaddr)
            bounds->ranges[i] =
                (struct fde_range){ function->vaddr, function->vaddr + function->size };
}

/* Returns where it stopped. `targets` gets an item for each instruction. */
static uint64_t decode(struct instructions *instructions, struct disassembler *disassembler,
                       struct fde_range range, vec_u64 *targets)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    uint64_t vaddr = range.start_vaddr, target;
    while (vaddr < range.end_vaddr && instructions->all.len < MAX_INSTRUCTIONS) {
        text.len = 0;
        /* After code that cannot be measured, nothing tells where an instruction starts. */
        uint64_t size =
            disassembler_add(disassembler, vaddr, &text, &target) ?: range.end_vaddr - vaddr;
        vec_push(&instructions->all,
                 { vaddr, size, profile_add_string(instructions->names, buffer_text(&text)) });
        vec_push(targets, target < range.start_vaddr || target >= range.end_vaddr ? target : 0);
        vaddr += size;
    }
    return vaddr;
}

/* Gives each instruction its source, and says where calls lead. */
static void name_all(struct instructions *instructions, struct binary *binary,
                     const vec_u64 *targets, struct symbolizer *symbolizer)
{
    struct profile *names = instructions->names;
    AUTO(vec_release) vec_u64 vaddrs = { 0 };
    uint64_t offset;
    for (size_t i = 0; i < targets->len; i++) {
        vec_push(&vaddrs, instructions->all.items[i].vaddr);
        if (targets->items[i] && binary_offset_of_vaddr(binary, targets->items[i], PF_X, &offset))
            vec_push(&vaddrs, targets->items[i]);
    }
    vec_sort(&vaddrs, instructions_compare_vaddrs);
    AUTO(vec_release) VEC(struct symbol_query) queries = { 0 };
    vec_for_each(vaddr, &vaddrs)
        if (vaddr == vaddrs.items || *vaddr != vaddr[-1])
            vec_push(&queries, { *vaddr });
    symbolizer_name_native(symbolizer, binary, queries.items, queries.len, names);
    AUTO(map_free) struct map chains = { 0 };
    vec_for_each(query, &queries)
        map_insert(&chains, query->addr, NULL)->value = query->stack;

    AUTO(buffer_free) struct buffer text = { 0 };
    for (size_t i = 0; i < targets->len; i++) {
        struct instruction *instruction = &instructions->all.items[i];
        instruction->chain = (uint32_t)map_insert(&chains, instruction->vaddr, NULL)->value;
        const struct map_entry *callee =
            targets->items[i] ? map_find(&chains, targets->items[i]) : NULL;
        if (!callee)
            continue;
        uint32_t frame = profile_stack(names, (uint32_t)callee->value).frames[0];
        text.len = 0;
        buffer_printf(&text, "%s <%s>", profile_string(names, instruction->text),
                      profile_string(names, profile_frame(names, frame)->function));
        instruction->text = profile_add_string(names, buffer_text(&text));
    }
}

int instructions_read(struct instructions *instructions, struct binary *binary,
                      const vec_u64 *sampled, struct symbolizer *symbolizer, struct error *err)
{
    AUTO(disassembler_freep) struct disassembler *disassembler = disassembler_new(binary, err);
    if (!disassembler)
        return -1;
    instructions->names = profile_new();
    AUTO(vec_release) vec_fde_range ranges = { 0 };
    vec_resize(&ranges, sampled->len);
    struct budget budget;
    struct function_request request = symbolizer_function_request(symbolizer, binary, &budget);
    functions_visit(&request, take_bounds,
                    &(struct bounds){ { sampled->items, sampled->len }, ranges.items });

    AUTO(vec_release) vec_u64 targets = { 0 };
    uint64_t done = 0;
    for (size_t i = 0; i < sampled->len; i++) {
        struct fde_range range = ranges.items[i];
        if (sampled->items[i] < done ||
            (!range.end_vaddr && !fde_index_find(binary, sampled->items[i], &range)))
            continue;
        range.start_vaddr = MAX(range.start_vaddr, done);
        done = decode(instructions, disassembler, range, &targets);
    }
    if (!instructions->all.len)
        return error_set(err,
                         "%.500s has neither a symbol nor an unwind entry that says where the "
                         "function starts; install its debug info",
                         binary_path(binary));
    name_all(instructions, binary, &targets, symbolizer);
    return 0;
}

void instructions_free(struct instructions *instructions)
{
    vec_free(&instructions->all);
    profile_free(instructions->names);
}

static int compare_with_instruction(const void *key, const void *item)
{
    uint64_t vaddr = *(const uint64_t *)key;
    const struct instruction *instruction = item;
    return vaddr < instruction->vaddr ? -1 : vaddr - instruction->vaddr >= instruction->size;
}

struct instruction *instructions_find(const struct instructions *instructions, uint64_t vaddr)
{
    return bsearch(&vaddr, instructions->all.items, instructions->all.len,
                   sizeof(struct instruction), compare_with_instruction);
}
