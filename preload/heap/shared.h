/* Access to what threads share without a lock. A stale value only makes a choice less apt. */
#pragma once

#define SHARED_GET(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define SHARED_SET(variable, value) __atomic_store_n(&(variable), (value), __ATOMIC_RELAXED)
/* Gives the sum. */
#define SHARED_ADD(variable, amount) __atomic_add_fetch(&(variable), (amount), __ATOMIC_RELAXED)
