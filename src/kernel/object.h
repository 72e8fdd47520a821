/* Opens and loads the embedded BPF objects, and has them use maps that exist already. */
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
/* Makes the common maps that it still lacks, so that they can be shared before it is loaded. */
int object_create_maps(struct bpf_object *object);

/* An object on its way into the kernel. */
struct load {
    object_bytes *bytes;
    struct bpf_object *object;
    int result; /* 0 or a negative errno */
};

/* Loads those that have not failed yet, side by side. It is quickest with the largest first. */
void object_load_all(struct load *loads, size_t count);
