/* Downloads debug files from the servers in DEBUGINFOD_URLS. */
#pragma once

#include "profile/profile.h"
#include "symbols/symbolizer.h"

struct debuginfod_session;

/* Loads the client library. Keeps `options`. */
struct debuginfod_session *debuginfod_session_new(const struct symbol_options *options,
                                                  struct error *err);
void debuginfod_session_free(struct debuginfod_session *session);

/* A descriptor, or -1. `path` names the file to the user. */
int debuginfod_session_fetch(struct debuginfod_session *session, const char *build_id,
                             const char *path);
/* Adds a notice if downloads failed, and renews the time limit. True if any failed. */
bool debuginfod_session_finish(struct debuginfod_session *session, struct profile *profile);
