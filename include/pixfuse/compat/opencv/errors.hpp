#pragma once

// Every failure leaves these headers as a `cv::Exception`, in the name of the function that the program called.

#include <opencv2/core.hpp>
#include <string>

#include "pixfuse/error.hpp"

namespace pixfuse::cvcompat::detail {

[[noreturn]] inline void fail(const char* function, const std::string& message,
                              cv::Error::Code code = cv::Error::StsBadArg) {
    cv::error(code, message, function, "pixfuse/compat/opencv.hpp", 0);
}

[[noreturn]] inline void fail(const char* function, const pixfuse::Error& error) {
    const auto code = dynamic_cast<const InvalidArgument*>(&error) != nullptr ? cv::Error::StsBadArg
                      : dynamic_cast<const OutOfMemory*>(&error) != nullptr   ? cv::Error::StsNoMem
                      : dynamic_cast<const DeviceError*>(&error) != nullptr   ? cv::Error::GpuApiCallError
                                                                              : cv::Error::StsInternal;
    fail(function, error.what(), code);
}

template <class Work>
auto translating_errors(const char* function, const Work& work) {
    try {
        return work();
    } catch (const pixfuse::Error& error) {
        fail(function, error);
    }
}

/// "480 rows x 640 columns of CV_8UC3".
inline std::string describe(cv::Size size, int type) {
    return cv::format("%d rows x %d columns of %s", size.height, size.width, cv::typeToString(type).c_str());
}

}  // namespace pixfuse::cvcompat::detail
