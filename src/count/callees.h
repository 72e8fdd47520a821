/* Finds what the patterns of --count mean in each file, and where to probe it. */
#pragma once

#include "kernel/probes.h"
#include "symbols/symbolizer.h"
#include "tally/counting.h"

/* A function, or else something with a name. BPF knows it by its index. */
struct counted {
    struct origin *origin; /* NULL unless it is a function */
    uint64_t vaddr;
    const char *name; /* that of a system call or a USDT probe has its prefix */
    bool is_syscall;
    uint64_t hits;          /* of its probes, since the last profile */
    int64_t unplaced_added; /* how many of its calls without an edge are in a tally */
};

/* What has become of one pattern. */
struct pattern_result {
    bool is_broad; /* it fits most names, as "." does */
    size_t counted;
    size_t library_functions; /* that it matches, and that are left alone since it is broad */
    char *refusal;            /* why it was not applied to some file, the first time */
    bool refusal_is_final;    /* it is no use to go on */
    char *inlined;            /* a function that it matches, and that is inlined somewhere */
    bool has_sought_inlined;
};

struct callees {
    struct counting *counting;
    struct symbolizer *symbolizer;
    const char *own_folder;         /* of the libraries that hotwalk has a command load, or NULL */
    struct pattern_result *results; /* for each pattern */
    VEC(struct counted) counted;
    struct interner names;
    VEC(struct origin *) with_dwarf; /* held, for finding inlined calls */
    char *unprobed;                  /* the first function that takes no probe */
    size_t unprobed_count;
    char *unread_path; /* the first file whose tables were too large */
    bool has_interpreter;
};

/* Set the first three members before, and zero the rest. */
void callees_start(struct callees *callees);
/* It holds its files for as long as there are any, so call this once they have been freed. */
void callees_stop(struct callees *callees);

/* Fills the array of struct call_settings. */
void callees_choose_syscalls(struct callees *callees, uint32_t *by_number);
/* The `choose` of a struct probe_client. */
void callees_choose_sites(struct callees *callees, struct origin *file, vec_probe_site *sites);

/* These are in advice.c. The first fails if the files so far show that recording is no use. */
int callees_check(const struct callees *callees, struct error *err);
const char *callees_name_hottest(const struct callees *callees);
void callees_add_notices(struct callees *callees, struct profile *profile);
