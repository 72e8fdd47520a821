/* The places in one file where a BPF program is to run. */
#pragma once

#include "abi/probes.h"
#include "base/vec.h"
#include "binary/usdt_notes.h"

struct probe_site {
    uint64_t file_offset;
    uint64_t semaphore_offset; /* of a counter that the kernel raises while it is probed; or 0 */
    uint32_t cookie;           /* what probe_cookie() gives the program */
    uint32_t spec;             /* set by kernel/probes.c */
    const char *arguments;     /* of a USDT note, or NULL */
};

typedef VEC(struct probe_site) vec_probe_site;

/* Returns false, and adds nothing, if the note points at an instruction that is no probe's. */
bool probe_sites_add_usdt(vec_probe_site *sites, const struct binary *binary,
                          const struct usdt_note *note, uint32_t cookie);

/* Fills in all of `spec`. An argument that is not understood becomes USDT_UNREADABLE. */
void usdt_read_arguments(const char *arguments, struct usdt_spec *spec);
