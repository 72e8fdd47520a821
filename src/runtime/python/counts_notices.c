/* One line for each kind of trouble, which names the first process that had it. */
#include "runtime/python/counts_notices.h"

#include "base/alloc.h"
#include "profile/call_counts.h"
#include "profile/notices.h"

#define NONE "are not counted, since "

static const char *const endings[PYTHON_TROUBLE_COUNT] = {
    [PYTHON_FAULT_NO_PCRE2] = NONE "libpcre2-8.so.0 cannot be loaded there; install PCRE2",
    [PYTHON_FAULT_NO_HOOK] = "are not all counted, since the interpreter refused a hook; use a "
                             "standard build of CPython",
    [PYTHON_FAULT_FORK] = "lack those of a fork, which could not reach hotwalk; keep the folder "
                          "in LD_PRELOAD visible to it",
    [PYTHON_FAULT_SUBINTERPRETER] = "are exact only for the main interpreter; run the code there",
    [PYTHON_FAULT_UNPREPARED_CODE] = "lack those of a function that was made from a bare code "
                                     "object; any Python but 3.11 counts these too",
    [PYTHON_FAULT_BUILTINS] = "lack the built-in functions after the first 16,384; give --count a "
                              "narrower pattern",
    [PYTHON_FAULT_LABELS] = "are exact, but the later ones lack their thread and labels, of which "
                            "there were too many; give --count a narrower pattern",
    [PYTHON_FAULT_STACKS] = "are exact, but some have only their caller above them, as the stacks "
                            "were too deep or too many; give --count a narrower pattern",
    [PYTHON_FAULT_FULL] = "are too low, since the memory for them ran out; give --count a "
                          "narrower pattern",
    [PYTHON_TROUBLE_ALREADY_RUNNING] = NONE "that needs a library in the process from its start; "
                                            "run it as hotwalk's command, after --",
    [PYTHON_TROUBLE_NOT_PRELOADED] = NONE "it did not load hotwalk's library; let LD_PRELOAD reach "
                                          "it, and use a Python that is neither static nor setuid",
    [PYTHON_TROUBLE_NEVER_ASKED] = NONE "its interpreter came by dlopen, is not exported, or uses "
                                        "musl; for the first, add its libpython to LD_PRELOAD",
    [PYTHON_TROUBLE_UNSUPPORTED] = NONE "its interpreter is not supported; docs/python.md lists "
                                        "those that are",
    [PYTHON_TROUBLE_NO_FILE] = NONE "hotwalk could not share memory with it; raise 'ulimit -f' "
                                    "and 'ulimit -v'",
    [PYTHON_TROUBLE_DAMAGED] = "are incomplete, since it overwrote the memory that holds them; "
                               "look for a stray write in its native code",
};

void python_counts_note_trouble(struct python_counts_troubles *troubles, unsigned trouble,
                                uint32_t pid, const char *name)
{
    __auto_type item = &troubles->items[trouble];
    item->has_others |= item->pid && item->pid != pid;
    if (item->pid)
        return;
    item->pid = pid;
    snprintf(item->name, sizeof(item->name), "%s", name);
}

void python_counts_tell_troubles(const struct python_counts_troubles *troubles,
                                 struct profile *profile)
{
    for (size_t i = 0; i < PYTHON_TROUBLE_COUNT; i++) {
        __auto_type item = &troubles->items[i];
        if (!item->pid)
            continue;
        notices_printf(profile, "the Python calls of %s (PID %u)%s %s", item->name, item->pid,
                       item->has_others ? " and others" : "", endings[i]);
        if (i != PYTHON_FAULT_LABELS && i != PYTHON_FAULT_STACKS)
            call_counts_note_lack(profile, "Python");
    }
}
