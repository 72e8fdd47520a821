/* Takes from a child of the test what BPF would take from a target, without privileges. */
#pragma once

#include "abi/records.h"
#include "process/procfs.h"

#define WORKLOADS "build/tests/workloads/replay/"

/* A copy by value, with another id, stands for another process in the same state. */
struct capture {
    struct process_id id;
    struct user_snapshot user;
    uint64_t stack_addr;
    struct buffer stack;
    struct proc_maps maps;
};

/* Runs the command to a SIGSEGV, after it has handled so many, and leaves it stopped there. */
struct capture capture_alive(const char *const *argv, int handled_faults);
/* Ends the process. It stays a zombie until it is freed, so that no other gets its PID. */
void capture_end(const struct capture *capture);
/* A scene of tests/workloads/replay/scenes.c, whose process lives or has ended. */
struct capture capture_living_scene(const char *scene);
struct capture capture_scene(const char *scene);
void capture_free(struct capture *capture);

/* The mapping of libold.so in the scene "library", as if it were of this file of WORKLOADS. Its
 * path holds until the next call. */
struct mapping_report capture_library_as(const struct capture *capture, const char *name);

/* Each architecture's file defines these. */
void capture_registers(pid_t pid, struct user_snapshot *snapshot);
extern const char kernel_interrupt_entry[]; /* a function in which interrupts arrive */
