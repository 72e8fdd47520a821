/* Lists a function's instructions below their source lines, a module at a time. */
#include <inttypes.h>
#include <sys/param.h>

#include "annotate/annotation.h"
#include "annotate/instructions.h"
#include "base/alloc.h"

enum {
    MAX_WHOLE_INSTRUCTIONS = 400,
    CONTEXT_INSTRUCTIONS = 6,
    ADDRESS_WIDTH = 8,
};

struct instruction_table {
    struct annotation *annotation;
    const struct profile *profile;
    uint32_t module;
    struct binary *binary;
    vec_u64 sampled;
    bool is_always_inlined;
    struct instructions code;
    struct cost elsewhere; /* at addresses that no instruction was found for */
};

static void instruction_table_free(struct instruction_table *table)
{
    binary_free(table->binary);
    vec_free(&table->sampled);
    instructions_free(&table->code);
}

static bool has_address(const struct annotation *annotation, uint32_t frame)
{
    const struct display *display = annotation->display;
    return display->name_of_frame.items[frame] == annotation->name &&
           profile_frame(display->profile, frame)->kind == FRAME_NATIVE &&
           profile_frame(display->profile, frame)->file_offset;
}

static void list_sampled(struct instruction_table *table)
{
    table->is_always_inlined = true;
    for (uint32_t id = 0; id < interner_count(&table->profile->frames); id++) {
        const struct frame *frame = profile_frame(table->profile, id);
        uint64_t vaddr;
        if (!has_address(table->annotation, id) || frame->module != table->module ||
            !binary_vaddr_of_offset(table->binary, frame->file_offset, &vaddr))
            continue;
        vec_push(&table->sampled, vaddr);
        table->is_always_inlined &= (frame->flags & FRAME_INLINED) != 0;
    }
    vec_sort(&table->sampled, instructions_compare_vaddrs);
}

static void sum_costs(struct instruction_table *table)
{
    struct display *display = table->annotation->display;
    for (uint32_t sample = 0; sample < profile_sample_count(table->profile); sample++) {
        struct path path = display_path(display, sample);
        bool has_leaf = false; /* a function that is inlined into itself has two frames there */
        for (size_t i = path.len; i-- > path.head_len;) {
            const struct frame *frame = display_path_frame(display, i);
            if (path.names[i] != table->annotation->name || frame->module != table->module)
                continue;
            uint64_t vaddr;
            struct instruction *instruction =
                frame->file_offset &&
                        binary_vaddr_of_offset(table->binary, frame->file_offset, &vaddr)
                    ? instructions_find(&table->code, vaddr)
                    : NULL;
            cost_add(instruction ? &instruction->cost : &table->elsewhere, sample,
                     display_value(display, sample),
                     !has_leaf && path_ends_within(display, path, i));
            has_leaf = true;
        }
    }
}

/* Of a function that is only ever inlined, the rest of its callers' code is left out. */
static bool belongs(const struct instruction_table *table, const struct instruction *instruction)
{
    const struct profile *names = table->code.names;
    const struct name *name = display_name(table->annotation->display, table->annotation->name);
    struct stack chain = profile_stack(names, instruction->chain);
    for (size_t i = 0; table->is_always_inlined && i < chain.len; i++)
        if (strcmp(profile_string(names, profile_frame(names, chain.frames[i])->function),
                   profile_string(table->profile, name->frame->function)) == 0)
            return true;
    return !table->is_always_inlined || instruction->cost.total;
}

static bool is_near_samples(const struct instructions *code, size_t index)
{
    for (size_t i = index - MIN(index, CONTEXT_INSTRUCTIONS);
         i <= index + CONTEXT_INSTRUCTIONS && i < code->all.len; i++)
        if (code->all.items[i].cost.total)
            return true;
    return false;
}

static void add_source_line(const struct instruction_table *table, const struct frame *frame)
{
    const struct annotation *annotation = table->annotation;
    const struct profile *names = table->code.names;
    annotation_add_cost(annotation, NULL, false);
    buffer_printf(annotation->out, "%s:%u  ", profile_string(names, frame->file), frame->line);
    struct listing listing = { .frame = frame, .lines = { &(struct line_cost){ frame->line }, 1 } };
    struct found_source found;
    struct error ignored;
    AUTO(buffer_free) struct buffer text = { 0 };
    if (source_finder_find(annotation->sources, names, &listing, &found, &ignored) == 0)
        source_file_add_line(found.file, frame->line, &text);
    buffer_add_text(annotation->out, buffer_text(&text) + strspn(buffer_text(&text), " "));
    annotation_end_row(annotation);
}

static void add_rows(const struct instruction_table *table)
{
    const struct annotation *annotation = table->annotation;
    const struct instructions *code = &table->code;
    const struct instruction *hottest = code->all.items, *last = NULL;
    size_t count = 0;
    vec_for_each(each, &code->all) {
        count += belongs(table, each);
        if (annotation_is_hotter(each->cost.self, hottest->cost.self) ||
            (each->cost.self == hottest->cost.self &&
             annotation_is_hotter(each->cost.total, hottest->cost.total)))
            hottest = each;
    }
    struct frame place = { 0 };
    vec_for_each(each, &code->all) {
        if (!belongs(table, each) || (count > MAX_WHOLE_INSTRUCTIONS &&
                                      !is_near_samples(code, (size_t)(each - code->all.items))))
            continue;
        if (last && last->vaddr + last->size != each->vaddr) {
            annotation_add_cost(annotation, NULL, false);
            buffer_printf(annotation->out, "%*s\n", ADDRESS_WIDTH, "...");
            place.line = 0;
        }
        last = each;
        struct stack chain = profile_stack(code->names, each->chain);
        const struct frame *frame = profile_frame(code->names, chain.frames[chain.len - 1]);
        if (frame->line && (frame->line != place.line || frame->path != place.path))
            add_source_line(table, frame);
        place = *frame;
        annotation_add_cost(annotation, &each->cost, each == hottest && each->cost.total);
        buffer_printf(annotation->out, "%*" PRIx64 "  %s", ADDRESS_WIDTH, each->vaddr,
                      profile_string(code->names, each->text));
        annotation_end_row(annotation);
    }
    if (table->elsewhere.total) {
        annotation_add_cost(annotation, &table->elsewhere, false);
        buffer_printf(annotation->out, "%*s  (unknown address)\n", ADDRESS_WIDTH, "?");
    }
}

static int add_module(struct annotation *annotation, uint32_t id, struct error *err)
{
    const struct profile *profile = annotation->display->profile;
    const struct module *module = profile_module(profile, id);
    const char *path = profile_string(profile, module->path);
    const char *build_id = profile_string(profile, module->build_id);
    AUTO(instruction_table_free) struct instruction_table table = { annotation, profile, id };
    table.binary = local_files_open_binary(&annotation->sources->files, path, build_id, err);
    if (!table.binary)
        return error_remedy(err, *build_id ? "name a folder that has that build with --source-dir"
                                           : "link it with -Wl,--build-id, and give the recording "
                                             "itself and not its text");
    list_sampled(&table);
    if (instructions_read(&table.code, table.binary, &table.sampled, annotation->symbolizer, err) <
        0)
        return -1;
    sum_costs(&table);
    buffer_printf(annotation->out, "\nFile: %s\n", path);
    annotation_add_titles(annotation, " Address  Instruction");
    add_rows(&table);
    return 0;
}

int annotation_add_instructions(struct annotation *annotation, struct error *err)
{
    const struct profile *profile = annotation->display->profile;
    uint32_t module_count = interner_count(&profile->modules);
    AUTO_FREE bool *has_function = alloc_zeroed(module_count, sizeof(bool));
    for (uint32_t id = 0; id < interner_count(&profile->frames); id++)
        has_function[profile_frame(profile, id)->module] |= has_address(annotation, id);

    annotation_begin(annotation);
    int result = error_set(err,
                           "the profile has no address in a program or library for '%.200s'; "
                           "--instructions is for native code outside the kernel",
                           display_name(annotation->display, annotation->name)->text);
    for (uint32_t module = 0; module < module_count; module++) {
        if (!has_function[module])
            continue;
        if (add_module(annotation, module, err) == 0) {
            result = 0;
        } else {
            buffer_add_char(annotation->out, '\n');
            annotation_add_note(annotation, "", err);
        }
    }
    return result;
}
