#pragma once

// What the runtime needs from a device.

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "ir/any_stage.hpp"
#include "ir/capabilities.hpp"
#include "pixfuse/device.hpp"

namespace pixfuse::ir {

class Backend;

/// A stage, ready to run on one device. Any number of threads may run it at once.
class Kernel {
public:
    Kernel() = default;
    Kernel(const Kernel&) = delete;
    Kernel& operator=(const Kernel&) = delete;
    virtual ~Kernel() = default;

    /// Depends only on the stage and the sizes in `arguments`: not on pointers or thread counts.
    [[nodiscard]] virtual std::size_t scratch_bytes(const AnyArguments& arguments) const = 0;

    virtual void run(Backend& backend, const AnyArguments& arguments) const = 0;

    /// Does now any compiling that `run` would do, for data of any size.
    virtual void compile() const {}

    /// The generated source of each variant, if there is any. The usual one comes first.
    [[nodiscard]] virtual std::vector<std::string> sources() const { return {}; }
};

/// A kernel for one kind of stage, which is given only that kind's arguments. `Base` is a back end's own base class.
template <class Own, class Base = Kernel>
class KernelFor : public Base {
public:
    using Base::Base;

    [[nodiscard]] std::size_t scratch_bytes(const AnyArguments& arguments) const final {
        return scratch_for(std::get<Own>(arguments));
    }
    void run(Backend& backend, const AnyArguments& arguments) const final { run_on(backend, std::get<Own>(arguments)); }

    [[nodiscard]] virtual std::size_t scratch_for(const Own& arguments) const = 0;
    virtual void run_on(Backend& backend, const Own& arguments) const = 0;
};

/// Measures the work on one stream.
class Clock {
public:
    virtual ~Clock() = default;

    virtual void start() = 0;
    virtual double elapsed_seconds() = 0;
};

/// One stream of one device. The defaults are those of a device whose work is done when the call returns.
class Backend {
public:
    Backend() = default;
    Backend(const Backend&) = delete;
    Backend& operator=(const Backend&) = delete;
    virtual ~Backend() = default;

    [[nodiscard]] virtual Device device() const = 0;
    [[nodiscard]] virtual const Capabilities& capabilities() const = 0;
    [[nodiscard]] virtual NativeStream native() const { return nullptr; }

    /// The kernel serves every stream of the device. The stage must outlive it.
    [[nodiscard]] virtual std::unique_ptr<Kernel> make_kernel(const AnyStage& stage) const = 0;
    [[nodiscard]] virtual std::unique_ptr<Clock> make_clock() = 0;

    /// In stream order. Null if memory has run out.
    [[nodiscard]] virtual void* allocate(std::size_t bytes) = 0;
    virtual void release(void* data) noexcept = 0;

    virtual void synchronize() {}

    /// Orders this stream's later work after what `other` has been given.
    virtual void wait_for(Backend& other) { other.synchronize(); }

    [[nodiscard]] virtual bool capturing() const { return false; }
};

}  // namespace pixfuse::ir
