/* Preloaded, this gets in the VM's way as a sanitizer or a noexec mount would. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* TAKEN lists addresses in hexadecimal. */
__attribute__((constructor)) static void take_addresses(void) {
    for (char *rest = getenv("TAKEN"); rest && *rest;) {
        void *address = (void *)strtoul(rest, &rest, 16);
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
        if (mmap(address, 4096, PROT_NONE, flags, -1, 0) != address) abort();
    }
}

/* With NOEXEC set, no file can be mapped as code, except by the dynamic linker. */
void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    if (file >= 0 && (protection & PROT_EXEC) && getenv("NOEXEC")) {
        errno = EPERM;
        return MAP_FAILED;
    }
    return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}
