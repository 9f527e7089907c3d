/* Recursive least squares in float32, for one CPU core, by the inverse correlation matrix P.
   It starts as 1 / ridge, and nothing is forgotten. Each function writes the errors. */

#include <stdint.h>

enum { LANES = 16, WINDOW = 8, STEP_BITS = 10, BLOCKS = 5, WEIGHTS = BLOCKS * LANES, TAPS = 16 };

typedef float Sixteen __attribute__((vector_size(64), aligned(4)));
typedef float Eight __attribute__((vector_size(32), aligned(4)));
typedef float Four __attribute__((vector_size(16)));

static inline float sum8(Eight v) {
    Four s = __builtin_shufflevector(v, v, 0, 1, 2, 3) + __builtin_shufflevector(v, v, 4, 5, 6, 7);
    s += __builtin_shufflevector(s, s, 2, 3, 0, 1);
    return s[0] + s[1];
}

static inline float sum16(Sixteen v) {
    return sum8(__builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7) +
                __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15));
}

/* `bell` has a window of features for each position within a grid step. */
void gaussian(long count, const uint16_t *restrict x, const float *restrict d,
              const Eight *restrict bell, float ridge, float *restrict e) {
    _Alignas(64) float p[WEIGHTS][WEIGHTS] = {0}, w[WEIGHTS] = {0}, g[WEIGHTS];
    for (int i = 0; i < WEIGHTS; i++) p[i][i] = 1 / ridge;
    for (long t = 0; t < count; t++) {
        Eight phi = bell[x[t] & ((1 << STEP_BITS) - 1)];
        int first = x[t] >> STEP_BITS;
        Sixteen spread[BLOCKS] = {0};
        for (int k = 0; k < WINDOW; k++)
            for (int b = 0; b < BLOCKS; b++) spread[b] += phi[k] * ((Sixteen *)p[first + k])[b];
        for (int b = 0; b < BLOCKS; b++) ((Sixteen *)g)[b] = spread[b];
        float scale = 1 / (1 + sum8(phi * *(Eight *)(g + first)));
        float error = e[t] = d[t] - sum8(phi * *(Eight *)(w + first));
        for (int b = 0; b < BLOCKS; b++) ((Sixteen *)w)[b] += error * (spread[b] *= scale);
        for (int i = 0; i < (1 << 16 - STEP_BITS) + WINDOW - 1; i++)
            for (int b = 0; b < BLOCKS; b++) ((Sixteen *)p[i])[b] -= g[i] * spread[b];
    }
}

/* `x` begins with TAPS - 1 zeros. P and the weights stay in registers. */
void fir(long count, const float *restrict x, const float *restrict d, float ridge,
         float *restrict e) {
    Sixteen p[TAPS] = {0}, w = {0};
    for (int i = 0; i < TAPS; i++) p[i][i] = 1 / ridge;
    for (long t = 0; t < count; t++) {
        Sixteen phi = *(const Sixteen *)(x + t), part[4] = {0};
#pragma GCC unroll 16
        for (int i = 0; i < TAPS; i++) part[i % 4] += x[t + i] * p[i];
        Sixteen g = (part[0] + part[1]) + (part[2] + part[3]);
        Sixteen gain = g * (1 / (1 + sum16(g * phi)));
        w += (e[t] = d[t] - sum16(w * phi)) * gain;
#pragma GCC unroll 16
        for (int i = 0; i < TAPS; i++) p[i] -= g[i] * gain;
    }
}
