/* The exact, normalised LMS rule in float32, for one CPU core. Each function writes the errors. */

#include <stdint.h>

enum { WINDOW = 8, STEP_BITS = 10, CURVE_WEIGHTS = 72, TAPS = 16 };

typedef float Four __attribute__((vector_size(16)));
typedef float Eight __attribute__((vector_size(32), aligned(4)));

static inline float sum(Eight v) {
    Four s = __builtin_shufflevector(v, v, 0, 1, 2, 3) + __builtin_shufflevector(v, v, 4, 5, 6, 7);
    s += __builtin_shufflevector(s, s, 2, 3, 0, 1);
    return s[0] + s[1];
}

/* Curves that take turns. `bell` has a window of features for each position within a grid step. */
void gaussian(long turns, long channels, const uint16_t *restrict x, const float *restrict d,
              const Eight *restrict bell, float gain, float *restrict w, float *restrict e) {
    for (long t = 0; t < turns * channels; t += channels) {
#pragma GCC unroll 4
        for (long c = 0; c < channels; c++) {
            Eight phi = bell[x[t + c] & ((1 << STEP_BITS) - 1)];
            Eight *near = (Eight *)(w + c * CURVE_WEIGHTS + (x[t + c] >> STEP_BITS));
            Eight old = *near;
            float error = e[t + c] = d[t + c] - sum(old * phi);
            *near = old + error * (gain * phi);
        }
    }
}

/* `x` begins with TAPS - 1 zeros. The weights stay in registers. */
void fir(long count, const float *restrict x, const float *restrict d, float step,
         float least_energy, float *restrict e) {
    Eight early = {0}, late = {0};
    for (long t = 0; t < count; t++) {
        Eight a = *(const Eight *)(x + t), b = *(const Eight *)(x + t + TAPS / 2);
        float energy = sum(a * a + b * b);
        float gain = step / (energy > least_energy ? energy : least_energy);
        float error = e[t] = d[t] - sum(early * a + late * b);
        early += error * (gain * a);
        late += error * (gain * b);
    }
}
