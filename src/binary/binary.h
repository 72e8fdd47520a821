/* One ELF file that a target has mapped, held so that deleting or replacing it costs nothing. */
#pragma once

#include <libelf.h>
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
struct binary *binary_ref(struct binary *binary);
void binary_unref(struct binary *binary); /* accepts NULL */

/* Counts from 1, and is never given to another binary. */
uint32_t binary_id(const struct binary *binary);
const char *binary_path(const struct binary *binary);
const char *binary_build_id(const struct binary *binary); /* hexadecimal, or "" */
Elf *binary_elf(const struct binary *binary);

/* A vaddr is an address as the file's own tables spell it, before relocation. */
bool binary_vaddr_of_offset(const struct binary *binary, uint64_t file_offset, uint64_t *vaddr);
/* The file's bytes from `vaddr` to the end of its segment; a failed cursor if it has none there. */
struct cursor binary_bytes_at(const struct binary *binary, uint64_t vaddr);
/* A section's bytes as stored, and its vaddr unless that is NULL; a failed cursor if there is none.
 */
struct cursor binary_section(const struct binary *binary, const char *name, uint64_t *vaddr);

/* Lets each layer above keep what it has learnt about the file for as long as the file is held. */
enum binary_slot {
    BINARY_SLOT_UNWIND,
    BINARY_SLOT_GO,
    BINARY_SLOT_SYMBOLS,
    BINARY_SLOT_PYTHON,
    BINARY_SLOT_COUNT,
};

void *binary_attachment(const struct binary *binary, enum binary_slot slot);
void binary_attach(struct binary *binary, enum binary_slot slot, void *data,
                   void (*release)(void *data));
