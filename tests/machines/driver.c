// Stands in for NVIDIA's driver, for NVRTC and for a profiler. Its kernels do nothing.
//
// MOCK_* variables describe the machine. Calls of interest are named on stderr.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK };

static int setting(const char* name, int otherwise) {
    const char* value = getenv(name);
    return value ? atoi(value) : otherwise;
}

static int note(const char* call) {
    fprintf(stderr, "mock: %s\n", call);
    return OK;
}

static int has_launched;
static int after_kernel(void) { return has_launched ? setting("MOCK_KERNEL_STATUS", OK) : OK; }

#define SUCCEEDS(name) int name() { return OK; }
#define MAKES_HANDLE(name) int name(void** handle) { *handle = malloc(1); return OK; }

int cuInit() { return setting("MOCK_INIT_STATUS", OK); }
int cuDriverGetVersion(int* version) { *version = setting("MOCK_DRIVER", 13000); return OK; }
int cuDeviceGetCount(int* count) { *count = setting("MOCK_DEVICES", 1); return OK; }
int cuDeviceGet(int* device, int number) { *device = number; return OK; }
int cuDeviceGetName(char* name) { strcpy(name, "Mock"); return OK; }
int cuDeviceTotalMem_v2(size_t* bytes) { *bytes = 1 << 30; return OK; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { *free = *total = 1 << 30; return OK; }

int cuGetErrorName(int status, const char** name) {
    *name = status == 702 ? "CUDA_ERROR_LAUNCH_TIMEOUT" : NULL;
    return *name ? OK : 1;
}

int cuDeviceGetAttribute(int* value, int which) {
    int capability = setting("MOCK_CAPABILITY", 90);
    *value = which == 75 ? capability / 10 : which == 76 ? capability % 10 : which == 16 ? 4 : 2048;
    return OK;
}

static __thread size_t current;
int cuCtxGetCurrent(size_t* context) { *context = current; return OK; }
int cuCtxSetCurrent(size_t context) { current = context; return OK; }
int cuDevicePrimaryCtxRetain(size_t* context, int device) {
    note("context");
    *context = device + 1;
    return setting("MOCK_CONTEXT_STATUS", OK);
}

int cuMemAlloc_v2(void** at, size_t bytes) { return posix_memalign(at, 256, bytes); }
int cuMemHostAlloc(void** at, size_t bytes) { return posix_memalign(at, 256, bytes); }
int cuMemFree_v2(void* at) { free(at); return OK; }
int cuMemFreeHost(void* at) { free(at); return OK; }
int cuMemsetD8Async(void* at, unsigned char value, size_t bytes) { memset(at, value, bytes); return OK; }
int cuMemcpyHtoDAsync_v2(void* to, void* from, size_t bytes) { memcpy(to, from, bytes); return OK; }
int cuMemcpyDtoHAsync_v2(void* to, void* from, size_t bytes) { memcpy(to, from, bytes); return OK; }
int cuMemcpyDtoDAsync_v2(void* to, void* from, size_t bytes) { memcpy(to, from, bytes); return OK; }
int cuMemcpyPeerAsync(void* to, size_t own, void* from, size_t peer, size_t bytes) {
    memcpy(to, from, bytes);
    return own == peer ? 1 : note("peer copy");
}

int cuLaunchKernel() { has_launched = 1; return note("kernel"); }
int cuLaunchCooperativeKernel() { has_launched = 1; return note("cooperative kernel"); }
int cuGraphLaunch() { has_launched = 1; return note("graph"); }
int cuGraphInstantiate_v2(void** graph) { *graph = malloc(1); return setting("MOCK_GRAPH_STATUS", OK); }
int cuStreamSynchronize() { return after_kernel(); }
int cuEventSynchronize() { return after_kernel(); }
int cuEventElapsedTime(float* milliseconds) { *milliseconds = 1; return OK; }
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks) { *blocks = 1; return OK; }

MAKES_HANDLE(cuStreamCreate) MAKES_HANDLE(cuEventCreate) MAKES_HANDLE(cuModuleLoadData)
MAKES_HANDLE(cuModuleGetFunction) MAKES_HANDLE(cuGraphCreate) MAKES_HANDLE(cuGraphAddKernelNode)
SUCCEEDS(cuCtxGetLimit) SUCCEEDS(cuCtxSetLimit) SUCCEEDS(cuCtxEnablePeerAccess)
SUCCEEDS(cuMemcpy2DAsync_v2) SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuStreamDestroy_v2) SUCCEEDS(cuStreamQuery) SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventQuery)
SUCCEEDS(cuGraphDestroy) SUCCEEDS(cuGraphExecDestroy) SUCCEEDS(cuGraphExecKernelNodeSetParams)

// NVRTC

int nvrtcVersion(int* major, int* minor) {
    int version = setting("MOCK_NVRTC", 128);
    *major = version / 10, *minor = version % 10;
    return OK;
}
int nvrtcGetNumSupportedArchs(int* count) { *count = 2; return OK; }
int nvrtcGetSupportedArchs(int* each) { each[0] = 70, each[1] = 90; return OK; }

#define OUTPUT(name) \
    int nvrtcGet##name##Size(void* program, size_t* bytes) { *bytes = 1; return OK; } \
    SUCCEEDS(nvrtcGet##name)
OUTPUT(ProgramLog) OUTPUT(CUBIN) OUTPUT(PTX)
MAKES_HANDLE(nvrtcCreateProgram)
SUCCEEDS(nvrtcCompileProgram) SUCCEEDS(nvrtcDestroyProgram) SUCCEEDS(nvrtcGetErrorString)

// A profiler

static int push(const char* name) { return fprintf(stderr, "mock: push %s\n", name); }
static int pop(void) { return note("pop"); }

struct callbacks {
    size_t bytes;
    int (*table)(int module, void**** table, unsigned* size);
};

int InitializeInjectionNvtx2(const struct callbacks* (*exported)(unsigned id)) {
    void*** core;
    unsigned size;
    if (!exported(1)->table(1, &core, &size) || size <= 11) return 0;
    *core[9] = push, *core[11] = pop;
    return 1;
}
