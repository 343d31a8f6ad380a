#include "cpu/simd/config.hpp"

#include <hwy/targets.h>

#include "base/fail.hpp"
#include "cpu/simd/loops.hpp"
#include "cpu/targets.hpp"
#include "cpu/threads.hpp"
#include "pixfuse/device.hpp"

namespace pixfuse::cpu {
namespace {

std::string name_of_target(std::int64_t target) { return target == HWY_AVX3 ? "AVX-512" : hwy::TargetName(target); }

const std::vector<std::int64_t>& usable_targets() {
    // Kept from the first call, because choosing a target hides the others. Highway may call the fallback EMU128.
    static const auto& usable = *new auto([] {
        std::vector<std::int64_t> list;
        for (std::int64_t rest = (hwy::SupportedTargets() | HWY_STATIC_TARGET) & HWY_TARGETS; rest != 0;
             rest &= rest - 1) {
            list.push_back(rest & -rest);
        }
        return list;
    }());
    return usable;
}

}  // namespace

std::vector<std::string> targets() {
    std::vector<std::string> names;
    for (const std::int64_t target : usable_targets()) {
        names.push_back(name_of_target(target));
    }
    return names;
}

void select_target(std::string_view name) {
    for (const std::int64_t target : usable_targets()) {
        if (name.empty() || name == name_of_target(target)) {
            hwy::SetSupportedTargetsForTest(name.empty() ? 0 : target);
            return;
        }
    }
    fail("select_target", "\"{}\" is not a target that this build and this processor share", name);
}

}  // namespace pixfuse::cpu

namespace pixfuse {

CpuInfo cpu_info() { return {cpu::name_of_target(cpu::current_target()), cpu::thread_count()}; }

}  // namespace pixfuse
