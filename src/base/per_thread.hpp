#pragma once

#include <utility>

namespace pixfuse {

/// The calling thread's own `T`. Unlike a `thread_local`, it can be used by the destructors of statics, which run after
/// the main thread's objects have gone: they get a new one.
template <class T>
T& per_thread() {
    thread_local T* object = nullptr;
    if (object == nullptr) {
        struct Owner {
            ~Owner() { delete std::exchange(object, nullptr); }
        };
        thread_local const Owner owner;
        object = new T();
    }
    return *object;
}

}  // namespace pixfuse
