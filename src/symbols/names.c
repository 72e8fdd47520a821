/* Interns chains of frames, and copies them into profiles. */
#include "symbols/names.h"

#include "base/text.h"

void name_table_free(struct name_table *table)
{
    interner_free(&table->strings);
    interner_free(&table->chains);
    table->size_bytes = 0;
}

static uint32_t add_counted(struct name_table *table, struct interner *interner, const void *bytes,
                            size_t size)
{
    uint32_t count = interner_count(interner), id = interner_add(interner, bytes, size);
    if (id == count)
        table->size_bytes += size + 2 * sizeof(struct interned);
    return id;
}

uint32_t name_table_add_text(struct name_table *table, const char *text)
{
    if (!interner_count(&table->strings))
        interner_add_text(&table->strings, "");
    return add_counted(table, &table->strings, text, strlen(text));
}

uint32_t name_table_add_chain(struct name_table *table, const struct name_frame *frames, size_t len)
{
    return add_counted(table, &table->chains, frames, len * sizeof(*frames));
}

bool name_table_is_unnamed(const struct name_table *table, uint32_t chain)
{
    const struct name_frame *frames = interner_bytes(&table->chains, chain);
    return frames[0].flags & FRAME_UNNAMED;
}

uint32_t name_table_export(const struct name_table *table, uint32_t chain, struct frame model,
                           struct profile *profile)
{
    const struct name_frame *frames = interner_bytes(&table->chains, chain);
    size_t len = interner_size(&table->chains, chain) / sizeof(*frames);
    AUTO(vec_release) vec_u32 ids = { 0 };
    for (size_t i = 0; i < len; i++) {
        const char *function = interner_bytes(&table->strings, frames[i].function);
        const char *path = interner_bytes(&table->strings, frames[i].path);
        model.function = profile_add_string(profile, function);
        model.path = profile_add_string(profile, path);
        model.file = profile_add_string(profile, text_basename(path));
        model.line = frames[i].line;
        model.start_line = frames[i].start_line;
        model.flags = frames[i].flags;
        vec_push(&ids, profile_add_frame(profile, &model));
    }
    return profile_add_stack(profile, ids.items, ids.len);
}
