/* What a file means for the heap of a process that maps it, and where to probe it. */
#pragma once

#include "kernel/probe_sites.h"

struct own_heap {
    const char *sign, *what, *remedy;
    const char *bypass; /* only for a heap that the library sees: the remedy where it cannot */
};

struct heap_file {
    bool has_sampler;                /* it fires otel_memory's probes */
    bool is_library;                 /* it is hotwalk's */
    bool is_allocator;               /* it exports malloc and free, and has no sampler */
    bool is_libc;                    /* an allocator's file that has its callers too */
    bool is_static;                  /* if it is a program */
    bool has_private_allocator;      /* a known one, under names of its own */
    const struct own_heap *own_heap; /* or NULL */
};

/* It lasts as long as the binary. */
const struct heap_file *heap_file_of(struct binary *binary);

/* Both append sites whose cookie is an enum heap_hook, those of frees first. */
void heap_file_add_sampler_sites(struct binary *binary, vec_probe_site *sites);
void heap_file_add_allocator_sites(struct binary *binary, vec_probe_site *sites);
