/* One ELF file that a target has mapped, held so that deleting or replacing it costs nothing. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"
#include "base/error.h"
#include "binary/root.h"

struct binary;

/*
 * Cheap: it reads only the headers, and leaves `fd` to the caller. `path` is as the target sees it
 * within `root`, where its debug files are sought later; `root` may be NULL.
 */
struct binary *binary_open(int fd, const char *path, struct root *root, struct error *err);
/* The kernel's vDSO for 64-bit processes, taken from our own address space. NULL if there is none.
 */
struct binary *binary_open_vdso(void);
/* Takes over `bytes`, which come from malloc. */
struct binary *binary_open_memory(void *bytes, size_t size, const char *path, struct error *err);
void binary_free(struct binary *binary); /* accepts NULL */

static inline void binary_freep(struct binary **binary)
{
    binary_free(*binary);
}

/* Counts from 1, and is never given to another binary. */
uint32_t binary_id(const struct binary *binary);
const char *binary_path(const struct binary *binary);
const char *binary_build_id(const struct binary *binary); /* hexadecimal, or "" */
Elf *binary_elf(const struct binary *binary);
struct root *binary_root(const struct binary *binary); /* may be NULL */
const GElf_Ehdr *binary_header(const struct binary *binary);
bool binary_is_vdso(const struct binary *binary);
/* False once the file has been cut short or overwritten in place: its bytes are then another's. */
bool binary_is_intact(const struct binary *binary);
/* Gives back the memory of the pages read so far. They come back when they are read again. */
void binary_drop_pages(const struct binary *binary);

/* A vaddr is an address as the file's own tables spell it, before relocation. */
bool binary_vaddr_of_offset(const struct binary *binary, uint64_t file_offset, uint64_t *vaddr);
/* The reverse, within a segment that has these flags, such as PF_X. */
bool binary_offset_of_vaddr(const struct binary *binary, uint64_t vaddr, uint32_t flags,
                            uint64_t *file_offset);
/* The file's bytes from `vaddr` to the end of its segment; a failed cursor if it has none there. */
struct cursor binary_bytes_at(const struct binary *binary, uint64_t vaddr);
/* A section's bytes as stored, and its vaddr unless that is NULL; a failed cursor if there is none.
 */
struct cursor binary_section(const struct binary *binary, const char *name, uint64_t *vaddr);

/* The whole file. */
struct cursor binary_bytes(const struct binary *binary);
/* These give the first header that fits, or NULL. A section without bytes in the file never fits.
 */
const GElf_Phdr *binary_find_segment(const struct binary *binary, uint32_t type);
const GElf_Shdr *binary_find_section(const struct binary *binary, const char *name);
const GElf_Shdr *binary_find_section_of_type(const struct binary *binary, uint32_t type);
/* NULL past the last. */
const GElf_Shdr *binary_section_at(const struct binary *binary, size_t index);
const char *binary_section_name(const struct binary *binary, const GElf_Shdr *section);
/* A failed cursor for NULL, and for a section that does not lie within the file. */
struct cursor binary_section_bytes(const struct binary *binary, const GElf_Shdr *section);

/*
 * Lets each layer above keep what it has learnt about the file for as long as the file is held.
 * A key is a static constant of that layer's, and is told from others by its address.
 */
struct binary_key {
    void (*release)(void *data);
};

/* NULL until something is attached. */
void *binary_attachment(const struct binary *binary, const struct binary_key *key);
/* Once for each key. Returns `data`. */
void *binary_attach(struct binary *binary, const struct binary_key *key, void *data);
