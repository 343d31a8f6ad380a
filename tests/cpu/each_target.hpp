#pragma once

#include <gtest/gtest.h>

#include "cpu/targets.hpp"
#include "pixfuse/device.hpp"

namespace pixfuse::cpu {

/// Runs `check` on every instruction set that this processor has.
template <class Check>
void on_each_target(Check check) {
    for (const std::string& target : targets()) {
        SCOPED_TRACE(target);
        select_target(target);
        EXPECT_EQ(cpu_info().simd, target);
        check();
    }
    select_target("");
}

}  // namespace pixfuse::cpu
