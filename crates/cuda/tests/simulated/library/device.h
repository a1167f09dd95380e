// What lets the host's compiler build a kernel in CUDA, and run it. Groups run one after another. The items of a group
// that cooperates are fibers, and each warp runs on until its next barrier, so a barrier that is missing shows.

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define RULE(condition) \
    if (!(condition)) fprintf(stderr, "broken rule of kernels: %s\n", #condition), __builtin_abort()

#define __global__
#define __device__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(items) bounded() { RULE(sim::count == items); } extern "C" void

#define MATHS(name) \
    template <class... A> double name(A... x) { return __builtin_##name(x...); } \
    template <class... A> float name##f(A... x) { return __builtin_##name##f(x...); }
MATHS(fabs) MATHS(sqrt) MATHS(floor) MATHS(ceil) MATHS(trunc) MATHS(rint) MATHS(fma) MATHS(exp) MATHS(log)

#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }

#define ATOMIC(name, updated) \
    template <class T, class U> T atomic##name(T *p, U given) { T old = *p, x = given; return *p = updated, old; }
ATOMIC(Add, old + x) ATOMIC(Exch, x) ATOMIC(And, old & x) ATOMIC(Or, old | x) ATOMIC(Xor, old ^ x)
ATOMIC(Min, x < old ? x : old) ATOMIC(Max, x > old ? x : old)
template <class T, class U, class V> T atomicCAS(T *p, U expected, V x) { T old = *p; return *p = old == T(expected) ? T(x) : old, old; }

// A GPU flushes the subnormals of this one.
inline float atomicAdd(float *p, float x) {
    auto flush = [](float x) { return __builtin_isnormal(x) || !__builtin_isfinite(x) ? x : x * 0.0f; };
    float old = *p;
    return *p = flush(flush(old) + flush(x)), old;
}

static struct { unsigned x, y, z; } threadIdx, blockIdx;
static unsigned long long dynamic_shared[163 << 7];

namespace sim {

enum Place { RUNNING, AT_WARP, AT_BARRIER, DONE };

struct Item { ucontext_t fiber; Place place; int line; unsigned long long offer; };

static Item items[1024];
static ucontext_t scheduler;
static unsigned count, me;
static const unsigned *shape;
static const unsigned long long *values;
static unsigned long long offers[32];

static void become(unsigned item) {
    me = item;
    threadIdx = {me % shape[3], me / shape[3] % shape[4], me / shape[3] / shape[4]};
}

static void wait(Place place, int line) {
    items[me].place = place, items[me].line = line;
    swapcontext(&items[me].fiber, &scheduler);
}

// Waits until every lane of the warp has made its offer, and gives their number.
static unsigned meet(unsigned mask, unsigned long long offer, int line) {
    unsigned lanes = count - me / 32 * 32 < 32 ? count % 32 : 32;
    RULE(mask == (1ull << lanes) - 1);
    items[me].offer = offer;
    return wait(AT_WARP, line), lanes;
}

template <class T> T shuffle(unsigned mask, T x, int lane, int line) {
    unsigned long long bits = 0;
    memcpy(&bits, &x, sizeof x);
    unsigned lanes = meet(mask, bits, line);
    bits = (lane & 31) < lanes ? offers[lane & 31] : 0xa5a5a5a5a5a5a5a5;
    return memcpy(&x, &bits, sizeof x), x;
}

static unsigned ballot(unsigned mask, bool holds, int line) {
    unsigned bits = 0;
    for (unsigned lane = meet(mask, holds, line); lane--;) bits |= offers[lane] << lane;
    return bits;
}

static bool are_together(unsigned first, unsigned end) {
    for (unsigned item = first; item < end; item++)
        if (items[item].place != items[first].place || items[item].line != items[first].line) return false;
    return true;
}

static void cooperate(void (*kernel)()) {
    const size_t STACK = 1 << 20;
    static char *stacks = (char *)mmap(0, count * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    static void (*body)() = kernel;
    for (unsigned item = 0; item < count; item++) {
        ucontext_t &fiber = items[item].fiber;
        getcontext(&fiber);
        fiber.uc_stack = {stacks + item * STACK, 0, STACK};
        makecontext(&fiber, [] { body(), wait(DONE, 0); }, 0);
    }
    do {
        for (unsigned first = 0; first < count; first += 32) {
            unsigned end = first + 32 < count ? first + 32 : count;
            do {
                for (unsigned item = first; item < end; item++) become(item), swapcontext(&scheduler, &items[item].fiber);
                RULE(are_together(first, end));
                for (unsigned item = first; item < end; item++) offers[item - first] = items[item].offer;
            } while (items[first].place == AT_WARP);
        }
        RULE(are_together(0, count));
    } while (items[0].place != DONE);
}

template <class T> constexpr int size = sizeof(T);
template <class T> constexpr int size<T *> = -8;

template <class... A> const int *sizes(void (*)(A...)) {
    static const int all[] = {size<A>..., 0};
    return all;
}

template <class... A> void call(void (*kernel)(A...)) {
    // Braces keep the arguments in order.
    struct Call { Call(void (*kernel)(A...), A... arguments) { kernel(arguments...); } };
    const unsigned long long *next = values;
    Call{kernel, (A)*next++...};
}

static void launch(void (*kernel)(), bool cooperates) {
    for (blockIdx.z = 0; blockIdx.z < shape[2]; blockIdx.z++)
        for (blockIdx.y = 0; blockIdx.y < shape[1]; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < shape[0]; blockIdx.x++) {
                memset(dynamic_shared, 0xa5, shape[6]);
                if (cooperates) cooperate(kernel);
                else for (unsigned item = 0; item < count; item++) become(item), kernel();
            }
    for (unsigned word = (shape[6] + 7) / 8; word < sizeof dynamic_shared / 8 && shape[6]; word++) RULE(!dynamic_shared[word]);
}

}  // namespace sim

#define __syncthreads() sim::wait(sim::AT_BARRIER, __LINE__)
#define __shfl_sync(mask, x, lane) sim::shuffle(mask, x, lane, __LINE__)
#define __ballot_sync(mask, holds) sim::ballot(mask, holds, __LINE__)
#define __any_sync(mask, holds) int(sim::ballot(mask, holds, __LINE__) != 0)

// What the driver calls. A shape is the groups along x, y and z, their items, and the bytes of dynamic shared memory.
#define ENTRY(kernel, cooperates)                                                                       \
    extern "C" const int *sizes() { return sim::sizes(kernel); }                                        \
    extern "C" void run(const unsigned long long *values, const unsigned *shape) {                      \
        sim::values = values, sim::shape = shape, sim::count = shape[3] * shape[4] * shape[5];          \
        bounded();                                                                                      \
        sim::launch([] { sim::call(kernel); }, cooperates);                                             \
    }
