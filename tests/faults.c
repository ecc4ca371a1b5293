/* Preloaded into a writer, records the calls that change a file, or makes one of them go wrong.
 *
 * FAULT_AT is the number of that call, from 1. FAULT says what happens: "fail", "full" (it and all later ones fail) or
 * "kill" (the process dies). Of a write that crosses a page, the part in the first page is still made.
 * With RECORD set, each call is appended to that file, in the form that crashes.py reads. WATCHED is the destination.
 * With NO_LOCKS set, the file system has no locks.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum call { WRITE, SET_LENGTH, SYNC, SYNC_FOLDER };

static atomic_int calls;

static int is(const char *fault) { return strcmp(getenv("FAULT"), fault) == 0; }

static int is_due(void) {
    if (!getenv("FAULT")) return 0;
    int call = ++calls, due = atoi(getenv("FAULT_AT"));
    return call == due || (call > due && is("full"));
}

static int go_wrong(void) {
    if (is("kill")) raise(SIGKILL);
    errno = is("full") ? ENOSPC : EIO;
    return -1;
}

/* Rust renames without the C library, so each entry says which file has the destination's name. */
static void record(enum call call, int file, off64_t offset, const void *bytes, size_t count) {
    if (!getenv("RECORD")) return;
    struct stat changed, named;
    if (fstat(file, &changed)) abort();
    uint64_t owner = stat(getenv("WATCHED"), &named) ? 0 : named.st_ino;
    uint64_t start[] = {S_ISDIR(changed.st_mode) ? SYNC_FOLDER : call, changed.st_ino, owner, offset, count};
    struct iovec parts[] = {{start, sizeof start}, {(void *)bytes, count}};
    int out = open(getenv("RECORD"), O_WRONLY | O_APPEND);
    if (writev(out, parts, 2) != (ssize_t)(sizeof start + count) || close(out)) abort();
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    size_t in_page = 4096 - offset % 4096;
    if (is_due()) {
        if (count > in_page) REAL(pwrite64)(file, bytes, in_page, offset);
        return go_wrong();
    }
    ssize_t written = REAL(pwrite64)(file, bytes, count, offset);
    if (written > 0) record(WRITE, file, offset, bytes, written);
    return written;
}

/* Rust copies from the files' own positions. */
ssize_t copy_file_range(int from, off64_t *read_at, int to, off64_t *write_at, size_t count, unsigned flags) {
    if (is_due()) return go_wrong();
    off64_t offset = lseek64(to, 0, SEEK_CUR);
    ssize_t copied = REAL(copy_file_range)(from, read_at, to, write_at, count, flags);
    if (copied > 0) {
        void *bytes = malloc(copied);
        if (pread64(to, bytes, copied, offset) != copied) abort();
        record(WRITE, to, offset, bytes, copied);
        free(bytes);
    }
    return copied;
}

/* No test loses power for real, so none needs to wait for the disk. */
int fsync(int file) {
    if (is_due()) return go_wrong();
    record(SYNC, file, 0, NULL, 0);
    return 0;
}

int fdatasync(int file) { return fsync(file); }

int ftruncate64(int file, off64_t length) {
    if (is_due()) return go_wrong();
    record(SET_LENGTH, file, length, NULL, 0);
    return REAL(ftruncate64)(file, length);
}

int flock(int file, int operation) {
    if (!getenv("NO_LOCKS")) return REAL(flock)(file, operation);
    errno = ENOLCK;
    return -1;
}
