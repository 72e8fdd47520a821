/* Starts a command as the user who asked for it. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "base/buffer.h"
#include "base/error.h"

struct preload;

struct command {
    char *const *argv;
    bool as_root;          /* under sudo, keep root and sudo's environment */
    bool stdout_to_stderr; /* our standard output carries a profile */
    bool quiet;            /* no input, and its standard output is dropped */
    bool hides_errors;     /* with `quiet`, its standard error is dropped too */
    bool has_own_group;    /* it leads a process group, which the terminal's signals do not reach */
    bool is_bound;         /* to `cpu` alone */
    int cpu;
    /* For the recorder. */
    bool is_shell; /* it is hotwalk's own shell, whose samples get LABEL_SHELL */
    uint32_t run;  /* the run label of all its processes, where commands run at once; else 0 */
};

/* A process that waits to execute its command, and that ends instead if we do. */
struct child {
    pid_t pid;
    int channel;
    struct buffer order; /* what it is told on its release */
    char *executable;    /* the file that it will run, or NULL if none is found */
    VEC(char *) notices; /* what the user should know about how it runs */
};

/* Call before changing signals or limits: commands start with those that hotwalk was given. */
void command_remember_inheritance(void);

/* Call before child_start, while hotwalk is still small and has all its privileges. */
int command_prepare(bool is_repeated, struct error *err);
/* Call once no more commands will be started. */
void command_finish(void);

/* The file that it will most likely run, or NULL. The caller frees it. */
char *command_find_executable(const struct command *command);

/* `preload` may be NULL. */
int child_start(struct child *child, const struct command *command, const struct preload *preload,
                struct error *err);
/* Lets it go on. Returns 0 once it has executed the command, or the errno of its failure. */
int child_release(struct child *child);
/* Neither ends nor reaps the process. */
void child_free(struct child *child);

/* Appends the words, quoted as a shell would need them. */
void command_describe(char *const *argv, struct buffer *text);
