/* The CPU workloads in C with OpenMP, with the same arithmetic as the Rust versions. */
#include "../peers/common.h"
#include <math.h>

enum { LEN = 1 << 27, CUBE = 512, SQUARE = 8192, N = 192, CELLS = N * N * N, Q = 15 };

static double *uniform(long len, uint32_t stream, double offset, double scale) {
    double *v = malloc(len * sizeof *v);
#pragma omp parallel for
    for (long n = 0; n < len; n++) v[n] = offset + scale * U(stream, n);
    return v;
}

static double checksum(const double *v, long len) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (long n = 0; n < len; n++) sum += v[n] * U(0, n);
    return sum;
}

static void triad(double *restrict a, const double *restrict b, const double *restrict c) {
#pragma omp parallel for simd
    for (long n = 0; n < LEN; n++) a[n] = b[n] + 3 * c[n];
}

static void run_triad(void) {
    double *a = uniform(LEN, 0, 0, 0), *b = uniform(LEN, 1, 0, 1), *c = uniform(LEN, 2, 0, 1), ms;
    MEDIAN_MS(ms, triad(a, b, c));
    report("triad", ms, checksum(a, LEN));
    free(a), free(b), free(c);
}

static double dot(const double *a, const double *b) {
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (long n = 0; n < LEN; n++) sum += a[n] * b[n];
    return sum;
}

static void run_dot(void) {
    double *a = uniform(LEN, 1, 0, 1), *b = uniform(LEN, 2, 0, 1), ms, sum;
    MEDIAN_MS(ms, sum = dot(a, b));
    report("dot", ms, sum);
    free(a), free(b);
}

/* Finds each part's largest value, and then searches only the first part that has the best. */
static long maxloc(const float *q) {
    enum { PART = 1 << 16, PARTS = CUBE * CUBE * CUBE / PART };
    float peaks[PARTS];
#pragma omp parallel for
    for (long part = 0; part < PARTS; part++) {
        float peak = -INFINITY;
#pragma omp simd reduction(max : peak)
        for (long n = part * PART; n < (part + 1) * PART; n++) peak = q[n] > peak ? q[n] : peak;
        peaks[part] = peak;
    }
    long best = 0;
    for (long part = 0; part < PARTS; part++) best = peaks[part] > peaks[best] ? part : best;
    long at = best * PART;
    while (q[at] != peaks[best]) at++;
    return at;
}

static void run_maxloc(void) {
    long len = CUBE * CUBE * CUBE, at;
    float *q = malloc(len * sizeof *q);
    double ms;
#pragma omp parallel for
    for (long n = 0; n < len; n++) q[n] = UF(1, n);
    MEDIAN_MS(ms, at = maxloc(q));
    report("maxloc", ms, at + (double)q[at]);
    free(q);
}

static double jacobi(const double *restrict a, double *restrict b) {
    double error = 0;
#pragma omp parallel for reduction(max : error)
    for (long i = 1; i < SQUARE - 1; i++) {
#pragma omp simd reduction(max : error)
        for (long at = i * SQUARE + 1; at < (i + 1) * SQUARE - 1; at++) {
            double mean = 0.25 * (a[at - 1] + a[at + 1] + a[at - SQUARE] + a[at + SQUARE]);
            double change = fabs(mean - a[at]);
            b[at] = mean;
            error = change > error ? change : error;
        }
    }
    return error;
}

static void run_jacobi(void) {
    long len = SQUARE * SQUARE;
    double *a = uniform(len, 1, 0, 1), *b = uniform(len, 2, 0, 1), ms, error;
    MEDIAN_MS(ms, error = jacobi(a, b));
    report("jacobi", ms, error * checksum(b, len));
    free(a), free(b);
}

#define AT(i, j, k) (((i) * N + (j)) * N + (k))
#define NEXT(i) ((i) + 1 == N ? 0 : (i) + 1)
#define PREVIOUS(i) ((i) == 0 ? N - 1 : (i) - 1)
#define GRADIENT(v)                                           \
    {0.5 * (v[AT(NEXT(i), j, k)] - v[AT(PREVIOUS(i), j, k)]), \
     0.5 * (v[AT(i, NEXT(j), k)] - v[AT(i, PREVIOUS(j), k)]), \
     0.5 * (v[AT(i, j, NEXT(k))] - v[AT(i, j, PREVIOUS(k))])}
#define INNER(a, b) (a[0] * b[0] + a[1] * b[1] + a[2] * b[2])

#define VELOCITIES(X)                                                                   \
    X(0, 0, 0) X(1, 0, 0) X(-1, 0, 0) X(0, 1, 0) X(0, -1, 0) X(0, 0, 1) X(0, 0, -1)     \
    X(1, 1, 1) X(-1, 1, 1) X(1, -1, 1) X(-1, -1, 1) X(1, 1, -1) X(-1, 1, -1) X(1, -1, -1) \
    X(-1, -1, -1)
#define SQUARED(x, y, z) (x * x + y * y + z * z)
#define VELOCITY(x, y, z) {x, y, z},
#define WEIGHT(x, y, z) SQUARED(x, y, z) == 0 ? 2.0 / 9 : SQUARED(x, y, z) == 1 ? 1.0 / 9 : 1.0 / 72,
#define COLUMN_OF(x, y, z, r, h)                                                \
    {1, r - 2, (15 * r * r - 55 * r + 32) / 2.0, x, h * x, y, h * y, z, h * z, \
     3 * x * x - r, y * y - z * z, x * y, y * z, x * z, x * y * z},
#define COLUMN(x, y, z) COLUMN_OF(x, y, z, SQUARED(x, y, z), (5 * SQUARED(x, y, z) - 13) / 2.0)

static const double E[Q][3] = {VELOCITIES(VELOCITY)}, W[Q] = {VELOCITIES(WEIGHT)};
static const double MOMENTS[Q][Q] = {VELOCITIES(COLUMN)};

struct fields { double *rho, *c, *mu, *p, *ux, *uy, *uz, *omega; };

static void relax(double *restrict f, struct fields v, const double *rates) {
#pragma omp parallel for collapse(2)
    for (long i = 0; i < N; i++)
        for (long j = 0; j < N; j++)
            for (long k = 0; k < N; k++) {
                long n = AT(i, j, k);
                double rho = v.rho[n], c = v.c[n], mu = v.mu[n], p = v.p[n], omega = v.omega[n];
                double u[3] = {v.ux[n], v.uy[n], v.uz[n]}, uu = INNER(u, u);
                double grad_rho[3] = GRADIENT(v.rho), grad_c[3] = GRADIENT(v.c);
                double s[Q], force[Q] = {0};
                memcpy(s, rates, sizeof s);
                s[4] = s[6] = s[8] = 8 * (2 - omega) / (8 - omega);
                s[9] = s[10] = s[11] = s[12] = s[13] = omega;
                for (int q = 0; q < Q; q++) {
                    double eu = INNER(E[q], u), gamma = W[q] * (1 + 3 * eu + 4.5 * eu * eu - 1.5 * uu);
                    double peculiar[3] = {E[q][0] - u[0], E[q][1] - u[1], E[q][2] - u[2]};
                    double g = (gamma - W[q]) * INNER(peculiar, grad_rho) + gamma * mu * INNER(peculiar, grad_c);
                    for (int m = 0; m < Q; m++) force[m] += MOMENTS[q][m] * g;
                }
                double jx = rho * u[0], jy = rho * u[1], jz = rho * u[2], third = -7.0 / 3;
                double eq[Q] = {p, -p + rho * uu + 3 * c * mu, p - 5 * rho * uu - 45 * c * mu,
                                jx, third * jx, jy, third * jy, jz, third * jz,
                                2 * jx * u[0] - jy * u[1] - jz * u[2], jy * u[1] - jz * u[2],
                                jx * u[1], jy * u[2], jx * u[2], 0};
                for (int m = 0; m < Q; m++)
                    f[n * Q + m] = f[n * Q + m] * (1 - s[m]) + eq[m] * s[m] + (1 - 0.5 * s[m]) * force[m];
            }
}

static void run_relax(void) {
    double rates[Q] = {1, 1.6, 1.2, 1, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 1.2};
    double *f = uniform(CELLS * Q, 1, 0, 1), ms;
    struct fields v = {uniform(CELLS, 2, 1, 1),       uniform(CELLS, 3, 0, 1),
                       uniform(CELLS, 4, 0, 0.01),    uniform(CELLS, 5, 0, 1),
                       uniform(CELLS, 6, -0.05, 0.1), uniform(CELLS, 7, -0.05, 0.1),
                       uniform(CELLS, 8, -0.05, 0.1), uniform(CELLS, 9, 0.5, 1)};
    relax(f, v, rates);
    double sum = checksum(f, CELLS * Q);
    MEDIAN_MS(ms, relax(f, v, rates));
    report("relax", ms, sum);
}

int main(int argc, char **argv) {
#define RUN(name) if (selected(#name, argc, argv)) run_##name();
    RUN(triad) RUN(dot) RUN(maxloc) RUN(jacobi) RUN(relax)
}
