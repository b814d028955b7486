// The calls of the CUDA runtime that the back end makes. Device memory is the host's, and a stream is a thread.
#include "tests/emulator/device.h"
#include "tests/emulator/machine.h"
#include "tests/emulator/virtual_memory.h"

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <deque>
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <functional>
#include <future>
#include <map>
#include <set>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <vector>

using namespace emulated;

using Mark = std::shared_future<std::chrono::steady_clock::time_point>;

struct CUevent_st {
  Mark recorded;
};

struct CUstream_st {
  unsigned multiprocessors = MULTIPROCESSORS;
  std::mutex mutex;
  std::condition_variable filled;
  std::deque<std::packaged_task<void()>> queue; // an empty task ends the thread
  std::thread thread{[this] {
    for (std::packaged_task<void()> task; (task = take()).valid();)
      task();
  }};

  std::packaged_task<void()> take() {
    std::unique_lock lock(mutex);
    filled.wait(lock, [&] { return !queue.empty(); });
    auto task = std::move(queue.front());
    queue.pop_front();
    return task;
  }

  void put(std::packaged_task<void()> task) {
    const std::lock_guard lock(mutex);
    queue.push_back(std::move(task));
    filled.notify_one();
  }

  Mark mark() {
    std::packaged_task<std::chrono::steady_clock::time_point()> task(std::chrono::steady_clock::now);
    Mark reached = task.get_future();
    put(std::packaged_task<void()>(std::move(task)));
    return reached;
  }
};

namespace {

constexpr size_t MEMORY_BYTES = size_t(8) << 30, MOST_SOILED_BYTES = 64 << 20;

emulated_device *find_device() {
  static emulated_device hopper = [] {
    emulated_device device = {};
    std::tie(device.capability, device.code, device.shared_bytes) = std::make_tuple(EMULATED_HOPPER);
    return device;
  }();
  const char *path = getenv(EMULATED_DEVICE_VARIABLE);
  if (!path)
    return &hopper;
  const int file = open(path, O_RDWR | O_CLOEXEC);
  void *mapping = mmap(nullptr, sizeof hopper, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapping == MAP_FAILED)
    fail({}, "cannot map %s: %m", path);
  close(file);
  return static_cast<emulated_device *>(mapping);
}

emulated_device &device = *find_device();
std::atomic<cudaError_t> sticky_error = cudaSuccess;

cudaError_t planned_error(const void *function) {
  Dl_info symbol;
  if (sticky_error || device.countdown <= 0 ||
      (device.only_resident && !(dladdr(function, &symbol) && !strcmp(symbol.dli_sname, "resident_chains"))) ||
      __atomic_fetch_sub(&device.countdown, 1, __ATOMIC_SEQ_CST) != 1)
    return sticky_error;
  if (device.is_sticky)
    sticky_error = cudaError_t(device.error);
  return cudaError_t(device.error);
}

// Never destroyed, since a daemon that fails exits with its streams running.
struct State {
  std::mutex mutex;
  std::map<const void *, Kernel *> kernels;
  std::map<const void *, size_t> allocations, registrations;
  std::set<cudaStream_t> streams;
  size_t free_bytes = MEMORY_BYTES;
} &state = *new State;

template <class Work> cudaError_t enqueue(cudaStream_t stream, Work work) {
  if (!stream)
    fail({}, "the default stream would stall all lanes");
  stream->put(std::packaged_task<void()>(std::move(work)));
  return cudaSuccess;
}

template <class To, class From> cudaError_t give(To *to, From value) {
  *to = value;
  return cudaSuccess;
}

Kernel &kernel_at(const void *function) {
  const std::lock_guard lock(state.mutex);
  if (!state.kernels.count(function))
    fail({}, "%p is not a kernel, or has been unloaded", function);
  return *state.kernels[function];
}

size_t forget(std::map<const void *, size_t> &ranges, const void *start) {
  const auto range = ranges.extract(start);
  if (!range)
    fail({}, "%p was not allocated or registered, or has been given back already", start);
  return range.mapped();
}

void refund(const void *address) {
  const std::lock_guard lock(state.mutex);
  state.free_bytes += forget(state.allocations, address);
}

bool is_in_one_range(const void *start, size_t bytes) {
  const std::lock_guard lock(state.mutex);
  for (const auto *ranges : {&state.allocations, &state.registrations})
    if (auto range = ranges->upper_bound(start); range != ranges->begin())
      if (--range; uintptr_t(start) + bytes <= uintptr_t(range->first) + range->second)
        return true;
  return false;
}

cudaError_t write_value(cudaStream_t stream, uint64_t *address, uint64_t value, unsigned) {
  if (device.lacks_stream_writes)
    return cudaErrorNotSupported;
  return enqueue(stream, [=] { __atomic_store_n(address, value, __ATOMIC_RELEASE); });
}

CUresult map_range(void *address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                   unsigned long long flags) {
  const CUresult result = cuMemMap(CUdeviceptr(address), bytes, offset, handle, flags);
  const std::lock_guard lock(state.mutex);
  if (!result)
    state.registrations[address] = bytes;
  return result;
}

CUresult unmap_range(void *address, size_t bytes) {
  const std::lock_guard lock(state.mutex);
  return forget(state.registrations, address), cuMemUnmap(CUdeviceptr(address), bytes);
}

cudaError_t get_driver_device(CUdevice *handle, int ordinal) { return give(handle, ordinal); }

cudaError_t get_driver_attribute(int *value, CUdevice_attribute attribute, CUdevice) {
  if (attribute != CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS)
    fail({}, "device attribute %d is not emulated", attribute);
  return give(value, !device.lacks_stream_writes);
}

// A green context, and its description, are just the number of their multiprocessors, which are split off one by one.
const std::map<std::string, void *> green_functions = {
    {"cuDeviceGetDevResource", reinterpret_cast<void *>(+[](CUdevice, CUdevResource *all, CUdevResourceType) {
       return device.lacks_green_contexts ? cudaErrorNotSupported : give(&all->sm.smCount, MULTIPROCESSORS);
     })},
    {"cuDevSmResourceSplitByCount",
     reinterpret_cast<void *>(
         +[](CUdevResource *part, unsigned *, const CUdevResource *all, CUdevResource *rest, unsigned, unsigned) {
           return part->sm.smCount = 1, give(&rest->sm.smCount, all->sm.smCount - 1);
         })},
    {"cuDevResourceGenerateDesc", reinterpret_cast<void *>(+[](uintptr_t *description, CUdevResource *part, unsigned) {
       return give(description, part->sm.smCount);
     })},
    {"cuGreenCtxCreate", reinterpret_cast<void *>(+[](uintptr_t *context, uintptr_t description, CUdevice, unsigned) {
       return give(context, description);
     })},
    {"cuGreenCtxDestroy", reinterpret_cast<void *>(+[](uintptr_t) { return cudaSuccess; })},
    {"cuGreenCtxStreamCreate",
     reinterpret_cast<void *>(+[](cudaStream_t *stream, uintptr_t context, unsigned flags, int) {
       cudaStreamCreateWithFlags(stream, flags);
       return give(&(*stream)->multiprocessors, unsigned(context));
     })}};

} // namespace

Kernel::Kernel(const void *address, unsigned bound, const unsigned *sizes, void (*caller)(const void *, void **),
               void *(*shared)())
    : function(address), most_threads(bound), argument_bytes(sizes), call(caller), static_shared(shared) {
  const std::lock_guard lock(state.mutex);
  state.kernels[function] = this;
}

Kernel::~Kernel() {
  const std::lock_guard lock(state.mutex);
  state.kernels.erase(function);
}

// The device

cudaError_t cudaGetDeviceCount(int *count) {
  return device.driver_lag >= 1000 ? cudaErrorInsufficientDriver : give(count, 1);
}

cudaError_t cudaDriverGetVersion(int *version) { return give(version, CUDART_VERSION - device.driver_lag); }
cudaError_t cudaSetDevice(int ordinal) { return ordinal ? cudaErrorInvalidDevice : cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }

const char *cudaGetErrorString(cudaError_t error) {
  static thread_local char text[32];
  snprintf(text, sizeof text, "emulated error %d", error);
  return error == cudaErrorMemoryAllocation ? "out of memory" : text;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int) {
  *properties = {};
  strcpy(properties->name, "Emulated GPU");
  memcpy(&properties->uuid, EMULATED_UUID, sizeof properties->uuid);
  properties->major = device.capability / 10;
  properties->minor = device.capability % 10;
  properties->multiProcessorCount = MULTIPROCESSORS;
  properties->warpSize = 32;
  properties->totalGlobalMem = MEMORY_BYTES;
  properties->maxThreadsPerBlock = properties->maxThreadsPerMultiProcessor = MOST_THREADS;
  properties->sharedMemPerBlock = 48 << 10;
  properties->sharedMemPerBlockOptin = device.shared_bytes;
  properties->canUseHostPointerForRegisteredMem = true;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
  if (attribute == cudaDevAttrKernelExecTimeout)
    return give(value, device.has_watchdog);
  if (attribute == cudaDevAttrMpsEnabled)
    return give(value, 0);
  if (attribute == cudaDevAttrMemoryPoolsSupported)
    return give(value, !device.lacks_pools);
  if (attribute != cudaDevAttrMaxSharedMemoryPerBlockOptin)
    fail({}, "device attribute %d is not emulated", attribute);
  return give(value, device.shared_bytes);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult *) {
  if (green_functions.count(name))
    return give(function, green_functions.at(name));
  if (!strcmp(name, "cuDeviceGet"))
    return give(function, reinterpret_cast<void *>(get_driver_device));
  if (!strcmp(name, "cuDeviceGetAttribute"))
    return give(function, reinterpret_cast<void *>(get_driver_attribute));
  if (!strcmp(name, "cuMemMap"))
    return give(function, reinterpret_cast<void *>(map_range));
  if (!strcmp(name, "cuMemUnmap"))
    return give(function, reinterpret_cast<void *>(unmap_range));
  if (void *found = emulated_memory_function(name))
    return give(function, found);
  if (strcmp(name, "cuStreamWriteValue64"))
    fail({}, "%s is not emulated", name);
  return give(function, reinterpret_cast<void *>(write_value));
}

// Streams and events

cudaError_t cudaDeviceGetStreamPriorityRange(int *last, int *first) { return *last = 0, give(first, -5); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
  const std::lock_guard lock(state.mutex);
  return give(stream, *state.streams.insert(new CUstream_st).first);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  stream->put({});
  stream->thread.join();
  const std::lock_guard lock(state.mutex);
  state.streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return stream->mark().wait(), cudaSuccess; }

// Only the default stream is asked, which is always empty.
cudaError_t cudaStreamQuery(cudaStream_t) { return sticky_error; }

cudaError_t cudaDeviceSynchronize() {
  for (cudaStream_t stream : (std::lock_guard(state.mutex), std::set(state.streams)))
    cudaStreamSynchronize(stream);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) { return give(event, new CUevent_st); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const std::lock_guard lock(state.mutex);
  return give(&event->recorded, stream->mark());
}

static std::function<void()> wait_for_last_record(cudaEvent_t event) {
  const std::lock_guard lock(state.mutex);
  return [recorded = event->recorded] { recorded.valid() ? recorded.wait() : void(); };
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return wait_for_last_record(event)(), cudaSuccess; }

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const std::lock_guard lock(state.mutex);
  if (end->recorded.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return cudaErrorNotReady;
  const std::chrono::duration<float, std::milli> between = end->recorded.get() - start->recorded.get();
  return give(milliseconds, between.count());
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return enqueue(stream, wait_for_last_record(event));
}

// Memory

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *all_bytes) {
  const std::lock_guard lock(state.mutex);
  return *all_bytes = MEMORY_BYTES, give(free_bytes, state.free_bytes);
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
  const std::lock_guard lock(state.mutex);
  if (bytes > state.free_bytes || posix_memalign(address, 256, bytes))
    return cudaErrorMemoryAllocation;
  memset(*address, DIRT, std::min(bytes, MOST_SOILED_BYTES));
  state.free_bytes -= state.allocations[*address] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void *address) { return refund(address), free(address), cudaSuccess; }

cudaError_t cudaFreeAsync(void *address, cudaStream_t stream) {
  refund(address);
  return enqueue(stream, [=] { free(address); });
}

cudaError_t cudaHostAlloc(void **address, size_t bytes, unsigned) { return cudaMalloc(address, bytes); }
cudaError_t cudaFreeHost(void *address) { return cudaFree(address); }
cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *) { return give(pool, nullptr); }
cudaError_t cudaMemPoolDestroy(cudaMemPool_t) { return cudaSuccess; }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void *) { return cudaSuccess; }
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, size_t) { return cudaSuccess; }

cudaError_t cudaMallocFromPoolAsync(void **address, size_t bytes, cudaMemPool_t, cudaStream_t) {
  return cudaMalloc(address, bytes);
}

cudaError_t cudaHostRegister(void *address, size_t bytes, unsigned) {
  if (is_in_one_range(address, 1))
    return cudaErrorHostMemoryAlreadyRegistered;
  const std::lock_guard lock(state.mutex);
  return give(&state.registrations[address], bytes);
}

cudaError_t cudaHostUnregister(void *address) {
  const std::lock_guard lock(state.mutex);
  return forget(state.registrations, address), cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream) {
  return is_in_one_range(to, bytes) ? enqueue(stream, [=] { memset(to, byte, bytes); }) : cudaErrorInvalidValue;
}

// Pageable memory is refused, since a copy from or to it would block.
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind, cudaStream_t stream) {
  if (!is_in_one_range(to, bytes) || !is_in_one_range(from, bytes))
    return cudaErrorInvalidValue;
  return enqueue(stream, [=] { memmove(to, from, bytes); });
}

// Kernels. A cubin is a shared library, and a kernel's handle is its function.

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *image, cudaJitOption *, void **, unsigned,
                                cudaLibraryOption *, void **, unsigned) {
  const auto *header = static_cast<const Elf64_Ehdr *>(image);
  if (memcmp(image, ELFMAG, SELFMAG))
    return cudaErrorInvalidKernelImage;
  const size_t bytes = header->e_shoff + size_t(header->e_shnum) * header->e_shentsize;
  char path[] = "/tmp/gpuprim-cubin-XXXXXX";
  const int file = mkstemp(path);
  if (write(file, image, bytes) != ssize_t(bytes))
    fail({}, "cannot write %s: %m", path);
  close(file);
  *library = static_cast<cudaLibrary_t>(dlopen(path, RTLD_NOW));
  unlink(path);
  if (!*library)
    fail({}, "%s", dlerror());
  return cudaSuccess;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) { return dlclose(library), cudaSuccess; }

cudaError_t cudaLibraryGetKernel(cudaKernel_t *kernel, cudaLibrary_t library, const char *name) {
  *kernel = static_cast<cudaKernel_t>(dlsym(library, name));
  return *kernel ? cudaSuccess : cudaErrorSymbolNotFound;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *function) {
  *attributes = {};
  attributes->maxThreadsPerBlock = int(kernel_at(function).most_threads);
  attributes->numRegs = 32;
  attributes->ptxVersion = device.code;
  attributes->binaryVersion = device.capability;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *function, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
    return cudaSuccess;
  return value > device.shared_bytes ? cudaErrorInvalidValue
                                     : give(&kernel_at(function).most_dynamic_shared_bytes, value);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *, int, size_t) {
  return give(blocks, 1);
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  const Kernel &kernel = kernel_at(function);
  const Word threads = Word(block.x) * block.y * block.z;
  if (!threads || threads > kernel.most_threads || grid.x - 1 >= INT32_MAX || grid.y - 1 >= UINT16_MAX ||
      grid.z - 1 >= UINT16_MAX || shared_bytes > size_t(kernel.most_dynamic_shared_bytes))
    return cudaErrorInvalidConfiguration;
  if (device.code < 90 && shared_bytes > 64 << 10 && threads > 512)
    fail({}, "the ring kernel does nothing in code for a GPU before Hopper");
  if (const cudaError_t error = planned_error(function))
    return error;
  if (stream && stream->multiprocessors < MULTIPROCESSORS)
    __atomic_fetch_add(&device.confined_launches, 1, __ATOMIC_SEQ_CST);
  std::vector<std::vector<char>> copies;
  for (size_t i = 0; kernel.argument_bytes[i]; i++)
    copies.emplace_back(static_cast<char *>(arguments[i]),
                        static_cast<char *>(arguments[i]) + kernel.argument_bytes[i]);
  return enqueue(stream, [=]() mutable {
    std::vector<void *> pointers;
    for (std::vector<char> &copy : copies)
      pointers.push_back(copy.data());
    run_grid(kernel_at(function), grid, block, unsigned(shared_bytes), pointers.data());
  });
}

// The one attribute in use lets a kernel start early, which it never needs to.
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function, void **arguments) {
  if (config->numAttrs && device.code < 90)
    fail({}, "a kernel for a GPU before Hopper does not wait for the one that it overlaps");
  return cudaLaunchKernel(function, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes,
                          config->stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  return Word(grid.x) * grid.y * grid.z > stream->multiprocessors
             ? cudaErrorCooperativeLaunchTooLarge
             : cudaLaunchKernel(function, grid, block, arguments, shared_bytes, stream);
}
