#include "cuda/jit/jit.hpp"

#include <fmt/ranges.h>

#include <map>
#include <mutex>
#include <set>
#include <string_view>

#include "cuda/jit/disk_cache.hpp"

namespace pixfuse::cuda {
namespace {

std::string_view embedded_file(std::string_view name) {
    static const auto& files = *new std::map<std::string_view, std::string_view>{
#include "cuda/embedded_files.inc"
    };
    return files.at(name);
}

void append_with_includes(std::string& whole, std::string_view text, std::set<std::string_view>& included) {
    constexpr std::string_view directive = "#include \"";
    while (!text.empty()) {
        const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
        text.remove_prefix(line.size());
        if (line.starts_with(directive)) {
            const std::string_view name = line.substr(directive.size(), line.rfind('"') - directive.size());
            if (included.insert(name).second) {
                append_with_includes(whole, embedded_file(name), included);
            }
        } else if (!line.starts_with("#pragma once")) {
            whole += line;
        }
    }
}

std::string binary_for(const Gpu& gpu, const std::string& source) {
    const Nvrtc& nvrtc = Nvrtc::get(driver().version, gpu.info.architecture);
    const std::vector<std::string> options = nvrtc.options(nvrtc.target_for(gpu.info.architecture));
    const std::string whole = with_includes(source);
    const std::string key = fmt::format("NVRTC {} {}\n{}", nvrtc.version(), fmt::join(options, " "), whole);
    const DiskCache cache = DiskCache::for_user();
    std::optional<std::string> binary = cache.find(key);
    if (!binary) {
        binary = compile_without_spills(nvrtc, whole, options).binary;
        cache.store(key, *binary);
    }
    return *binary;
}

/// Each has its own lock, so different kernels compile side by side and the same one compiles once.
struct Entry {
    explicit Entry(const Gpu& on) : gpu(on) {}
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() {
        if (module != nullptr) {
            clean_up([&] { OutsideCapture(gpu)->cuModuleUnload(module); });
        }
    }

    const Gpu& gpu;
    std::mutex mutex;
    Module module = nullptr;
};

class Registry {
public:
    static Registry& get() {
        static Registry& instance = *new Registry;
        return instance;
    }

    std::shared_ptr<Entry> entry_for(const Gpu& gpu, const std::string& source) {
        const std::lock_guard lock(mutex_);
        std::shared_ptr<Entry>& entry = entries_[{gpu.info.index, source}];
        return entry ? entry : entry = std::make_shared<Entry>(gpu);
    }

    void unload_unused(const Gpu& gpu) {
        release_kept();
        // Destroyed after the lock is released.
        std::vector<std::shared_ptr<Entry>> unused;
        const std::lock_guard lock(mutex_);
        std::erase_if(entries_, [&](const auto& entry) {
            return entry.first.first == gpu.info.index && entry.second.use_count() == 1 &&
                   (unused.push_back(entry.second), true);
        });
    }

    std::size_t size() {
        const std::lock_guard lock(mutex_);
        return entries_.size();
    }

private:
    std::mutex mutex_;
    std::map<std::pair<int, std::string>, std::shared_ptr<Entry>> entries_;
};

}  // namespace

std::string with_includes(const std::string& source) {
    std::string whole;
    std::set<std::string_view> included;
    append_with_includes(whole, source, included);
    return whole;
}

Nvrtc::Output compile_without_spills(const Nvrtc& nvrtc, const std::string& whole_source,
                                     std::vector<std::string> options) {
    Nvrtc::Output output = nvrtc.compile(whole_source, options);
    if (output.log.find("are spilled") == std::string::npos) {
        return output;
    }
    options.emplace_back("-DPIXFUSE_ALL_REGISTERS");
    return nvrtc.compile(whole_source, options);
}

Module Modules::load(const Gpu& gpu, const std::string& source) {
    const std::shared_ptr<Entry> entry = Registry::get().entry_for(gpu, source);
    const std::lock_guard lock(entry->mutex);
    if (entry->module == nullptr) {
        const std::string binary = binary_for(gpu, source);
        Registry::get().unload_unused(gpu);
        const OutsideCapture api(gpu);
        Module module = nullptr;
        Result result = api->cuModuleLoadData(&module, binary.c_str());
        if (result == error_out_of_memory && api->cuMemPoolTrimTo(gpu.pool, 0) == success) {
            result = api->cuModuleLoadData(&module, binary.c_str());
        }
        check(result, "load a kernel");
        entry->module = module;
    }
    loaded_->push_back(entry);
    return entry->module;
}

std::size_t Modules::count() { return Registry::get().size(); }

}  // namespace pixfuse::cuda
