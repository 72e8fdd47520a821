/* Keeps the cost of the probes to a small share of the process's CPU time. */
#pragma once

/* Counts one stack that a tracer was asked to take. */
void budget_spend(void);
/* How many times to double the sampling interval of blocks that get freed. Above 0 is debt. */
int budget_pressure(void);
