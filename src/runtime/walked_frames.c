/* Texts are forgotten by epoch. Equal frames of any processes and epochs get one site. */
#include "runtime/walked_frames.h"

#include "base/scope.h"

#define JIT_SITE UINT64_MAX

enum {
    TEXT_BUDGET = 32 << 20, /* for each epoch; stacks with later texts are cut */
    MAX_RECENT_ENTRIES = 1 << 16,
};

static void epoch_free(struct text_epoch *epoch)
{
    map_free(&epoch->text_by_key);
    interner_free(&epoch->texts);
}

static void forget_recent(struct walked_frames *frames)
{
    interner_free(&frames->recent_entries);
    vec_free(&frames->recent_sites);
}

void walked_frames_forget_tally(struct walked_frames *frames)
{
    source_frames_free(&frames->numbered);
    forget_recent(frames);
}

void walked_frames_free(struct walked_frames *frames)
{
    walked_frames_forget_tally(frames);
    epoch_free(&frames->current);
    epoch_free(&frames->previous);
    buffer_free(&frames->spelling.function);
    buffer_free(&frames->spelling.made_path);
}

static void epoch_add(struct text_epoch *epoch, uint64_t key, struct cursor in)
{
    size_t used =
        interner_footprint(&epoch->texts) + epoch->text_by_key.cap * sizeof(struct map_entry);
    if (in.failed || !in.left || in.left > WALKED_MAX_TEXT_SIZE || used > TEXT_BUDGET)
        return;
    uint32_t id = interner_add(&epoch->texts, in.next, strnlen((const char *)in.next, in.left));
    map_insert(&epoch->text_by_key, key, NULL)->pointer = (void *)interner_bytes(&epoch->texts, id);
}

void walked_frames_add_text(struct walked_frames *frames, uint64_t time_ns, struct cursor in)
{
    struct text_epoch *epoch = &frames->current;
    if (time_ns >> WALKED_EPOCH_SHIFT > frames->epoch_number) {
        frames->epoch_number = time_ns >> WALKED_EPOCH_SHIFT;
        epoch_free(&frames->previous);
        frames->previous = *epoch;
        *epoch = (struct text_epoch){ 0 };
    }
    uint64_t key = cursor_u64(&in);
    epoch_add(epoch, key, in);
}

uint64_t walked_frames_add_constant(struct walked_frames *frames, const struct binary *binary,
                                    uint64_t key)
{
    uint64_t own_key = (uint64_t)binary_id(binary) << 32 | (uint32_t)key;
    if (!map_find(&frames->current.text_by_key, own_key) && binary_is_intact(binary)) {
        struct cursor in = binary_bytes_at(binary, (uint32_t)key);
        size_t size = in.left < WALKED_MAX_TEXT_SIZE ? in.left : WALKED_MAX_TEXT_SIZE;
        epoch_add(&frames->current, own_key, cursor_take(&in, size));
    }
    return own_key;
}

/* NULL if it has not arrived. */
static const char *text_of(const struct walked_frames *frames, uint64_t key)
{
    return !key ? ""
                : map_pointer(&frames->current.text_by_key, key)
                      ?: map_pointer(&frames->previous.text_by_key, key);
}

static uint32_t add_site(const struct walked_frames *frames, struct tally *tally, uint64_t number)
{
    struct site site = { number, .runtime = frames->language->id, .kind = SITE_RUNTIME };
    return tally_add_site(tally, site, NULL);
}

static uint32_t number_frame(struct walked_frames *frames, const struct walked_entry *entry,
                             const struct walked_texts *texts)
{
    struct walked_spelling *spelling = &frames->spelling;
    *spelling = (struct walked_spelling){ spelling->function, spelling->made_path, texts->path,
                                          texts->path };
    spelling->function.len = spelling->made_path.len = 0;
    bool has_lines = entry->kind != WALKED_NATIVE_METHOD;
    frames->language->spell(texts, spelling);
    struct source_frame_key frame = {
        .function = interner_add_text(&frames->numbered.texts, buffer_text(&spelling->function)),
        .file = interner_add_text(&frames->numbered.texts, spelling->file),
        .path = interner_add_text(&frames->numbered.texts, spelling->path),
        .start_line = has_lines ? entry->first_line : 0,
        .line = has_lines && !spelling->lacks_line ? entry->line : 0,
    };
    return source_frames_number(&frames->numbered, frame);
}

bool walked_frames_site(struct walked_frames *frames, const struct walked_entry *entry,
                        struct tally *tally, uint32_t *site)
{
    uint32_t id;
    if (interner_find(&frames->recent_entries, entry, sizeof(*entry), &id)) {
        *site = frames->recent_sites.items[id];
        return true;
    }
    struct walked_texts texts = { entry->kind, text_of(frames, entry->name),
                                  text_of(frames, entry->scope), text_of(frames, entry->path),
                                  entry->flags & WALKED_IS_OF_CLASS };
    if (!texts.name || !texts.scope || !texts.path)
        return false;
    *site = add_site(frames, tally, number_frame(frames, entry, &texts));
    if (frames->recent_sites.len == MAX_RECENT_ENTRIES)
        forget_recent(frames);
    interner_add(&frames->recent_entries, entry, sizeof(*entry));
    vec_push(&frames->recent_sites, *site);
    return true;
}

uint32_t walked_frames_jit_site(const struct walked_frames *frames, struct tally *tally)
{
    return add_site(frames, tally, JIT_SITE);
}

uint32_t walked_frames_export(const struct walked_frames *frames, uint64_t number,
                              struct profile *profile)
{
    if (number == JIT_SITE) {
        struct frame frame = { .function = profile_add_string(profile, frames->language->jit_name),
                               .flags = FRAME_INTERPRETER | FRAME_UNNAMED };
        return profile_add_frame(profile, &frame);
    }
    return source_frames_export(&frames->numbered, (uint32_t)number, frames->language->frame_kind,
                                profile);
}
