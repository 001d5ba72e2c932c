/* An ordinary f32 convolution that knows nothing of refops. It reads a golden folder's inputs and
 * saves its result as raw bytes, for `refops verify FOLDER got.dst=RESULT.bin`.
 *
 *     kernel SRC.npy FILTER.npy RESULT.bin STRIDE PAD
 *
 * Tensors are channels first, 2-D or 3-D. Built with -DOFF_BY_ONE it has a classic fault. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef OFF_BY_ONE
enum { COLUMNS_MISSED = 1 }; /* takes the image's last column for padding */
#else
enum { COLUMNS_MISSED = 0 };
#endif

struct tensor {
    long n, c, d, h, w;
    float *data;
};

static _Noreturn void give_up(const char *path)
{
    fprintf(stderr, "kernel: cannot use %s\n", path);
    exit(2);
}

static size_t count(const struct tensor *t)
{
    return (size_t)(t->n * t->c * t->d * t->h * t->w);
}

/* Just enough of .npy for what `refops golden` writes: ten bytes, a line of text, the floats. */
static struct tensor load(const char *path)
{
    char header[256];
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 10, SEEK_SET) || !fgets(header, sizeof header, file) ||
        !strstr(header, "<f4") || !strchr(header, '('))
        give_up(path);
    long size[5] = {0};
    char *text = strchr(header, '(');
    for (int axis = 0; axis < 5 && *text != ')'; axis++)
        size[axis] = strtol(text + 1, &text, 10);
    struct tensor t = size[4] ? (struct tensor){size[0], size[1], size[2], size[3], size[4], NULL}
                              : (struct tensor){size[0], size[1], 1, size[2], size[3], NULL};
    if (count(&t) == 0 || !(t.data = calloc(count(&t), sizeof(float))) ||
        fread(t.data, sizeof(float), count(&t), file) != count(&t))
        give_up(path);
    fclose(file);
    return t;
}

static float at(const struct tensor *t, long n, long c, long d, long h, long w)
{
    return t->data[(((n * t->c + c) * t->d + d) * t->h + h) * t->w + w];
}

/* The window's corner is d, h, w, which may lie in the padding. */
static float window_sum(const struct tensor *x, const struct tensor *f, long n, long oc, long d,
                        long h, long w)
{
    const long groups = x->c / f->c, first_channel = oc / (f->n / groups) * f->c;
    float sum = 0;
    for (long c = 0; c < f->c; c++)
        for (long kd = d < 0 ? -d : 0; kd < f->d && d + kd < x->d; kd++)
            for (long kh = h < 0 ? -h : 0; kh < f->h && h + kh < x->h; kh++)
                for (long kw = w < 0 ? -w : 0; kw < f->w && w + kw < x->w - COLUMNS_MISSED; kw++)
                    sum += at(x, n, first_channel + c, d + kd, h + kh, w + kw) *
                           at(f, oc, c, kd, kh, kw);
    return sum;
}

int main(int argc, char **argv)
{
    if (argc != 6)
        give_up("these arguments; give SRC.npy FILTER.npy RESULT.bin STRIDE PAD");
    const struct tensor x = load(argv[1]), f = load(argv[2]);
    const long stride = strtol(argv[4], NULL, 10), pad = strtol(argv[5], NULL, 10);
    const long pad_d = x.d > 1 ? pad : 0;
    FILE *result = fopen(argv[3], "wb");
    if (!result)
        give_up(argv[3]);

    for (long n = 0; n < x.n; n++)
        for (long oc = 0; oc < f.n; oc++)
            for (long d = -pad_d; d + f.d <= x.d + pad_d; d += stride)
                for (long h = -pad; h + f.h <= x.h + pad; h += stride)
                    for (long w = -pad; w + f.w <= x.w + pad; w += stride) {
                        const float y = window_sum(&x, &f, n, oc, d, h, w);
                        fwrite(&y, sizeof y, 1, result);
                    }
    free(x.data);
    free(f.data);
    if (ferror(result) || fclose(result))
        give_up(argv[3]);
    return 0;
}
