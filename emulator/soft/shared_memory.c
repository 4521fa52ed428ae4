#include "emulator/soft/shared_memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

int shared_memory_create(const char *name, uint64_t bytes)
{
    int memory = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memory < 0 || (ftruncate(memory, (off_t)bytes) == 0 &&
                       fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0))
        return memory;
    close(memory);
    return -1;
}

int shared_memory_read_only(int memory)
{
    char path[sizeof "/proc/self/fd/-2147483648"];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", memory);
    return open(path, O_RDONLY | O_CLOEXEC);
}

ssize_t shared_memory_write(int socket, int memory, const void *bytes, size_t length)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof memory)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)(uintptr_t)bytes, length},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof memory), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &memory, sizeof memory);
    if (memory < 0)
        message.msg_controllen = 0;
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool shared_memory_send(int socket, int memory)
{
    return shared_memory_write(socket, memory, "", 1) == 1;
}

void *shared_memory_offer(int socket, const char *name, size_t bytes)
{
    void *mapping = MAP_FAILED;
    int memory = shared_memory_create(name, bytes);
    if (memory < 0)
        return NULL;
    if (shared_memory_send(socket, memory))
        mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    close(memory);
    return mapping == MAP_FAILED ? NULL : mapping;
}
