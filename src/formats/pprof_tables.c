/* Takes one pass over the file for each table, since they may come in any order. */
#include "formats/pprof_tables.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "formats/pprof.h"

void pprof_tables_free(struct pprof_tables *tables)
{
    vec_free(&tables->strings);
    vec_free(&tables->mappings);
    vec_free(&tables->functions);
    vec_free(&tables->locations);
    vec_free(&tables->frames);
    map_free(&tables->mapping_of_id);
    map_free(&tables->function_of_id);
    map_free(&tables->location_of_id);
}

static int read_field(struct pprof_tables *tables, struct wire_field *field,
                      pprof_field_reader *read, void *context)
{
    struct error *err = tables->builder->err;
    int result = read(tables, field, context);
    if (field->body.failed)
        return error_set(err, "a pprof record is malformed; get a sound copy");
    if (tables->lacks_string)
        return error_set(err,
                         "a pprof record refers to a string that is missing; get a whole copy");
    return result;
}

int pprof_each(struct pprof_tables *tables, unsigned number, pprof_field_reader *read,
               void *context)
{
    struct error *err = tables->builder->err;
    struct wire_field field;
    for (struct cursor in = tables->in; in.left;) {
        size_t place = tables->in.left - in.left;
        if (!wire_next(&in, &field))
            return error_set(
                err, "byte %zu: the pprof data is cut short or corrupt; get a whole copy", place);
        if ((!number || field.number == number) && read_field(tables, &field, read, context) < 0)
            return error_prefix(err, "byte %zu", place);
    }
    return 0;
}

uint32_t pprof_string(struct pprof_tables *tables, uint64_t index)
{
    if (index < tables->strings.len)
        return tables->strings.items[index];
    tables->lacks_string = true;
    return 0;
}

const struct pprof_location *pprof_location(const struct pprof_tables *tables, uint64_t id)
{
    if (id - 1 < tables->locations.len && tables->locations.items[id - 1].id == id)
        return &tables->locations.items[id - 1];
    const struct map_entry *entry = map_find(&tables->location_of_id, id);
    return entry ? &tables->locations.items[entry->value] : NULL;
}

static int claim_id(struct pprof_tables *tables, struct map *ids, uint64_t id, const char *what)
{
    bool added;
    size_t index = ids->len;
    map_insert(ids, id, &added)->value = index;
    if (!id)
        return error_set(tables->builder->err, "a %s has no id; get a sound copy", what);
    if (!added)
        return error_set(tables->builder->err, "two %ss have the id %" PRIu64 "; get a sound copy",
                         what, id);
    return 0;
}

static int refuse_missing(struct pprof_tables *tables, const char *what, uint64_t id)
{
    return error_set(tables->builder->err,
                     "a location refers to %s %" PRIu64 ", which is missing; get a whole copy",
                     what, id);
}

static int read_string_or_version(struct pprof_tables *tables, struct wire_field *field,
                                  void *context)
{
    struct error *err = tables->builder->err;
    if (field->number == PPROF_VERSION)
        tables->version = field->value;
    if (tables->version > PPROF_FORMAT_VERSION)
        return error_set(err, "a newer hotwalk wrote this, in format %" PRIu64 "; upgrade hotwalk",
                         tables->version);
    if (field->number != PPROF_STRING)
        return 0;
    if (field->type != WIRE_BYTES || (!tables->strings.len && field->body.left))
        return error_set(err, "the pprof string table is malformed; get a sound copy");
    vec_push(&tables->strings, profile_add_bytes(tables->builder->profile,
                                                 (const char *)field->body.next, field->body.left));
    return 0;
}

static int read_mapping(struct pprof_tables *tables, struct wire_field *record, void *context)
{
    struct profile *profile = tables->builder->profile;
    struct pprof_mapping mapping = { 0 };
    const char *path = "", *build_id = "";
    uint64_t id = 0;
    for (struct wire_field field; wire_next(&record->body, &field);) {
        if (field.number == PPROF_ID)
            id = field.value;
        else if (field.number == PPROF_MAPPING_START)
            mapping.start = field.value;
        else if (field.number == PPROF_MAPPING_OFFSET)
            mapping.file_offset = field.value;
        else if (field.number == PPROF_MAPPING_FILE)
            path = profile_string(profile, pprof_string(tables, field.value));
        else if (field.number == PPROF_MAPPING_BUILD_ID)
            build_id = profile_string(profile, pprof_string(tables, field.value));
    }
    mapping.module = profile_add_module(profile, path, build_id);
    mapping.is_kernel = text_starts_with(path, "[kernel") || text_ends_with(path, ".ko") ||
                        text_starts_with(text_basename(path), "vmlinux");
    vec_push(&tables->mappings, mapping);
    return claim_id(tables, &tables->mapping_of_id, id, "mapping");
}

static uint32_t line_number(uint64_t value)
{
    return value <= UINT32_MAX ? (uint32_t)value : 0;
}

/* Another tool's file does not say what kind a function is, but its name and its file can. */
static void infer_kind(struct profile *profile, struct frame *function)
{
    const char *name = profile_string(profile, function->function);
    const char *path = profile_string(profile, function->path);
    size_t path_size = strlen(path);
    function->kind =
        strcmp(name, "[truncated]") == 0 ? FRAME_TRUNCATED : kind_of_source(path, path_size);
    const char *ending = language_source_ending(language_of(function->kind), path, path_size);
    function->file = ending ? function->path : profile_add_string(profile, text_basename(path));
    /* Some tools have put the file into the name already. */
    function->flags = ending && strstr(name, ending) ? FRAME_SPELLED : 0;
}

static int read_function(struct pprof_tables *tables, struct wire_field *record, void *context)
{
    struct frame function = { 0 };
    uint32_t system_name = 0;
    uint64_t id = 0;
    bool lacks_path = false;
    for (struct wire_field field; wire_next(&record->body, &field);) {
        if (field.number == PPROF_ID)
            id = field.value;
        else if (field.number == PPROF_FUNCTION_NAME)
            function.function = pprof_string(tables, field.value);
        else if (field.number == PPROF_FUNCTION_SYSTEM_NAME)
            system_name = pprof_string(tables, field.value);
        else if (field.number == PPROF_FUNCTION_PATH)
            function.path = pprof_string(tables, field.value);
        else if (field.number == PPROF_FUNCTION_START_LINE)
            function.start_line = line_number(field.value);
        else if (field.number == PPROF_FUNCTION_KIND)
            function.kind = (uint32_t)MIN(field.value, UINT32_MAX);
        else if (field.number == PPROF_FUNCTION_FLAGS)
            function.flags = (uint32_t)field.value;
        else if (field.number == PPROF_FUNCTION_FILE)
            function.file = pprof_string(tables, field.value);
        else if (field.number == PPROF_FUNCTION_LACKS_PATH)
            lacks_path = field.value;
    }
    if (!function.function)
        function.function = system_name;
    if (lacks_path)
        function.path = 0;
    if (!tables->version)
        infer_kind(tables->builder->profile, &function);
    vec_push(&tables->functions, function);
    return claim_id(tables, &tables->function_of_id, id, "function");
}

struct place {
    uint64_t id, mapping_id, address;
    size_t line_count;
    bool is_inlined;
    struct pprof_mapping mapping;
};

static void add_frame(struct pprof_tables *tables, const struct place *place, struct frame frame)
{
    struct profile *profile = tables->builder->profile;
    frame.module = place->mapping.module;
    if (place->address && place->address >= place->mapping.start)
        frame.file_offset = place->address - place->mapping.start + place->mapping.file_offset;
    if (!tables->version && place->mapping.is_kernel)
        frame.kind = FRAME_KERNEL;
    if (!tables->version && !frame.function && place->address) {
        const char *module =
            text_basename(profile_string(profile, profile_module(profile, frame.module)->path));
        AUTO_FREE char *name =
            *module ? alloc_printf("[%.255s+0x%" PRIx64 "]", module, frame.file_offset)
                    : alloc_printf("[0x%" PRIx64 "]", place->address);
        frame.function = profile_add_string(profile, name);
        frame.flags |= FRAME_UNNAMED;
    }
    vec_push(&tables->frames, profile_add_frame(profile, &frame));
}

static int read_line(struct pprof_tables *tables, struct cursor *in, const struct place *place,
                     bool is_inlined)
{
    uint64_t function_id = 0, line = 0;
    for (struct wire_field field; wire_next(in, &field);) {
        if (field.number == PPROF_LINE_FUNCTION)
            function_id = field.value;
        else if (field.number == PPROF_LINE_NUMBER)
            line = field.value;
    }
    const struct map_entry *entry = map_find(&tables->function_of_id, function_id);
    if (function_id && !entry)
        return refuse_missing(tables, "function", function_id);
    struct frame frame = entry ? tables->functions.items[entry->value] : (struct frame){ 0 };
    frame.line = line_number(line);
    frame.flags |= is_inlined ? FRAME_INLINED : 0;
    add_frame(tables, place, frame);
    return 0;
}

static struct place read_place(struct cursor in)
{
    struct place place = { 0 };
    for (struct wire_field field; wire_next(&in, &field);) {
        if (field.number == PPROF_ID)
            place.id = field.value;
        else if (field.number == PPROF_LOCATION_MAPPING)
            place.mapping_id = field.value;
        else if (field.number == PPROF_LOCATION_ADDRESS)
            place.address = field.value;
        else if (field.number == PPROF_LOCATION_LINE)
            place.line_count++;
        else if (field.number == PPROF_LOCATION_IS_INLINED)
            place.is_inlined = field.value;
    }
    return place;
}

static int read_location(struct pprof_tables *tables, struct wire_field *record, void *context)
{
    struct place place = read_place(record->body);
    if (builder_check_depth(tables->builder, place.line_count) < 0)
        return -1;
    /* As in pprof itself, a mapping that is missing costs only the module's name. */
    const struct map_entry *mapping = map_find(&tables->mapping_of_id, place.mapping_id);
    if (mapping)
        place.mapping = tables->mappings.items[mapping->value];

    size_t first = tables->frames.len;
    for (struct wire_field field; wire_next(&record->body, &field);) {
        if (field.number != PPROF_LOCATION_LINE)
            continue;
        bool is_outermost = tables->frames.len - first + 1 == place.line_count;
        if (read_line(tables, &field.body, &place, !is_outermost || place.is_inlined) < 0)
            return -1;
        if (field.body.failed)
            cursor_fail(&record->body);
    }
    if (!place.line_count)
        add_frame(tables, &place, (struct frame){ 0 });
    vec_push(&tables->locations, { place.id, first, tables->frames.len - first });
    return claim_id(tables, &tables->location_of_id, place.id, "location");
}

int pprof_tables_read(struct pprof_tables *tables)
{
    if (pprof_each(tables, 0, read_string_or_version, NULL) < 0)
        return -1;
    if (!tables->strings.len)
        return error_set(tables->builder->err,
                         "byte %zu: the pprof data ends before its strings; get a whole copy",
                         tables->in.left);
    if (pprof_each(tables, PPROF_MAPPING, read_mapping, NULL) < 0 ||
        pprof_each(tables, PPROF_FUNCTION, read_function, NULL) < 0)
        return -1;
    return pprof_each(tables, PPROF_LOCATION, read_location, NULL);
}
