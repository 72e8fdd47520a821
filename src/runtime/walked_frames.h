/* Keeps the texts that a walker has sent, and turns its entries into frames. */
#pragma once

#include "base/map.h"
#include "runtime/source_frames.h"
#include "runtime/walked_file.h"
#include "tally/tally.h"

struct text_epoch {
    struct map text_by_key;
    struct interner texts;
};

/* It starts zeroed but for its language. */
struct walked_frames {
    const struct walked_language *language;
    struct text_epoch current, previous;
    uint64_t epoch_number;

    /* As long as the tally's sites hold. A site has its frame's number. */
    struct source_frames numbered;
    struct interner recent_entries;
    vec_u32 recent_sites; /* for each of those */
    struct walked_spelling spelling;
};

void walked_frames_free(struct walked_frames *frames);
void walked_frames_forget_tally(struct walked_frames *frames);

/* `in` is a piece without its header. */
void walked_frames_add_text(struct walked_frames *frames, uint64_t time_ns, struct cursor in);
/* Returns the key to use in place of one that has WALKED_KEY_IN_FILE. */
uint64_t walked_frames_add_constant(struct walked_frames *frames, const struct binary *binary,
                                    uint64_t key);
/* False if one of the entry's texts has not arrived. */
bool walked_frames_site(struct walked_frames *frames, const struct walked_entry *entry,
                        struct tally *tally, uint32_t *site);
/* The site of the code that the runtime has compiled. */
uint32_t walked_frames_jit_site(const struct walked_frames *frames, struct tally *tally);
/* Returns the id in `profile` of the frame that a site's number stands for. */
uint32_t walked_frames_export(const struct walked_frames *frames, uint64_t number,
                              struct profile *profile);
