#pragma once

// What a recipe for NPP is written with.

#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <nppdefs.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "baselines/npp.hpp"

namespace bench::npp {

inline void check(NppStatus status) {
    if (status < NPP_SUCCESS) {
        throw std::runtime_error(fmt::format("NPP returned status {}", static_cast<int>(status)));
    }
}

inline void check(cudaError_t error) {
    if (error != cudaSuccess) {
        throw std::runtime_error(cudaGetErrorString(error));
    }
}

inline NppStreamContext context_of(const px::Stream& stream) {
    NppStreamContext context{};
    context.hStream = stream.native();
    context.nCudaDeviceId = stream.device().index;
    const auto attribute = [&](cudaDeviceAttr which) {
        int value = 0;
        check(cudaDeviceGetAttribute(&value, which, context.nCudaDeviceId));
        return value;
    };
    context.nMultiProcessorCount = attribute(cudaDevAttrMultiProcessorCount);
    context.nMaxThreadsPerMultiProcessor = attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
    context.nMaxThreadsPerBlock = attribute(cudaDevAttrMaxThreadsPerBlock);
    context.nSharedMemPerBlock = attribute(cudaDevAttrMaxSharedMemoryPerBlock);
    context.nCudaDevAttrComputeCapabilityMajor = attribute(cudaDevAttrComputeCapabilityMajor);
    context.nCudaDevAttrComputeCapabilityMinor = attribute(cudaDevAttrComputeCapabilityMinor);
    check(cudaStreamGetFlags(context.hStream, &context.nStreamFlags));
    return context;
}

/// An image as NPP takes it. The pointer becomes whichever type the function declares.
struct Plane {
    struct Pointer {
        void* address;

        template <class T>
        operator T*() const {
            return static_cast<T*>(address);
        }
    };

    Pointer data;
    int step;

    explicit Plane(const px::AnyView& view) : data{view.data}, step(static_cast<int>(view.strides.row)) {}
};

inline Plane in(const Frame& frame, int index = 0) { return Plane(frame.inputs[index]); }
inline Plane out(const Frame& frame, int index = 0) { return Plane(frame.outputs[index].view); }
inline NppiSize size_of(const px::Shape& shape) {
    return {static_cast<int>(shape.width), static_cast<int>(shape.height)};
}

/// Collects the NPP calls of one case, and the device memory that they need.
class Chain {
public:
    Chain(const px::Stream& stream, const Frame& frame)
        : context(context_of(stream)), size(size_of(frame.inputs[0].shape)), stream_(stream), frame_(frame) {}

    template <class T>
    T* allocate(std::size_t count = 1) {
        const auto bytes = static_cast<std::int64_t>(std::max<std::size_t>(count, 1) * sizeof(T));
        return static_cast<T*>(memory_.emplace_back(stream_, px::Shape{1, bytes}, px::DType::u8).view().data);
    }

    template <class T>
    const T* upload(const std::vector<T>& values) {
        T* data = allocate<T>(values.size());
        check(cudaMemcpyAsync(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice, context.hStream));
        stream_.synchronize();
        return data;
    }

    /// One channel of the input's size, to pass from step to step.
    template <class T>
    Plane temporary() {
        return Plane(memory_.emplace_back(stream_, px::Shape{size.height, size.width}, px::dtype_of<T>).view());
    }

    /// Leaves the frame's other outputs out of the comparison.
    void compare_first_output() { results_ = {frame_.outputs[0].view}; }

    /// Memory for the case's next result.
    template <class T>
    T* result(px::Shape shape = {1, 1}) {
        T* data = allocate<T>(shape.samples());
        results_.push_back(px::AnyView::interleaved(data, px::dtype_of<T>, shape, {.device = stream_.device()}));
        return data;
    }

    template <class Query, class... More>
    Npp8u* scratch(Query query, More... more) {
        std::size_t bytes = 0;
        check(query(size, more..., &bytes, context));
        return allocate<Npp8u>(bytes);
    }

    /// Adds `step(frame, size, context)`, which returns NPP's status.
    template <class Launch>
    void then(Launch step) {
        steps_.emplace_back([step, size = size, context = context](const Frame& f) { check(step(f, size, context)); });
    }

    Peer finish() {
        const auto call = [steps = steps_, memory = memory_](const Frame& frame) {
            for (const Call& step : steps) {
                step(frame);
            }
        };
        return {call, results_, tolerance};
    }

    NppStreamContext context;
    NppiSize size;
    std::optional<Tolerance> tolerance = Peer().tolerance;

private:
    px::Stream stream_;
    Frame frame_;
    std::vector<px::Image> memory_;
    std::vector<px::AnyView> results_;
    std::vector<Call> steps_;
};

using Context = const NppStreamContext&;

/// A function from the first input to the first output, with any numbers that it takes after the size.
template <auto function, auto... more>
void map(Chain& chain) {
    chain.then([](const Frame& f, NppiSize size, Context c) {
        return function(in(f).data, in(f).step, out(f).data, out(f).step, size, more..., c);
    });
}

/// For the name of a case, the functions that add its steps.
using Recipes = std::map<std::string_view, std::vector<void (*)(Chain&)>>;

Recipes filter_recipes();

}  // namespace bench::npp
