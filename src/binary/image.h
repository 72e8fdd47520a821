/* A file's bytes in memory, held without a descriptor, and safe to read whatever befalls the file.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/stat.h>

enum image_kind {
    IMAGE_HEAP,   /* `bytes` come from malloc */
    IMAGE_COPIED, /* the same, and counted against the budget for copies */
    IMAGE_MAPPED,
};

struct image {
    uint8_t *bytes;
    size_t size;
    enum image_kind kind;
    volatile bool was_cut; /* a read met the file's new end, and got zeros */
    struct stat status;    /* when it was loaded */
    LIST_ENTRY(image) link;
};

/* The image must not move until image_release. Returns -1 with errno set. */
int image_load(struct image *image, int fd);
void image_release(struct image *image);

/* What stat says of a mapped image's file now. It takes privilege. */
bool image_stat(const struct image *image, struct stat *status);
/* Drops the pages of a mapped image that lie wholly between two offsets. */
void image_drop_pages(const struct image *image, size_t start, size_t end);
