/* What conda-forge's JDK needs of glibc and libstdc++ beyond what musl has, so that jvms.sh can run it on musl. */

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int __getpagesize(void) { return getpagesize(); }
char *__rawmemchr(const char *bytes, int wanted) { return memchr(bytes, wanted, (size_t)-1 / 2); }
char *__strdup(const char *text) { return strdup(text); }
char *__strtok_r(char *text, const char *separators, char **rest) { return strtok_r(text, separators, rest); }
void *__sched_cpualloc(size_t processors) { return malloc((processors + 63) / 64 * 8); }
void __sched_cpufree(void *set) { free(set); }
void *dlvsym(void *library, const char *name, const char *version) { return dlsym(library, name); }
int malloc_trim(size_t kept) { return 0; }

/* The guards of C++'s static variables. One lock serves all, and it nests. */
static pthread_mutex_t guards;

__attribute__((constructor)) static void make_lock(void) {
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&guards, &kind);
}

int __cxa_guard_acquire(char *is_done) {
    pthread_mutex_lock(&guards);
    if (!*is_done) return 1;
    pthread_mutex_unlock(&guards);
    return 0;
}

void __cxa_guard_release(char *is_done) {
    __atomic_store_n(is_done, 1, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&guards);
}

/* The operators new and delete. */
void *_Znwm(size_t bytes) { return malloc(bytes); }
void *_Znam(size_t bytes) { return malloc(bytes); }
void _ZdlPvm(void *memory, size_t bytes) { free(memory); }
void _ZdaPv(void *memory) { free(memory); }

/* The JDK names these, but throws no C++ exception and asks for no type at run time. */
char _ZSt7nothrow, _ZTVN10__cxxabiv117__class_type_infoE[32], _ZTVN10__cxxabiv120__si_class_type_infoE[32];
char *__cxa_demangle(void) { return NULL; }
void __gxx_personality_v0(void) { abort(); }
void _Unwind_Resume(void) { abort(); }
