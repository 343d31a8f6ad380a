// A libcuda.so.1 that describes GPUs and runs nothing. A context is the address of its GPU's architecture.

#include <cstdint>
#include <cstring>
#include <map>
#include <string_view>
#include <vector>

namespace {

int version = 0;
std::vector<int> architectures;
thread_local std::vector<int*> contexts{nullptr};

template <class T, class Value>
int give(T* result, Value value) {
    *result = static_cast<T>(value);
    return 0;
}

int attribute(int* value, int name, int device) {
    const int architecture = architectures.at(device);
    return give(value, name == 75 ? architecture / 10 : name == 76 ? architecture % 10 : 1);
}

template <class Function>
void* entry(Function function) {
    return reinterpret_cast<void*>(+function);
}

}  // namespace

extern "C" {

void stand_in_for(int driver_version, const std::vector<int>& gpus) {
    version = driver_version;
    architectures = gpus;
}

/// What `cudaSetDevice` does.
int stand_in_select(int device) { return give(&contexts.back(), &architectures.at(device)); }

// NOLINTNEXTLINE(readability-identifier-naming)
int cuGetProcAddress_v2(const char* name, void** function, int /*version*/, std::uint64_t /*flags*/, int* /*status*/) {
    constexpr int invalid_context = 201;
    static const std::map<std::string_view, void*> functions{
        {"cuDriverGetVersion", entry([](int* out) { return give(out, version); })},
        {"cuDeviceGetCount", entry([](int* out) { return give(out, architectures.size()); })},
        {"cuDeviceGet", entry([](int* out, int index) { return give(out, index); })},
        {"cuDeviceGetName",
         entry([](char* out, int size, int) { return give(std::strncpy(out, "A GPU", size) + 5, 0); })},
        {"cuDeviceGetAttribute", entry(attribute)},
        {"cuDevicePrimaryCtxRetain", entry([](int** out, int device) { return give(out, &architectures.at(device)); })},
        {"cuCtxGetCurrent", entry([](int** out) { return give(out, contexts.back()); })},
        {"cuCtxSetCurrent", entry([](int* context) { return give(&contexts.back(), context); })},
        {"cuCtxPushCurrent", entry([](int* context) { return give(&contexts.emplace_back(), context); })},
        {"cuCtxPopCurrent", entry([](int**) { return contexts.pop_back(), 0; })},
        {"cuCtxGetDevice", entry([](int* out) {
             return contexts.back() == nullptr ? invalid_context : give(out, contexts.back() - architectures.data());
         })},
    };
    const auto found = functions.find(name);
    return give(function, found != functions.end() ? found->second : entry([] { return 0; }));
}
}
