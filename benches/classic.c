/* The classic smoother as one would first write it: a serial loop and fprintf.
 * classic.sh times it beside `smooth-tui smoother`. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RADIUS = 2, WIDTH = 2 * RADIUS + 1 };

static void write_field(const char *path, const float *field, size_t cells) {
    FILE *file = fopen(path, "w");
    for (size_t i = 0; file && i < cells; i++) {
        fprintf(file, "%10.4e \n", field[i]);
    }
    if (!file || fclose(file) != 0) {
        perror(path);
        exit(2);
    }
}

static void make_weights(float weights[WIDTH][WIDTH]) {
    float sum = 0;
    for (int j = -RADIUS; j <= RADIUS; j++) {
        for (int i = -RADIUS; i <= RADIUS; i++) {
            weights[j + RADIUS][i + RADIUS] = (float)exp(-(i * i + j * j));
            sum += weights[j + RADIUS][i + RADIUS];
        }
    }
    for (int j = 0; j < WIDTH; j++) {
        for (int i = 0; i < WIDTH; i++) {
            weights[j][i] /= sum;
        }
    }
}

static void smooth(const float *restrict field, float *restrict result, long n, float weights[WIDTH][WIDTH]) {
    for (long row = RADIUS; row < n - RADIUS; row++) {
        for (long col = RADIUS; col < n - RADIUS; col++) {
            float sum = 0;
            for (int j = 0; j < WIDTH; j++) {
                for (int i = 0; i < WIDTH; i++) {
                    sum += field[(row + j - RADIUS) * n + col + i - RADIUS] * weights[j][i];
                }
            }
            result[row * n + col] = sum;
        }
    }
}

int main(int argc, char **argv) {
    long n = argc == 3 ? atol(argv[1]) : 0;
    if (n < WIDTH) {
        fprintf(stderr, "usage: %s N ITERS, with N at least %d\n", argv[0], WIDTH);
        return 2;
    }
    size_t cells = (size_t)n * n;
    float *field = malloc(cells * sizeof(float));
    float *result = calloc(cells, sizeof(float));
    if (!field || !result) {
        perror("the fields");
        return 2;
    }

    float dx = (float)(1.0 / n);
    for (long row = 0; row < n; row++) {
        for (long col = 0; col < n; col++) {
            float x = col * dx, y = row * dx;
            field[row * n + col] = (float)(tanh((x - 0.5) / 0.01) * tanh((y - 0.5) / 0.01));
        }
    }
    write_field("function.txt", field, cells);

    float weights[WIDTH][WIDTH];
    make_weights(weights);
    for (long left = atol(argv[2]); left > 0; left--) {
        smooth(field, result, n, weights);
        for (long row = RADIUS; row < n - RADIUS; row++) {
            memcpy(field + row * n + RADIUS, result + row * n + RADIUS, (n - 2 * RADIUS) * sizeof(float));
        }
    }
    write_field("smooth-function.txt", result, cells);
    return 0;
}
