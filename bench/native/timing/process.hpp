#pragma once

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <exception>
#include <functional>
#include <memory>
#include <system_error>

namespace bench {

/// A plain value that child processes can change for their parent.
template <class T>
std::shared_ptr<T> share_with_children() {
    void* memory = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(), "mmap");
    }
    return {new (memory) T{}, [](T* value) { munmap(value, sizeof(T)); }};
}

/// Runs `work` in a child process, and says whether it finished. The parent must not have started CUDA.
inline bool run_in_child(const std::function<void()>& work) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child < 0) {
        throw std::system_error(errno, std::generic_category(), "fork");
    }
    if (child == 0) {
        int status = 0;
        try {
            work();
        } catch (const std::exception& error) {
            std::fprintf(stderr, "pixfuse_bench: %s\n", error.what());
            status = 1;
        }
        std::fflush(nullptr);
        _exit(status);
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status)) {
        std::fprintf(stderr, "pixfuse_bench: a child process died of signal %d\n", WTERMSIG(status));
    }
    return status == 0;
}

}  // namespace bench
