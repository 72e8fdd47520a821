/* sudo hands on a reduced environment, but stays as our ancestor with the one that it was given. */
#include "process/invoker.h"

#include <pwd.h>

#include "base/identity.h"
#include "base/scope.h"
#include "base/text.h"
#include "process/procfs.h"

enum {
    MAX_ANCESTORS = 16,
};

static void split(struct buffer *text, vec_text *variables)
{
    const char *end = buffer_text(text) + text->len;
    for (const char *next = text->items; next < end; next += strlen(next) + 1)
        if (strchr(next, '='))
            vec_push(variables, next);
}

/* The entry of `variables` with the same name as `assignment`, or NULL. */
static const char **find_same_name(const vec_text *variables, const char *assignment)
{
    size_t length = strcspn(assignment, "=") + 1;
    vec_for_each(variable, variables)
        if (strncmp(*variable, assignment, length) == 0)
            return variable;
    return NULL;
}

static void assign(vec_text *variables, const char *assignment)
{
    const char **old = find_same_name(variables, assignment);
    if (old)
        *old = assignment;
    else
        vec_push(variables, assignment);
}

/* Our nearest ancestor that is sudo, or 0. A program such as sh or timeout may stand between. */
static uint32_t find_sudo(void)
{
    uint32_t pid = (uint32_t)getppid();
    struct proc_stat stat;
    for (int i = 0; i < MAX_ANCESTORS && procfs_read_stat(pid, &stat); i++) {
        if (strcmp(stat.name, "sudo") == 0 || strcmp(stat.name, "sudo-rs") == 0)
            return pid;
        pid = stat.parent_pid;
    }
    return 0;
}

/* sudo and its policy set these, so their values in our own environment are not the user's wish. */
static bool is_set_by_sudo(const char *variable)
{
    static const char *const prefixes[] = { "SUDO_",
                                            "HOME=",
                                            "USER=",
                                            "LOGNAME=",
                                            "USERNAME=",
                                            "SHELL=",
                                            "MAIL=",
                                            "PATH=",
                                            "TERM=",
                                            "XDG_",
                                            "DBUS_SESSION_BUS_ADDRESS=",
                                            "_=" };
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (text_starts_with(variable, prefixes[i]))
            return true;
    return false;
}

static bool is_a_word_of(const vec_text *words, const char *variable)
{
    vec_for_each(word, words)
        if (strcmp(*word, variable) == 0)
            return true;
    return false;
}

/* Adds what was set on the way to us, as in `sudo NAME=VALUE hotwalk` or `sudo env PATH=...
 * hotwalk`. */
static void add_later_settings(vec_text *variables, uint32_t sudo_pid)
{
    AUTO(buffer_free) struct buffer command_line = { 0 };
    AUTO(vec_release) vec_text words = { 0 };
    procfs_read(sudo_pid, "cmdline", &command_line);
    split(&command_line, &words);
    for (char **own = environ; *own; own++)
        if (strchr(*own, '=') && (is_a_word_of(&words, *own) ||
                                  (!is_set_by_sudo(*own) && !find_same_name(variables, *own))))
            assign(variables, *own);
}

static bool recover(struct environment *environment, vec_text *variables)
{
    uint32_t sudo_pid = find_sudo();
    if (!sudo_pid || !procfs_read(sudo_pid, "environ", &environment->text))
        return false;
    split(&environment->text, variables);
    add_later_settings(variables, sudo_pid);
    return true;
}

static void approximate(struct environment *environment, vec_text *variables)
{
    for (char **own = environ; *own; own++)
        vec_push(variables, *own);
    const struct passwd *user = getpwuid(identity_of_invoker()->uid);
    if (!user)
        return;
    environment->text.len = 0;
    buffer_printf(&environment->text, "HOME=%s%cUSER=%s%cLOGNAME=%s", user->pw_dir, 0,
                  user->pw_name, 0, user->pw_name);
    AUTO(vec_release) vec_text personal = { 0 };
    split(&environment->text, &personal);
    vec_for_each(variable, &personal)
        assign(variables, *variable);
}

void environment_of_invoker(struct environment *environment)
{
    AUTO(vec_release) vec_text variables = { 0 };
    environment->is_recovered = recover(environment, &variables);
    if (!environment->is_recovered)
        approximate(environment, &variables);
    vec_for_each(variable, &variables)
        vec_push(&environment->variables, (char *)*variable);
    vec_push(&environment->variables, NULL);
}

void environment_free(struct environment *environment)
{
    buffer_free(&environment->text);
    vec_free(&environment->variables);
}
