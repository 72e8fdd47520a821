/* Opens one embedded BPF object, and has it use maps that exist already. */
#pragma once

#include <stddef.h>

struct bpf_map;
struct bpf_object;

/* As a skeleton's NAME__elf_bytes. */
typedef const void *object_bytes(size_t *size);

/* The kernel's types are read from `types_fd` when it is loaded. Sets errno if it returns NULL. */
struct bpf_object *object_open(object_bytes *bytes, int types_fd);

enum map_sharing {
    SHARE_COMMON, /* all but the per-CPU arrays and the slots of walkers */
    SHARE_ALL,
};

/* Gives `object` the maps of `loaded` whose names it has no map for yet. Returns 0 or a negative
 * errno. */
int object_share_maps(struct bpf_object *object, const struct bpf_object *loaded,
                      enum map_sharing sharing);
