/* Asks the event for its count, or on an older kernel causes a record on that CPU. */
#include "kernel/lost_records.h"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    MAX_CPUS = 8192,
};

/* Giving a thread its own name again changes nothing, but is reported. */
static void cause_record_on(uint32_t cpu)
{
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE], only[MAX_CPUS / CPU_SETSIZE];
    CPU_ZERO_S(sizeof(only), only);
    CPU_SET_S(cpu, sizeof(only), only);
    char name[TASK_NAME_SIZE];
    if (prctl(PR_GET_NAME, name) < 0 || sched_getaffinity(0, sizeof(allowed), allowed) < 0 ||
        sched_setaffinity(0, sizeof(only), only) < 0)
        return;
    prctl(PR_SET_NAME, name);
    sched_setaffinity(0, sizeof(allowed), allowed);
}

void lost_records_count(struct sideband *sideband, int fd, struct perf_event_mmap_page *ring,
                        uint32_t cpu, uint64_t *counted)
{
    struct sideband_reading reading;
    if (!sideband->events_count_losses) {
        cause_record_on(cpu);
        sideband_collect(sideband, ring);
    } else if (read(fd, &reading, sizeof(reading)) == sizeof(reading)) {
        sideband->lost_records += reading.lost - *counted;
        *counted = reading.lost;
    }
}
