/* A sample is a header, and then either a place on the same line or a call chain, the leaf first.
 */
#include "formats/perf_script.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "formats/perf_events.h"
#include "formats/perf_lines.h"

enum {
    MAX_MAPPINGS_TRIED = 1024,
    MAX_QUOTED_SIZE = 60,
};

#define KERNEL_ADDRESSES UINT64_C(0xff00000000000000)

struct mapping {
    uint64_t start, size, file_offset;
    int64_t pid;
    uint32_t earlier; /* of the same file: the index + 1, or 0 */
};

struct place {
    struct frame frame;
    uint64_t address;
};

struct perf_script {
    struct profile_builder *builder;
    struct profile *profile;
    struct perf_events events;
    struct map build_id_of_path, mapping_of_path; /* by string; the latest mapping's index + 1 */
    VEC(struct mapping) mappings;
    size_t line_number;
    int64_t lost;
    bool has_files; /* places end in "(FILE)" */

    /* The sample that is being read. */
    bool is_open, has_chain;
    struct buffer event;
    struct perf_sample sample;
    VEC(struct place) places;
    vec_u32 stack;
};

struct perf_script *perf_script_new(struct profile_builder *builder)
{
    struct perf_script *script = alloc_one(struct perf_script);
    script->builder = builder;
    script->profile = builder->profile;
    return script;
}

void perf_script_free(struct perf_script *script)
{
    if (!script)
        return;
    perf_events_free(&script->events);
    map_free(&script->build_id_of_path);
    map_free(&script->mapping_of_path);
    vec_free(&script->mappings);
    buffer_free(&script->event);
    vec_free(&script->places);
    vec_free(&script->stack);
    free(script);
}

static uint32_t add_text(struct perf_script *script, struct cursor text)
{
    return text.left ? profile_add_bytes(script->profile, (const char *)text.next, text.left) : 0;
}

void perf_script_add_build_ids(struct perf_script *script, struct cursor lines)
{
    while (lines.left) {
        struct cursor line = perf_take_line(&lines);
        uint32_t build_id = add_text(script, perf_take_word(&line));
        bool is_new;
        struct map_entry *known =
            map_insert(&script->build_id_of_path, add_text(script, perf_trim(line)), &is_new);
        /* Of two builds at one path, the text does not tell which one a sample was in. */
        known->value = is_new || known->value == build_id ? build_id : 0;
    }
}

static void add_record(struct perf_script *script, const struct perf_header *header)
{
    struct cursor rest = header->rest;
    struct perf_mapping mapping;
    int64_t lost;
    if (perf_parse_mapping(rest, &mapping)) {
        uint64_t *latest =
            &map_insert(&script->mapping_of_path, add_text(script, mapping.file), NULL)->value;
        vec_push(&script->mappings, { mapping.start, mapping.size, mapping.file_offset, header->pid,
                                      (uint32_t)*latest });
        *latest = script->mappings.len;
    } else if (perf_text_is(perf_take_word(&rest), "PERF_RECORD_LOST") &&
               perf_text_is(perf_take_word(&rest), "lost") &&
               perf_parse_whole(perf_take_word(&rest), &lost)) {
        script->lost = value_add(script->lost, lost);
    }
}

/* 0 if unknown. A forked child has no records of its own, and runs in its parent's mappings. */
static uint64_t file_offset_of(const struct perf_script *script, uint32_t path, int64_t pid,
                               uint64_t address)
{
    const struct map_entry *latest = map_find(&script->mapping_of_path, path);
    uint64_t inherited = 0;
    for (size_t next = latest ? latest->value : 0, tries = 0; next && tries < MAX_MAPPINGS_TRIED;
         tries++) {
        const struct mapping *mapping = &script->mappings.items[next - 1];
        next = mapping->earlier;
        if (address - mapping->start >= mapping->size)
            continue;
        if (mapping->pid == pid)
            return address - mapping->start + mapping->file_offset;
        inherited = inherited ?: address - mapping->start + mapping->file_offset;
    }
    return inherited;
}

static enum frame_kind kind_of(const char *path, uint64_t address)
{
    const char *name = text_basename(path);
    if (address >= KERNEL_ADDRESSES && strcmp(path, "[vsyscall]") != 0)
        return FRAME_KERNEL;
    if (text_starts_with(path, "[kernel") || text_starts_with(path, "[guest.kernel"))
        return FRAME_KERNEL;
    bool is_generated = (text_starts_with(name, "perf-") && text_ends_with(name, ".map")) ||
                        text_starts_with(name, "jitted-") || text_starts_with(path, "[JIT]");
    return is_generated ? FRAME_JIT : FRAME_NATIVE;
}

static void name_by_file(struct perf_script *script, struct frame *frame, const char *path)
{
    const char *name = text_basename(path);
    AUTO_FREE char *text =
        frame->kind == FRAME_JIT ? alloc_string("[jit]")
        : *path != '/' ? alloc_string(*path && frame->kind != FRAME_KERNEL ? path : "[unknown]")
        : frame->file_offset ? alloc_printf("[%.255s+0x%" PRIx64 "]", name, frame->file_offset)
                             : alloc_printf("[%.255s]", name);
    frame->function = profile_add_string(script->profile, text);
    frame->flags |= FRAME_UNNAMED;
}

/* In a call chain perf gives an offset into the file, and in a header the address in memory. */
static void add_place(struct perf_script *script, const struct perf_place *place,
                      const struct perf_header *header)
{
    struct profile *profile = script->profile;
    bool is_inlined = perf_text_is(place->file, "inlined");
    uint32_t path_id =
        is_inlined || perf_text_is(place->file, "[unknown]") ? 0 : add_text(script, place->file);
    const char *path = profile_string(profile, path_id);
    const struct map_entry *build_id = map_find(&script->build_id_of_path, path_id);
    struct frame frame = {
        .kind = kind_of(path, place->address),
        .flags = is_inlined ? FRAME_INLINED : 0,
        .module = profile_add_module(
            profile, path, profile_string(profile, build_id ? (uint32_t)build_id->value : 0)),
    };
    if (frame.kind == FRAME_NATIVE && *path == '/')
        frame.file_offset =
            header ? file_offset_of(script, path_id, header->pid, place->address) : place->address;
    if (place->symbol.left && !perf_text_is(place->symbol, "[unknown]"))
        frame.function = add_text(script, place->symbol);
    else
        name_by_file(script, &frame, path);
    script->has_files |= place->file.left > 0;
    vec_push(&script->places, { frame, place->address });
}

static void add_source(struct perf_script *script, const struct perf_source *source)
{
    struct frame *frame = &script->places.items[script->places.len - 1].frame;
    frame->flags |= source->is_inlined ? FRAME_INLINED : 0;
    if (!source->line)
        return;
    frame->line = source->line;
    frame->path = add_text(script, source->file);
    frame->file = profile_add_string(script->profile,
                                     text_basename(profile_string(script->profile, frame->path)));
}

/* perf also calls a function inlined whose name in DWARF is not that of its symbol. */
static void place_inlined_frames(struct place *places, size_t count)
{
    for (size_t i = count; i-- > 0;) {
        struct frame *frame = &places[i].frame;
        if (i + 1 == count || places[i + 1].address != places[i].address)
            frame->flags &= ~(uint32_t)FRAME_INLINED;
        if (frame->flags & FRAME_INLINED) {
            frame->module = places[i + 1].frame.module;
            frame->file_offset = places[i + 1].frame.file_offset;
        }
    }
}

/* A caller's address is where the call returns to, but the first one outside the kernel is not. */
static void move_into_calls(struct place *places, size_t count)
{
    bool is_caller = false;
    for (size_t i = 0; i < count; i++) {
        struct frame *frame = &places[i].frame;
        frame->file_offset -= is_caller && frame->file_offset;
        is_caller |= frame->kind != FRAME_KERNEL && !(frame->flags & FRAME_INLINED);
    }
}

static int close_sample(struct perf_script *script)
{
    if (!script->is_open)
        return 0;
    script->is_open = false;
    place_inlined_frames(script->places.items, script->places.len);
    move_into_calls(script->places.items, script->places.len);
    script->stack.len = 0;
    for (size_t i = script->places.len; i-- > 0;)
        vec_push(&script->stack,
                 profile_add_frame(script->profile, &script->places.items[i].frame));
    /* Every frame has a line of its own, so the text needs no budget beyond its length. */
    script->builder->frames_left += script->stack.len;
    if (builder_add_stack(script->builder, &script->stack, &script->sample.sample.stack) < 0)
        return -1;
    return perf_events_add(&script->events, script->builder,
                           cursor_over(buffer_text(&script->event), script->event.len),
                           script->sample);
}

/* As in `perf report`, a sample goes by its thread's name, which is all that perf gives. */
static uint32_t add_labels(struct perf_script *script, const struct perf_header *header)
{
    struct profile *profile = script->profile;
    const char *command = profile_string(profile, add_text(script, header->command));
    struct label labels[4];
    size_t count = 0;
    if (*command) {
        labels[count++] = profile_text_label(profile, LABEL_PROCESS, command);
        labels[count++] = profile_text_label(profile, LABEL_THREAD, command);
    }
    if (header->pid >= 0)
        labels[count++] = profile_number_label(profile, LABEL_PID, header->pid);
    if (header->tid >= 0)
        labels[count++] = profile_number_label(profile, LABEL_TID, header->tid);
    return profile_add_label_set(profile, labels, count);
}

static int add_header(struct perf_script *script, const struct perf_header *header)
{
    if (close_sample(script) < 0)
        return -1;
    if (cursor_starts_with(perf_trim(header->rest), "PERF_RECORD_")) {
        add_record(script, header);
        return 0;
    }
    script->is_open = true;
    script->has_chain = false;
    script->places.len = script->event.len = 0;
    buffer_add(&script->event, header->event.next, header->event.left);
    script->sample =
        (struct perf_sample){ { .labels = add_labels(script, header), .time_ns = header->time_ns },
                              header->period };
    struct perf_place place;
    if (perf_parse_last_place(header->rest, &place))
        add_place(script, &place, header);
    return 0;
}

/* A thread can give itself a name that starts as a comment or a record does. */
static bool is_timed_header(struct cursor line)
{
    struct perf_header header;
    return perf_parse_header(line, &header) && header.time_ns >= 0;
}

static bool is_remark(struct cursor line)
{
    return (perf_text_is(line, "#") || cursor_starts_with(line, "# ") ||
            cursor_starts_with(line, "PERF_RECORD_")) &&
           !is_timed_header(line);
}

static int add_line(struct perf_script *script, struct cursor line, bool is_unfinished)
{
    struct perf_header header;
    struct perf_place place;
    struct perf_source source;
    if (!line.left || is_remark(line))
        return 0;
    bool is_place = script->is_open && perf_parse_place(line, &place);
    /* A command can be spelled like an address, and a symbol can hold what looks like ids. */
    if (perf_parse_header(line, &header) && (!is_place || header.time_ns >= 0 || header.event.left))
        return add_header(script, &header);
    if (is_place && is_unfinished && script->has_files && !place.file.left)
        return error_set(script->builder->err, "the text is cut short; get a whole copy");
    if (is_place) {
        /* What looked like a place in the header was another field, such as a data address. */
        if (!script->has_chain)
            script->places.len = 0;
        script->has_chain = true;
        add_place(script, &place, NULL);
        return builder_check_depth(script->builder, script->places.len);
    }
    if (script->is_open && script->places.len && perf_parse_source(line, &source)) {
        add_source(script, &source);
        return 0;
    }
    return error_set(script->builder->err,
                     "'%.*s' is neither a sample nor a frame of 'perf script'; give perf.data "
                     "itself, or keep the fields tid and time",
                     (int)(line.left < MAX_QUOTED_SIZE ? line.left : MAX_QUOTED_SIZE), line.next);
}

int perf_script_add(struct perf_script *script, struct cursor lines)
{
    bool has_last_newline = lines.left && lines.next[lines.left - 1] == '\n';
    while (lines.left) {
        struct cursor line = perf_take_line(&lines);
        script->line_number++;
        if (add_line(script, line, !lines.left && !has_last_newline) < 0)
            return error_prefix(script->builder->err, "line %zu", script->line_number);
    }
    return 0;
}

int perf_script_finish(struct perf_script *script)
{
    if (close_sample(script) < 0)
        return -1;
    if (script->lost) {
        AUTO_FREE char *notice =
            alloc_printf("perf lost %s records; record with a larger -m, or a lower -F",
                         units_count((double)script->lost).text);
        profile_add_notice(script->profile, notice);
    }
    return perf_events_finish(&script->events, script->builder);
}

static bool comes_before_samples(struct cursor line)
{
    struct perf_header header;
    bool is_sample = perf_parse_header(line, &header) && header.time_ns >= 0 && header.event.left;
    return !line.left || (*line.next == '#' && !is_sample);
}

bool perf_script_recognise(struct cursor text)
{
    struct cursor line;
    do
        line = perf_take_line(&text);
    while (text.left && comes_before_samples(line));
    struct perf_header header;
    struct perf_place place;
    if (comes_before_samples(line))
        return false;
    bool has_header = perf_parse_header(line, &header);
    if (has_header && header.time_ns >= 0)
        return !header.command.left || !memchr(header.command.next, ';', header.command.left) ||
               header.event.left;
    /* Folded text ends every line in a number. */
    return line.next[line.left - 1] == ')'
               ? has_header
               : perf_parse_place(perf_take_line(&text), &place) && place.file.left;
}

int perf_script_read(struct profile_builder *builder, struct cursor text)
{
    AUTO(perf_script_freep) struct perf_script *script = perf_script_new(builder);
    return perf_script_add(script, text) < 0 ? -1 : perf_script_finish(script);
}
