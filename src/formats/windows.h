/*
 * Names, lists and reads the folder that `hotwalk serve --dir` fills: one pprof file for each
 * window of time. The name says which time, so a file outside a range is never opened.
 */
#pragma once

#include "profile/bounded_sum.h"

/* `from` and `to` are moments, or NULL for no limit. An offset counts from `origin_ns`. */
int stretch_parse(const char *from, const char *to, int64_t origin_ns, struct stretch *stretch,
                  struct error *err);

struct window_name {
    char text[80];
};

/* The whole milliseconds that hold the profile. */
struct stretch window_stretch(const struct profile *profile);
/* "hotwalk-20250131T140500.000Z-10000ms.pb.gz" */
struct window_name window_name(struct stretch window);
/* True only for a name exactly as window_name spells it. */
bool window_parse_name(const char *name, struct stretch *window);

/* Appends the folder's windows, the earliest first. */
int windows_list(const char *folder, vec_stretch *windows, struct error *err);

/* NULL, and `err` as it was, if it is gone or no regular file. */
struct profile *window_read(const char *folder, struct stretch window, struct error *err);

/* Adds up the parts of windows that lie in a range. */
struct window_sum {
    struct stretch range;
    size_t max_bytes;
    /* May be NULL. Takes over each window, and returns what is to be added, or NULL. */
    struct profile *(*narrow)(void *context, struct profile *window);
    void *context;

    struct bounded_sum bounded;
    struct profile *latest; /* not yet added, as only the last window's levels stand */
    struct window_name latest_name;
    size_t unreadable;
    struct error first_fault;
};

/* A window that cannot be used is counted, so that one bad file does not hide a day. */
void window_sum_add_bytes(struct window_sum *sum, const void *bytes, size_t size, const char *name);
void window_sum_add_file(struct window_sum *sum, const char *folder, struct stretch window);
/* For a sum that is given up. */
void window_sum_free(struct window_sum *sum);
/* Hands over the profile. If there is none, the error says what time is `available`. */
struct profile *window_sum_finish(struct window_sum *sum, struct stretch available,
                                  struct error *err);

/* True for a folder, and for FOLDER@FROM..TO, where either time may be empty. */
bool windows_names_folder(const char *operand);
/* The operand's own range, or else that from `from` to `to`, as one profile. */
struct profile *windows_read(const char *operand, const char *from, const char *to,
                             struct error *err);
