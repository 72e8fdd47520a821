/* Samples a target, and hands out what it has seen as profiles. It needs no thread of its own. */
#pragma once

#include "process/target.h"
#include "profile/profile.h"
#include "symbols/symbolizer.h"

enum mode {
    MODE_CPU,
    MODE_WALL,
    MODE_MEMORY,
    MODE_NETWORK,
    MODE_COUNT,
};

struct mode_list {
    enum mode items[MODE_COUNT]; /* in the order asked for */
    size_t len;
};

struct recorder_options {
    struct target target;
    struct mode_list modes; /* empty for cpu alone */
    uint32_t frequency_hz;
    bool timeline;
    vec_text labels;     /* KEY=VALUE, set on every sample */
    uint64_t ring_bytes; /* 0 to choose from the CPU count and the rate */
    bool allow_unsafe_kernel;
    struct symbol_options symbols;
};

struct recorder;

/* Resolves the target and loads the programs. The recorder starts paused, and keeps `options`. */
struct recorder *recorder_new(const struct recorder_options *options, struct error *err);
void recorder_free(struct recorder *recorder);
DEFINE_FREEP(recorder)

void recorder_resume(struct recorder *recorder);
void recorder_pause(struct recorder *recorder);

/* Call recorder_work whenever this descriptor is readable. Timers make it so several times a
 * second. */
int recorder_fd(const struct recorder *recorder);
void recorder_work(struct recorder *recorder);

/* Everything since the last take, named. The recording goes on, and memory held for it is let go.
 */
struct profile *recorder_take(struct recorder *recorder);

/* Since recorder_new, whatever was taken. */
struct account recorder_account(const struct recorder *recorder);
/* True once the processes or threads of the target have all ended, or its cgroup is removed. */
bool recorder_target_ended(struct recorder *recorder);
