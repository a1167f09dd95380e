// A stand-in for NVIDIA's driver, with three GPUs. It aborts the process when a rule of the API is broken, or a rule that
// Lanework sets itself, and it runs no command before something waits for it. Kernels run on the host: see `device.h`.

#include "settings.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdint>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <memory>
#include <vector>

namespace {

struct Gpu {
    const char *name;
    int capability, is_integrated, shared_bytes;
    int holds = 0, lasting_error = 0;
    size_t used = 0;
};

Gpu gpus[] = {{"Simulated Tegra", 87, 1, 48 << 10}, {"Simulated Maxwell", 52, 0, 48 << 10}, {"Simulated Ampere", 80, 0, 163 << 10}};
thread_local std::vector<Gpu *> *contexts = new std::vector<Gpu *>;

struct Object {
    Gpu *gpu = contexts->back();
    bool is_alive = true;
    virtual ~Object() = default;
};
using Objects = std::vector<std::shared_ptr<Object>>;

struct Block : Object { size_t bytes; bool is_pinned; };
struct Stream : Object { std::deque<std::function<void()>> commands; uint64_t given = 0, done = 0; };
struct Event : Object { unsigned flags; std::shared_ptr<Stream> stream; uint64_t place; };
struct Module : Object {
    std::string source;
    void *library = nullptr;
    int dynamic_shared_bytes = 48 << 10;
};

auto &objects = *new std::map<uintptr_t, std::shared_ptr<Object>>;
auto &released = *new std::condition_variable_any;
bool is_initialised;

// The driver shuts down while the process exits, and other threads may still call it.
struct Exit { ~Exit() { std::lock_guard held(lock()); settings()["exited"] = 1; } } at_exit;

#define ENTER                                                    \
    std::unique_lock held(lock());                               \
    if (setting("exited")) return 4;                             \
    if (int code = injected(__func__)) return fail(code);

#define IN_CONTEXT                                               \
    ENTER RULE(!contexts->empty() && contexts->back()->holds);   \
    if (contexts->back()->lasting_error) return contexts->back()->lasting_error;

int fail(int code) {
    if (code == 700) contexts->back()->lasting_error = code;
    return code;
}

template <class T> T *make(void **handle) {
    auto object = std::make_shared<T>();
    objects[uintptr_t(*handle = object.get())] = object;
    return object.get();
}

template <class T> std::shared_ptr<T> get(const void *handle) {
    auto found = objects.find(uintptr_t(handle));
    auto object = found == objects.end() ? nullptr : std::dynamic_pointer_cast<T>(found->second);
    RULE(object && object->gpu == contexts->back());
    return object;
}

template <class T> int destroy(const void *handle) {
    get<T>(handle)->is_alive = false;
    objects.erase(uintptr_t(handle));
    return 0;
}

// The allocation that holds some bytes.
std::shared_ptr<Block> within(const void *address, size_t bytes, bool is_pinned) {
    auto after = objects.upper_bound(uintptr_t(address));
    RULE(bytes > 0 && after != objects.begin());
    uintptr_t start = std::prev(after)->first;
    auto block = get<Block>((void *)start);
    RULE(block->is_pinned == is_pinned && uintptr_t(address) + bytes <= start + block->bytes);
    return block;
}

size_t mapped(size_t bytes) { return (bytes + getpagesize() - 1) / getpagesize() * getpagesize(); }
size_t padded(size_t bytes) { return (bytes + 255) / 256 * 256; }

// A block starts with rubbish, and ends at a page that cannot be touched.
int allocate(void **address, size_t bytes, bool is_pinned) {
    RULE(bytes > 0);
    auto block = std::make_shared<Block>();
    if (!is_pinned && block->gpu->used + bytes > size_t(setting("free MiB", 8192)) << 20) return 2;
    char *start = (char *)mmap(0, mapped(bytes) + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    RULE(start != MAP_FAILED && mprotect(start + mapped(bytes), 1, PROT_NONE) == 0);
    *address = memset(start + mapped(bytes) - padded(bytes), 0xa5, std::min(bytes, size_t(1) << 20));
    block->bytes = bytes, block->is_pinned = is_pinned, block->gpu->used += is_pinned ? 0 : bytes;
    objects[uintptr_t(*address)] = block;
    return 0;
}

int release(void *address, bool is_pinned) {
    auto block = within(address, 1, is_pinned);
    block->gpu->used -= is_pinned ? 0 : block->bytes;
    munmap((char *)address + padded(block->bytes) - mapped(block->bytes), mapped(block->bytes) + 1);
    return destroy<Block>(address);
}

int queue(void *handle, Objects used, std::function<void()> command) {
    auto stream = get<Stream>(handle);
    stream->given++;
    stream->commands.push_back([=] {
        for (auto &object : used) RULE(object->is_alive);
        command();
    });
    return 0;
}

int copy(void *to, bool to_host, const void *from, bool from_host, size_t bytes, void *stream) {
    RULE(uintptr_t(to) >= uintptr_t(from) + bytes || uintptr_t(from) >= uintptr_t(to) + bytes);
    return queue(stream, {within(to, bytes, to_host), within(from, bytes, from_host)}, [=] { memcpy(to, from, bytes); });
}

template <class T> int set(T *to, T value, size_t count, void *stream) {
    RULE(uintptr_t(to) % sizeof(T) == 0);
    return queue(stream, {within(to, count * sizeof(T), false)}, [=] { std::fill_n(to, count, value); });
}

// Builds a module's source for the host, with checks for undefined behaviour.
void build(Module &module, const std::string &entry) {
    static int count;
    std::string base = FOLDER "/" + std::to_string(getpid()) + "-" + std::to_string(count++), source = module.source;
    const std::pair<std::string, std::string> spellings[] = {
        {"extern __shared__ u64 shared_words[];", "u64 *shared_words = dynamic_shared;"},
        {R"(asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x));)", "h = __builtin_bit_cast(u16, (_Float16)x);"},
        {R"(asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h));)", "x = __builtin_bit_cast(_Float16, h);"}};
    for (auto &[cuda, host] : spellings)
        if (size_t at = source.find(cuda); at != source.npos) source.replace(at, cuda.size(), host);
    bool cooperates = source.find("__syncthreads(") != source.npos || source.find("_sync(") != source.npos;
    std::ofstream(base + ".cpp") << "#include \"" SOURCES "/device.h\"\n" << source << "\nENTRY(" << entry << ", " << cooperates << ")\n";
    std::string command = "c++ -std=c++17 -w -shared -fPIC -ffp-contract=off -fno-strict-aliasing -fsanitize=undefined,float-cast-overflow"
                          " -fno-sanitize-recover=all '" + base + ".cpp' -o '" + base + ".so'";
    RULE(system(command.c_str()) == 0 && (module.library = dlopen((base + ".so").c_str(), RTLD_NOW)));
    unlink((base + ".cpp").c_str()), unlink((base + ".so").c_str());
}

}  // namespace

extern "C" {

// What the tests call.

void simSet(const char *name, int value) {
    std::lock_guard held(lock());
    settings()[name] = value;
    released.notify_all();
}

int simGet(const char *name) {
    std::lock_guard held(lock());
    if (!strcmp(name, "objects")) return objects.size() + gpus[0].holds + gpus[1].holds + gpus[2].holds;
    return setting(name);
}

// The driver's API.

int cuGetErrorName(int code, const char **name) {
    static auto &names = *new std::map<int, const char *>{
        {1, "CUDA_ERROR_INVALID_VALUE"}, {2, "CUDA_ERROR_OUT_OF_MEMORY"}, {4, "CUDA_ERROR_DEINITIALIZED"},
        {100, "CUDA_ERROR_NO_DEVICE"}, {700, "CUDA_ERROR_ILLEGAL_ADDRESS"}};
    *name = names.count(code) ? names.at(code) : nullptr;
    return !*name;
}
int cuGetErrorString(int, const char **text) { return *text = "it was simulated", 0; }

int cuInit(unsigned flags) { ENTER RULE(flags == 0); return is_initialised = true, 0; }
int cuDriverGetVersion(int *version) { ENTER return *version = setting("driver", 12080), 0; }
int cuDeviceGetCount(int *count) { ENTER RULE(is_initialised); return *count = setting("gpus", 3), 0; }
int cuDeviceGet(int *device, int ordinal) { ENTER RULE(0 <= ordinal && ordinal < 3); return *device = ordinal, 0; }
int cuDeviceGetName(char *name, int length, int device) { ENTER return snprintf(name, length, "%s", gpus[device].name), 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int) { ENTER return *bytes = size_t(8) << 30, 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    ENTER const Gpu &gpu = gpus[device];
    const std::map<int, int> values{
        {1, 1024}, {8, 48 << 10}, {16, 4}, {18, gpu.is_integrated}, {20, setting("compute mode")}, {39, 2048},
        {75, gpu.capability / 10}, {76, gpu.capability % 10}, {97, gpu.shared_bytes}};
    return *value = values.at(attribute), 0;
}

int cuDevicePrimaryCtxRetain(Gpu **context, int device) { ENTER return (*context = &gpus[device])->holds++, 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { ENTER RULE(gpus[device].holds-- > 0); return 0; }
int cuCtxPushCurrent_v2(Gpu *context) { ENTER RULE(context->holds > 0); return contexts->push_back(context), 0; }
int cuCtxPopCurrent_v2(Gpu **context) { ENTER RULE(!contexts->empty()); return *context = contexts->back(), contexts->pop_back(), 0; }
int cuCtxGetCurrent(Gpu **context) { ENTER return *context = contexts->empty() ? nullptr : contexts->back(), 0; }

int cuStreamCreate(void **stream, unsigned flags) { IN_CONTEXT RULE(flags == 1); return make<Stream>(stream), 0; }
int cuStreamQuery(void *stream) { IN_CONTEXT return get<Stream>(stream)->commands.empty() ? 0 : 600; }
int cuStreamDestroy_v2(void *stream) { IN_CONTEXT return destroy<Stream>(stream); }

int cuMemAlloc_v2(void **address, size_t bytes) { IN_CONTEXT return allocate(address, bytes, false); }
int cuMemHostAlloc(void **address, size_t bytes, unsigned) { IN_CONTEXT return allocate(address, bytes, true); }
int cuMemFree_v2(void *address) { IN_CONTEXT return release(address, false); }
int cuMemFreeHost(void *address) { IN_CONTEXT return release(address, true); }

int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t bytes, void *stream) { IN_CONTEXT return copy(to, false, from, true, bytes, stream); }
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes, void *stream) { IN_CONTEXT return copy(to, true, from, false, bytes, stream); }
int cuMemcpyDtoDAsync_v2(void *to, void *from, size_t bytes, void *stream) { IN_CONTEXT return copy(to, false, from, false, bytes, stream); }
int cuMemsetD8Async(uint8_t *to, uint8_t value, size_t count, void *stream) { IN_CONTEXT return set(to, value, count, stream); }
int cuMemsetD16Async(uint16_t *to, uint16_t value, size_t count, void *stream) { IN_CONTEXT return set(to, value, count, stream); }
int cuMemsetD32Async(uint32_t *to, uint32_t value, size_t count, void *stream) { IN_CONTEXT return set(to, value, count, stream); }

// An image is its kind, its architecture and its source, as `nvrtc.cpp` writes them.
int cuModuleLoadDataEx(void **module, const char *image, unsigned count, const int *options, void **values) {
    IN_CONTEXT RULE(count == 2 && options[0] == 5 && options[1] == 6);
    if (setting("no room for code")) return 2;
    int number, start, capability = contexts->back()->capability;
    bool is_ptx = sscanf(image, "compute_%d %n", &number, &start) == 1;
    RULE(is_ptx ? number <= capability : sscanf(image, "\177ELFsm_%d %n", &number, &start) == 1 && number == capability);
    if (is_ptx && setting("bad PTX")) return snprintf((char *)values[0], size_t(values[1]), "line 1: no such instruction"), 218;
    make<Module>(module)->source = image + start;
    return 0;
}

int cuModuleGetFunction(void **function, void *module, const char *name) { IN_CONTEXT return build(*get<Module>(module), name), *function = module, 0; }
int cuModuleUnload(void *module) { IN_CONTEXT return destroy<Module>(module); }

int cuFuncGetAttribute(int *value, int attribute, void *function) {
    IN_CONTEXT get<Module>(function);
    return *value = std::map<int, int>{{0, setting("most items", 1024)}, {1, 0}, {3, 16}}.at(attribute), 0;
}

int cuFuncSetAttribute(void *function, int attribute, int value) {
    IN_CONTEXT RULE(attribute == 8 && value <= contexts->back()->shared_bytes);
    return get<Module>(function)->dynamic_shared_bytes = value, 0;
}

int cuLaunchKernel(void *function, unsigned x, unsigned y, unsigned z, unsigned i, unsigned j, unsigned k, unsigned shared,
                   void *stream, void **arguments, void **extra) {
    IN_CONTEXT auto module = get<Module>(function);
    RULE(x - 1 < 0x7fffffff && y - 1 < 65535 && z - 1 < 65535 && !extra);
    RULE(i - 1 < 1024 && j - 1 < 1024 && k - 1 < 64 && i * j * k <= 1024 && int(shared) <= module->dynamic_shared_bytes);
    // A size for each parameter, which is negative for a pointer, and then 0.
    auto sizes = (const int *(*)())dlsym(module->library, "sizes");
    std::vector<uint64_t> values;
    Objects used{module};
    int bytes = 0;
    for (const int *size = sizes(); *size; size++) {
        memcpy(&values.emplace_back(), *arguments++, abs(*size));
        if (*size < 0) used.push_back(within((void *)values.back(), 1, false));
        bytes = (bytes + abs(*size) - 1) / abs(*size) * abs(*size) + abs(*size);
    }
    RULE(bytes <= 4096);
    auto run = (void (*)(const uint64_t *, const unsigned *))dlsym(module->library, "run");
    return queue(stream, used, [=] {
        const unsigned shape[] = {x, y, z, i, j, k, shared};
        run(values.data(), shape);
    });
}

int cuEventCreate(void **event, unsigned flags) { IN_CONTEXT return make<Event>(event)->flags = flags, 0; }
int cuEventDestroy_v2(void *event) { IN_CONTEXT return destroy<Event>(event); }

int cuEventRecord(void *handle, void *stream) {
    IN_CONTEXT auto event = get<Event>(handle);
    event->stream = get<Stream>(stream), event->place = event->stream->given;
    return 0;
}

int cuEventSynchronize(void *handle) {
    IN_CONTEXT auto event = get<Event>(handle);
    // Without this flag the driver would spin.
    RULE(event->flags & 1 && event->stream);
    released.wait(held, [] { return !setting("hold"); });
    for (Stream &stream = *event->stream; stream.done < event->place; stream.done++) {
        stream.commands.front()();
        stream.commands.pop_front();
    }
    return 0;
}

// Each command takes 1.5 ms.
int cuEventElapsedTime(float *milliseconds, void *from, void *to) {
    IN_CONTEXT auto start = get<Event>(from), end = get<Event>(to);
    RULE(!((start->flags | end->flags) & 2) && start->stream && end->stream && end->stream->done >= end->place);
    return *milliseconds = 1.5 * (end->place - start->place), 0;
}
}
