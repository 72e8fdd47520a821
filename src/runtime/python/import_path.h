/* Shortens a source file's path to what lies within its import root. */
#pragma once

/* Returns an end of `path`. `package` is the module's __package__, or "" if it has none. */
const char *python_import_path(const char *path, const char *package);
