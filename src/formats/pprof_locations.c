/* A location is a frame with those that are inlined into it. */
#include "formats/pprof_locations.h"

#include "base/alloc.h"
#include "formats/pprof.h"
#include "profile/copier.h"

struct function {
    uint32_t name, file, path, start_line, kind, flags;
};

struct mapping {
    uint32_t module;
    uint64_t last_offset;
};

/* The tables hold only what samples use, and their ids run from 1 in order. */
struct pprof_locations {
    const struct profile *profile;
    const struct pprof_spelling *spelling;
    struct buffer *out;
    struct interner chains; /* for each location, the ids of its frames */
    struct interner functions;
    VEC(struct mapping) mappings;
    vec_u32 location_of_frame, mapping_of_module; /* 0 until first used */
    vec_u32 order, id_of_location;
    struct buffer hidden;
};

void pprof_locations_free(struct pprof_locations *locations)
{
    if (!locations)
        return;
    interner_free(&locations->chains);
    interner_free(&locations->functions);
    vec_free(&locations->mappings);
    vec_free(&locations->location_of_frame);
    vec_free(&locations->mapping_of_module);
    vec_free(&locations->order);
    vec_free(&locations->id_of_location);
    buffer_free(&locations->hidden);
    free(locations);
}

static uint32_t string_index(const struct pprof_locations *locations, uint32_t id)
{
    return locations->spelling->string_index(locations->spelling->encoder, id);
}

static bool shares_location(const struct frame *outer, const struct frame *inner)
{
    return (inner->flags & FRAME_INLINED) && outer->module == inner->module &&
           outer->file_offset == inner->file_offset &&
           !((outer->flags ^ inner->flags) & FRAME_INTERPRETER);
}

static uint32_t location_index(struct pprof_locations *locations, const uint32_t *frames,
                               size_t len)
{
    if (len > 1)
        return interner_add(&locations->chains, frames, len * sizeof(*frames));
    uint32_t *slot = copier_slot(&locations->location_of_frame, *frames);
    if (!*slot)
        *slot = 1 + interner_add(&locations->chains, frames, sizeof(*frames));
    return *slot - 1;
}

/* Takes the innermost location off a stack, and returns its index. */
static uint32_t pop_location(struct pprof_locations *locations, struct stack *stack)
{
    size_t end = stack->len--;
    const struct frame *frame = profile_frame(locations->profile, stack->frames[stack->len]);
    for (; stack->len && (frame->flags & FRAME_INLINED); stack->len--) {
        const struct frame *outer =
            profile_frame(locations->profile, stack->frames[stack->len - 1]);
        if (!shares_location(outer, frame))
            break;
        frame = outer;
    }
    return location_index(locations, stack->frames + stack->len, end - stack->len);
}

static const struct frame *outermost_frame(const struct pprof_locations *locations,
                                           uint32_t location)
{
    return profile_frame(locations->profile,
                         *(const uint32_t *)interner_bytes(&locations->chains, location));
}

static int compare_locations(const void *left, const void *right, void *locations)
{
    uint32_t ours = *(const uint32_t *)left, theirs = *(const uint32_t *)right;
    const struct frame *a = outermost_frame(locations, ours),
                       *b = outermost_frame(locations, theirs);
    return a->module != b->module             ? COMPARE(a->module, b->module)
           : a->file_offset != b->file_offset ? COMPARE(a->file_offset, b->file_offset)
           : a->function != b->function       ? COMPARE(a->function, b->function)
                                              : COMPARE(ours, theirs);
}

/* In the order of addresses, neighbours in each table look alike, and gzip gains by it. */
static void number_locations(struct pprof_locations *locations)
{
    const struct profile *profile = locations->profile;
    AUTO_FREE bool *is_seen = alloc_zeroed(interner_count(&profile->stacks), sizeof(bool));
    for (uint32_t sample = 0; sample < profile_sample_count(profile); sample++) {
        uint32_t id = profile_sample(profile, sample)->stack;
        for (struct stack stack = profile_stack(profile, id); stack.len && !is_seen[id];)
            pop_location(locations, &stack);
        is_seen[id] = true;
    }
    vec_u32 *order = &locations->order;
    for (uint32_t index = 0; index < interner_count(&locations->chains); index++)
        vec_push(order, index);
    if (order->len)
        qsort_r(order->items, order->len, sizeof(*order->items), compare_locations, locations);
    vec_resize(&locations->id_of_location, order->len);
    for (uint32_t i = 0; i < order->len; i++)
        locations->id_of_location.items[order->items[i]] = i + 1;
}

struct pprof_locations *pprof_locations_new(const struct profile *profile,
                                            const struct pprof_spelling *spelling,
                                            struct buffer *out)
{
    struct pprof_locations *locations = alloc_one(struct pprof_locations);
    *locations = (struct pprof_locations){ profile, spelling, out };
    number_locations(locations);
    return locations;
}

void pprof_locations_add_stack(struct pprof_locations *locations, uint32_t id)
{
    const struct profile *profile = locations->profile;
    struct stack stack = profile_stack(profile, id);
    if (!stack.len)
        return;
    bool hides = profile_stack_has_runtime(profile, stack);
    struct buffer *hidden = &locations->hidden;
    hidden->len = 0;
    size_t opened = wire_open(locations->out, PPROF_SAMPLE_LOCATIONS), shown_since_hidden = 0;
    while (stack.len) {
        uint32_t index = pop_location(locations, &stack);
        if (hides && (outermost_frame(locations, index)->flags & FRAME_INTERPRETER)) {
            wire_add_varint(hidden, shown_since_hidden);
            wire_add_varint(hidden, locations->id_of_location.items[index]);
            shown_since_hidden = 0;
        } else {
            wire_add_varint(locations->out, locations->id_of_location.items[index]);
            shown_since_hidden++;
        }
    }
    wire_close(locations->out, opened);
    if (hidden->len)
        wire_add_bytes(locations->out, PPROF_SAMPLE_HIDDEN, hidden->items, hidden->len);
}

static uint32_t mapping_id(struct pprof_locations *locations, const struct frame *frame)
{
    if (!frame->module)
        return 0;
    uint32_t *slot = copier_slot(&locations->mapping_of_module, frame->module);
    if (!*slot) {
        vec_push(&locations->mappings, { frame->module });
        *slot = (uint32_t)locations->mappings.len;
    }
    struct mapping *mapping = &locations->mappings.items[*slot - 1];
    if (frame->file_offset > mapping->last_offset)
        mapping->last_offset = frame->file_offset;
    return *slot;
}

static void add_location(struct pprof_locations *locations, uint32_t index)
{
    struct buffer *out = locations->out;
    const uint32_t *frames = interner_bytes(&locations->chains, index);
    const struct frame *outermost = outermost_frame(locations, index);
    size_t opened = wire_open(out, PPROF_LOCATION);
    wire_add_number(out, PPROF_ID, locations->id_of_location.items[index]);
    wire_add_number(out, PPROF_LOCATION_MAPPING, mapping_id(locations, outermost));
    wire_add_number(out, PPROF_LOCATION_ADDRESS, outermost->file_offset);
    for (size_t i = interner_size(&locations->chains, index) / sizeof(*frames); i--;) {
        const struct frame *frame = profile_frame(locations->profile, frames[i]);
        struct function function = {
            frame->function,   frame->file, frame->path,
            frame->start_line, frame->kind, frame->flags & ~FRAME_INLINED
        };
        size_t line = wire_open(out, PPROF_LOCATION_LINE);
        wire_add_number(out, PPROF_LINE_FUNCTION,
                        1 + interner_add(&locations->functions, &function, sizeof(function)));
        wire_add_number(out, PPROF_LINE_NUMBER, frame->line);
        wire_close(out, line);
    }
    wire_add_number(out, PPROF_LOCATION_IS_INLINED, (outermost->flags & FRAME_INLINED) != 0);
    wire_close(out, opened);
}

/* There is no system name: where it equals the name, pprof "simplifies" <module> to nothing. */
static void add_function(struct pprof_locations *locations, uint32_t index)
{
    struct buffer *out = locations->out;
    const struct function *function = interner_bytes(&locations->functions, index);
    size_t opened = wire_open(out, PPROF_FUNCTION);
    wire_add_number(out, PPROF_ID, index + 1);
    wire_add_number(out, PPROF_FUNCTION_NAME, string_index(locations, function->name));
    wire_add_number(out, PPROF_FUNCTION_PATH,
                    string_index(locations, function->path ? function->path : function->file));
    wire_add_number(out, PPROF_FUNCTION_START_LINE, function->start_line);
    wire_add_number(out, PPROF_FUNCTION_KIND, function->kind);
    wire_add_number(out, PPROF_FUNCTION_FLAGS, function->flags);
    wire_add_number(out, PPROF_FUNCTION_FILE, string_index(locations, function->file));
    wire_add_number(out, PPROF_FUNCTION_LACKS_PATH, function->file && !function->path);
    wire_close(out, opened);
}

/* Each module counts as loaded at address 0, so that an address is an offset into its file. */
static void add_mapping(struct pprof_locations *locations, uint32_t index)
{
    struct buffer *out = locations->out;
    const struct mapping *mapping = &locations->mappings.items[index];
    const struct module *module = profile_module(locations->profile, mapping->module);
    size_t opened = wire_open(out, PPROF_MAPPING);
    wire_add_number(out, PPROF_ID, index + 1);
    wire_add_number(out, PPROF_MAPPING_LIMIT,
                    mapping->last_offset + (mapping->last_offset < UINT64_MAX));
    wire_add_number(out, PPROF_MAPPING_FILE, string_index(locations, module->path));
    wire_add_number(out, PPROF_MAPPING_BUILD_ID, string_index(locations, module->build_id));
    /* Without these, pprof would open whatever file now has that path. */
    wire_add_number(out, PPROF_MAPPING_HAS_FUNCTIONS, true);
    wire_add_number(out, PPROF_MAPPING_HAS_FILES, true);
    wire_add_number(out, PPROF_MAPPING_HAS_LINES, true);
    wire_add_number(out, PPROF_MAPPING_HAS_INLINES, true);
    wire_close(out, opened);
}

void pprof_locations_add_tables(struct pprof_locations *locations)
{
    vec_for_each(index, &locations->order)
        add_location(locations, *index);
    for (uint32_t i = 0; i < interner_count(&locations->functions); i++)
        add_function(locations, i);
    for (uint32_t i = 0; i < locations->mappings.len; i++)
        add_mapping(locations, i);
}
