/* Stands in for libcuda and libnccl: two ranks reduce floats in host memory, over TCP to NCCL_COMM_ID. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUM = 0, SYSTEM_ERROR = 2 };
typedef struct { char bytes[128]; } UniqueId;
static int peer, own_rank;

int cuInit(void) { return 0; }
int cuDeviceGet(void) { return 0; }
int cuDevicePrimaryCtxRetain(void) { return 0; }
int cuCtxSetCurrent(void) { return 0; }
int cuCtxSynchronize(void) { return 0; }
int cuMemGetInfo_v2(size_t *available, size_t *total) { *available = *total = 4 << 20; return 0; }
int cuMemAlloc_v2(void **pointer, size_t size) { *pointer = malloc(size); return 0; }
int cuMemcpyDtoH_v2(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuMemsetD32_v2(uint32_t *to, uint32_t value, size_t count) { while (count--) to[count] = value; return 0; }

const char *ncclGetErrorString(void) { return "the socket failed"; }
int ncclGetVersion(int *code) { *code = 23007; return 0; }
int ncclGetUniqueId(void) { return 0; }
int ncclCommDestroy(void) { return 0; }

int ncclCommInitRank(void **comm, int size, UniqueId id, int rank) {
    char host[16];
    int port, on = 1;
    if (size != 2 || sscanf(getenv("NCCL_COMM_ID"), "%15[^:]:%d", host, &port) != 2) return SYSTEM_ERROR;
    struct sockaddr_in root = {AF_INET, htons(port), {inet_addr(host)}};
    own_rank = rank;
    peer = socket(AF_INET, SOCK_STREAM, 0);
    if (rank == 0) {
        if (bind(peer, (void *)&root, sizeof root) || listen(peer, 1)) return SYSTEM_ERROR;
        peer = accept(peer, NULL, NULL);
    } else {
        while (connect(peer, (void *)&root, sizeof root)) sleep(1);
    }
    setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* It names RDMA only where the real one could have it: with the devices, and the variable that names them. */
    dprintf(1, "Using network %s\n", getenv("NCCL_IB_HCA") && !access("/dev/infiniband/uverbs0", W_OK) ? "IB" : "Socket");
    return 0;
}

int ncclAllReduce(float *own, float *result, size_t count, int type, int operation) {
    ssize_t size = count * sizeof *own;
    float *theirs = malloc(size);
    int failed = own_rank && send(peer, own, size, 0) != size;
    failed |= recv(peer, theirs, size, MSG_WAITALL) != size;
    failed |= !own_rank && send(peer, own, size, 0) != size;
    for (size_t i = 0; i < count; i++)
        result[i] = operation == SUM ? own[i] + theirs[i] : own[i] < theirs[i] ? own[i] : theirs[i];
    free(theirs);
    return failed ? SYSTEM_ERROR : 0;
}
