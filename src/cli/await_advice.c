/* Sums the metric `await`. */
#include "cli/await_advice.h"

#include "base/units.h"
#include "cli/message.h"

void await_advice_print(const struct profile *profile)
{
    int await = profile_find_metric(profile, "await");
    double ns = 0;
    for (uint32_t id = 0; await >= 0 && id < profile_sample_count(profile); id++)
        ns += (double)profile_values(profile, id)[await];
    if (ns > 0)
        message_print("suspended tasks, which are on no thread's stack, waited %s in all; to see "
                      "for what, report with --metric await --lines",
                      units_duration(ns).text);
}
