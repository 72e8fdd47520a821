/* Names addresses within a file's variables. */
#pragma once

#include "base/buffer.h"
#include "binary/debug_file.h"

/* Whether the file has a writable segment there. */
bool variables_cover(const struct binary *binary, uint64_t vaddr);

/*
 * Appends "name", or "name+0x40" within a large variable. Where no symbol covers
 * the address it appends "[file+0x4040]". Nothing is downloaded.
 */
void variables_add_name(struct binary *binary, uint64_t vaddr, const struct debug_places *places,
                        struct buffer *out);
