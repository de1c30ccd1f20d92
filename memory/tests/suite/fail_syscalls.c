/*
 * Preloaded by fault_injection.rs. It counts the calls that change files, in all threads, and makes
 * the one numbered FAULT_INDEX (from 1) fail as FAULT_MODE says:
 *
 *   once     that call fails with EIO
 *   onwards  so does every later call that needs disk space, as on a full disk
 *   kill     the process is killed in place of that call
 *
 * It reports the call on standard error, which shows the test that there was one.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool should_fail(const char *function_name) {
    static atomic_long call_count;
    const char *index_text = getenv("FAULT_INDEX");
    const char *mode = getenv("FAULT_MODE");
    if (index_text == NULL || mode == NULL) {
        return false;
    }
    long call_index = atomic_fetch_add(&call_count, 1) + 1;
    long fault_index = atol(index_text);
    if (call_index == fault_index) {
        fprintf(stderr, "injected into %s\n", function_name);
        if (strcmp(mode, "kill") == 0) {
            raise(SIGKILL);
        }
    }
    bool frees_space = strcmp(function_name, "unlink") == 0 || strstr(function_name, "truncate");
    bool is_disk_full = call_index > fault_index && strcmp(mode, "onwards") == 0;
    return call_index == fault_index || (is_disk_full && !frees_space);
}

#define FAIL_OR_FORWARD(function, is_counted, ...)                                                 \
    do {                                                                                           \
        if ((is_counted) && should_fail(#function)) {                                              \
            errno = EIO;                                                                           \
            return -1;                                                                             \
        }                                                                                          \
        __typeof__(&function) original = dlsym(RTLD_NEXT, #function);                              \
        return original(__VA_ARGS__);                                                              \
    } while (0)

ssize_t write(int fd, const void *bytes, size_t size) {
    FAIL_OR_FORWARD(write, fd > STDERR_FILENO, fd, bytes, size);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset) {
    FAIL_OR_FORWARD(pwrite64, true, fd, bytes, size, offset);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset) {
    FAIL_OR_FORWARD(pwrite, true, fd, bytes, size, offset);
}

int ftruncate64(int fd, off64_t size) { FAIL_OR_FORWARD(ftruncate64, true, fd, size); }

int fsync(int fd) { FAIL_OR_FORWARD(fsync, true, fd); }

int fdatasync(int fd) { FAIL_OR_FORWARD(fdatasync, true, fd); }

int rename(const char *old_path, const char *new_path) {
    FAIL_OR_FORWARD(rename, true, old_path, new_path);
}

int unlink(const char *path) { FAIL_OR_FORWARD(unlink, true, path); }
