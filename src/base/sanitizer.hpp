#pragma once

namespace pixfuse {

/// Memory that is kept for reuse, or rounded up, would hide faults from AddressSanitizer.
#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool address_sanitizer = true;
#elif defined(__has_feature)
inline constexpr bool address_sanitizer = __has_feature(address_sanitizer);
#else
inline constexpr bool address_sanitizer = false;
#endif

}  // namespace pixfuse
