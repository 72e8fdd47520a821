/* Writes a file whole or not at all. Under sudo it acts as the invoking user, who owns the result.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/scope.h"

struct outfile;

/*
 * Proves that `path` can be written, and changes nothing there until outfile_commit.
 * "-" is standard output. A device or a FIFO is written in place.
 */
struct outfile *outfile_open(const char *path, struct error *err);
/* True for "-", and for any other name of the same stream. */
bool outfile_is_stdout(const struct outfile *file);
/* True for all that is written in place: standard output, a device or a FIFO. */
bool outfile_is_stream(const struct outfile *file);
bool outfile_is_terminal(const struct outfile *file);
/* True if what is written to one would replace, or run into, what is written to the other. */
bool outfile_collides(const struct outfile *a, const struct outfile *b);
/* Has the commit keep an earlier file as `name` in the same folder. Keeps the pointer. */
void outfile_keep_earlier(struct outfile *file, const char *name);
/* Once for each file. If the reader of a pipe has left, the error's errno is EPIPE. */
int outfile_commit(struct outfile *file, const void *bytes, size_t size, struct error *err);
void outfile_free(struct outfile *file);
DEFINE_FREEP(outfile)
