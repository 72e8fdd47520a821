/* Finds out what this kernel and these privileges allow, without loading anything. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct kernel_version {
    unsigned major, minor, patch;
};

/* From uname's release and version, and Ubuntu's /proc/version_signature or "". */
struct kernel_version kernel_version_parse(const char *release, const char *version,
                                           const char *signature);
struct kernel_version kernel_version_of_host(void);
bool kernel_version_is_at_least(struct kernel_version version, unsigned major, unsigned minor,
                                unsigned patch);
/* True for those that can freeze, with hardened usercopy, when BPF reads user memory in an
 * interrupt. */
bool kernel_version_can_freeze(struct kernel_version version);

bool support_has_capability(unsigned capability);

/* Each returns 0, or -1 with the cause and the remedy. */
int support_check_privileges(struct error *err);
int support_check_btf(struct error *err);
int support_check_freeze(struct error *err);
int support_check_procfs(struct error *err);
int support_check_frequency(unsigned frequency_hz, struct error *err);
