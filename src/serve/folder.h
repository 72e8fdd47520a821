/* Writes and deletes window files. Every call may block. Under sudo it acts as the invoking user.
 */
#pragma once

#include "base/buffer.h"
#include "formats/windows.h"

struct folder_limits {
    int64_t max_age_ns;
    uint64_t max_bytes;
};

struct folder_usage {
    uint64_t bytes;   /* of the windows that are there */
    uint64_t deleted; /* windows, since the folder was opened */
};

struct folder;

/* Makes the folder if need be, and locks it against other servers. Keeps `path`. */
struct folder *folder_open(const char *path, struct folder_limits limits, struct error *err);
void folder_free(struct folder *folder);
DEFINE_FREEP(folder)

/* Deletes the oldest windows as the limits ask, and then adds this one whole or not at all. */
int folder_add(struct folder *folder, struct stretch window, const struct buffer *bytes,
               struct error *err);
/* Deletes every window, and the folder if nothing else is in it. */
void folder_delete(struct folder *folder);
struct folder_usage folder_usage(const struct folder *folder);
