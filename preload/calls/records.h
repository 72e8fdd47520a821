/* The file that this process shares with hotwalk. */
#pragma once

#include "calls/cpython.h"

/* Always valid. After a fork it is the parent's, until records_open. */
extern struct python_counts_header *shared;

/* Asks hotwalk for the file, unless this process has done so. False if it has none. */
bool records_open(void);
/* In the child of a fork. */
void records_forget(void);
/* Stops the counting if hotwalk has died. It costs a system call. */
void records_check_reader(void);

/*
 * The lock for records and for all tables. Whoever holds it must not run Python code, raise an
 * exception, or make or free an object that the garbage collector tracks.
 */
void records_lock(void);
void records_unlock(void);

/* These take a whole record, and return its id, or 0 where it is absent and cannot be added. */
uint32_t records_append(const struct python_record *record);
/* Equal records share one id. A counter's calls are no part of that. */
uint32_t records_intern(const struct python_record *record, bool may_add);
/* Whether what is left had better be kept for totals. */
bool records_are_crowded(void);

static inline void *record_at(uint32_t id)
{
    return (char *)shared + id;
}

static inline void records_note_fault(enum python_counts_fault fault)
{
    shared->faults[fault] = true;
}
