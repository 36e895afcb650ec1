/*
 * A fork server. It wraps a program's main() and runs it in a child process once per input in a
 * file, which is ten times faster than executing a sanitized program each time.
 *
 * An input is one line of "LENGTH:BYTES" fields: the contents of stdin, then the arguments. For
 * each input, the server prints the exit status (or the negated signal number) and the first
 * MAX_OUTPUT_BYTES of stdout and of stderr in hexadecimal, separated by colons.
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_FIELDS = 200, TIMEOUT_SECONDS = 30, MAX_OUTPUT_BYTES = 2000 };

int __real_main(int argc, char **argv);

static void print_hex(int fd)
{
    unsigned char bytes[MAX_OUTPUT_BYTES];
    putchar(':');
    for (ssize_t i = 0, count = pread(fd, bytes, sizeof(bytes), 0); i < count; ++i) {
        printf("%02x", bytes[i]);
    }
}

static void run_input(char **fields, int count, size_t input_bytes)
{
    int streams[3], status;
    for (int i = 0; i < 3; ++i) {
        streams[i] = memfd_create("stream", 0);
    }
    if (pwrite(streams[0], fields[0], input_bytes, 0) < 0 || 0 != fflush(stdout)) {
        abort();
    }
    const pid_t child = fork();
    if (0 == child) {
        for (int i = 0; i < 3; ++i) {
            dup2(streams[i], i);
        }
        alarm(TIMEOUT_SECONDS);
        fields[0] = "program";
        fields[count] = NULL;
        exit(__real_main(count, fields));
    }
    if (child != waitpid(child, &status, 0)) {
        abort();
    }
    printf("%d", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
    print_hex(streams[1]);
    print_hex(streams[2]);
    putchar('\n');
    for (int i = 0; i < 3; ++i) {
        close(streams[i]);
    }
}

int __wrap_main(int argc, char **argv)
{
    /* Unbuffered, because exit() in a child would change the offset of a buffered file. */
    FILE *file = 2 == argc ? fopen(argv[1], "r") : NULL;
    char *fields[MAX_FIELDS + 1];
    size_t lengths[MAX_FIELDS];
    if (NULL == file || 0 != setvbuf(file, NULL, _IONBF, 0)) {
        abort();
    }
    int count = 0;
    for (int c; count < MAX_FIELDS && EOF != (c = getc(file));) {
        if ('\n' == c && count > 0) {
            run_input(fields, count, lengths[0]);
            while (count > 0) {
                free(fields[--count]);
            }
            continue;
        }
        for (lengths[count] = 0; ':' != c; c = getc(file)) {
            if (EOF == c) {
                abort();
            }
            lengths[count] = 10 * lengths[count] + (c - '0');
        }
        fields[count] = calloc(lengths[count] + 1, 1);
        if (lengths[count] != fread(fields[count], 1, lengths[count], file)) {
            abort();
        }
        ++count;
    }
    if (count > 0) {
        abort();
    }
    fclose(file);
    return 0;
}
