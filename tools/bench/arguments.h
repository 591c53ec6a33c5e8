/* Settings given as name=value arguments, for the sink and the librdkafka driver. */
#ifndef BENCH_ARGUMENTS_H
#define BENCH_ARGUMENTS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Noreturn static inline void die(const char *what, const char *why) {
    fprintf(stderr, "%s: %s\n", what, why);
    _Exit(1);
}

static inline void *must(void *pointer, const char *what) {
    if (!pointer) die(what, "failed");
    return pointer;
}

/* The empty string if it is not given. */
static inline const char *text_argument(char **argv, const char *name) {
    size_t length = strlen(name);
    for (argv++; *argv; argv++)
        if (strncmp(*argv, name, length) == 0 && (*argv)[length] == '=') return *argv + length + 1;
    return "";
}

static inline double number_argument(char **argv, const char *name) {
    return strtod(text_argument(argv, name), NULL);
}

/* The values that every client sends, and that the sink serves. */
typedef struct {
    char *values;
    long value_bytes, count;
} corpus;

static inline corpus read_corpus(char **argv) {
    corpus read = {.value_bytes = (long)number_argument(argv, "value_bytes"),
                   .count = (long)number_argument(argv, "corpus_count")};
    if (read.value_bytes < 1 || read.count < 1) die("corpus", "needs value_bytes and corpus_count");
    FILE *file = must(fopen(text_argument(argv, "corpus"), "rb"), "opening the corpus");
    read.values = must(calloc(read.count, read.value_bytes), "calloc");
    if (fread(read.values, read.value_bytes, read.count, file) != (size_t)read.count)
        die("corpus", "too short");
    fclose(file);
    return read;
}

enum { KEY_BYTES = 16, KEY_COUNT = 10007 };

static inline void format_key(char key[KEY_BYTES + 1], long index) {
    snprintf(key, KEY_BYTES + 1, "user-%011d", (int)(index % KEY_COUNT) * 7919);
}

#define HEADER_VALUE "0123456789abcdef"

#endif
