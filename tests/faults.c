/* Preloaded into a writer, makes one of the calls that change a file go wrong.
 *
 * FAULT_AT is the number of that call, from 1. FAULT says what happens: "fail", "full" (it and all later ones fail),
 * "kill" (the process dies before it) or "tear" (it dies after the part of a write that lies in the first page).
 * With NO_LOCKS set, the file system has no locks.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static atomic_int calls;

static int is(const char *fault) { return strcmp(getenv("FAULT"), fault) == 0; }

static int is_due(void) {
    int call = ++calls, due = atoi(getenv("FAULT_AT"));
    return call == due || (call > due && is("full"));
}

static int go_wrong(void) {
    if (is("kill") || is("tear")) raise(SIGKILL);
    errno = is("full") ? ENOSPC : EIO;
    return -1;
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    if (!is_due()) return REAL(pwrite64)(file, bytes, count, offset);
    size_t in_page = 4096 - offset % 4096;
    if (is("tear")) REAL(pwrite64)(file, bytes, count < in_page ? count : in_page, offset);
    return go_wrong();
}

ssize_t copy_file_range(int from, off64_t *read_at, int to, off64_t *write_at, size_t count, unsigned flags) {
    return is_due() ? go_wrong() : REAL(copy_file_range)(from, read_at, to, write_at, count, flags);
}

int fsync(int file) { return is_due() ? go_wrong() : REAL(fsync)(file); }

int fdatasync(int file) { return is_due() ? go_wrong() : REAL(fdatasync)(file); }

int ftruncate64(int file, off64_t length) { return is_due() ? go_wrong() : REAL(ftruncate64)(file, length); }

int flock(int file, int operation) {
    if (!getenv("NO_LOCKS")) return REAL(flock)(file, operation);
    errno = ENOLCK;
    return -1;
}
