/* Seeded random numbers (SplitMix64): the same on every platform. */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

#include "base/decimal.h"

struct random {
    uint64_t state;
};

/* A bijection that scatters its input. */
static inline uint64_t random_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

/* Streams of one seed are independent, so one user's draws never shift another's. */
static inline struct random random_seeded(uint64_t seed, uint64_t stream)
{
    return (struct random){random_mix(random_mix(seed + 1) + stream)};
}

static inline uint64_t random_next(struct random *random)
{
    random->state += 0x9e3779b97f4a7c15U;
    return random_mix(random->state);
}

/* In [0, bound); 0 if bound is 0. */
static inline uint64_t random_below(struct random *random, uint64_t bound)
{
    return (uint64_t)(((uint128)random_next(random) * bound) >> 64);
}

static inline bool random_chance(struct random *random, double share)
{
    return (double)(random_next(random) >> 11) < share * 0x1p53;
}

#endif
