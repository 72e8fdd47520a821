/* Takes the offsets from the generated table, and checks them against _Py_DebugOffsets. */
#include "runtime/python/layout.h"

#include "base/vec.h"

enum {
    FIELD_COUNT = sizeof(struct python_layout) / sizeof(uint16_t),
    RELEASE_CANDIDATE = 0xc, /* from here on, a version's structures are frozen */
};

static const struct row {
    struct python_layout fixed;
    /* Where _Py_DebugOffsets has the field, or 0: to take it from there, or to compare it. */
    struct python_layout published, checked;
    struct python_sizes sizes;
} rows[] = {
#include "runtime/python/layouts.inc"
};

unsigned python_layout_oldest(void)
{
    return rows[0].fixed.minor;
}

unsigned python_layout_newest(void)
{
    return rows[ARRAY_LEN(rows) - 1].fixed.minor;
}

/* The head of _Py_DebugOffsets is the same in every version that has it. */
static bool has_debug_offsets(struct cursor runtime, uint32_t version, bool *is_free_threaded)
{
    char cookie[8];
    cursor_read(&runtime, cookie, sizeof(cookie));
    if (memcmp(cookie, "xdebugpy", sizeof(cookie)) != 0 || cursor_u64(&runtime) != version)
        return false;
    *is_free_threaded = cursor_u64(&runtime) != 0;
    return true;
}

static bool apply_published(const struct row *row, struct cursor runtime,
                            struct python_layout *layout)
{
    uint16_t fields[FIELD_COUNT], published[FIELD_COUNT], checked[FIELD_COUNT];
    memcpy(fields, &row->fixed, sizeof(fields));
    memcpy(published, &row->published, sizeof(published));
    memcpy(checked, &row->checked, sizeof(checked));
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!published[i] && !checked[i])
            continue;
        struct cursor entry = cursor_at(runtime, published[i] ?: checked[i]);
        uint64_t offset = cursor_u64(&entry);
        if (entry.failed || offset > UINT16_MAX || (checked[i] && offset != fields[i]))
            return false;
        fields[i] = (uint16_t)offset;
    }
    memcpy(layout, fields, sizeof(fields));
    return true;
}

/* The walker copies each of these structures in one read, up to a member that it takes as last. */
static bool fits_the_walker(const struct python_layout *layout)
{
    const struct {
        uint16_t end, members[5];
    } structures[] = {
        { layout->frame_size,
          { layout->frame_previous, layout->frame_code, layout->frame_instruction,
            layout->frame_owner, layout->frame_bytecode_index } },
        { layout->code_size,
          { layout->code_name, layout->code_path, layout->code_first_line, layout->code_lines } },
        { layout->thread_id,
          { layout->thread_next, layout->thread_interpreter, layout->thread_frame,
            layout->thread_base_frame } },
        { layout->string_ascii_data, { layout->string_length, layout->string_state } },
        { layout->dict_values, { layout->dict_keys } },
    };
    for (size_t i = 0; i < ARRAY_LEN(structures); i++) {
        if (structures[i].end >= PYTHON_MAX_STRUCT_SIZE)
            return false;
        for (size_t j = 0; j < ARRAY_LEN(structures[i].members); j++) {
            if (structures[i].members[j] >= structures[i].end)
                return false;
        }
    }
    return true;
}

static const struct row *find_row(uint32_t version, bool is_free_threaded)
{
    for (const struct row *row = rows; row < rows + ARRAY_LEN(rows); row++) {
        if (version >> 24 == 3 && row->fixed.minor == python_version_minor(version) &&
            row->fixed.is_free_threaded == is_free_threaded)
            return row;
    }
    return NULL;
}

enum python_layout_status python_layout_find(uint32_t version, struct cursor runtime,
                                             struct python_layout *layout,
                                             struct python_sizes *sizes)
{
    if (!find_row(version, false))
        return PYTHON_LAYOUT_UNKNOWN_VERSION;
    if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return PYTHON_LAYOUT_PRE_RELEASE;
    bool is_free_threaded = false;
    bool is_published = has_debug_offsets(runtime, version, &is_free_threaded);
    const struct row *row = find_row(version, is_free_threaded);
    if (!row || (row->published.thread_id && !is_published) ||
        !apply_published(row, runtime, layout) || !fits_the_walker(layout))
        return PYTHON_LAYOUT_DIFFERS;
    *sizes = row->sizes;
    return PYTHON_LAYOUT_FOUND;
}
