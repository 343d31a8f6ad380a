#pragma once

#include <optional>
#include <string>

#include "timing/agreement.hpp"
#include "timing/method.hpp"

namespace bench {

struct Peer {
    Call call;  ///< Empty if it has no such function.

    /// Where it leaves its results, in the case's order, if not in the frame's outputs. It may give only the first few.
    std::vector<px::AnyView> results{};

    /// Some of NPP's totals are kept in f32. Empty if it computes something else, and is timed but not compared.
    std::optional<Tolerance> tolerance = Tolerance{.relative = 1e-4};
};

/// NPP's way to compute a case, for frames like this one, with its scratch allocated beforehand.
Peer npp_peer(const px::Stream& stream, const Case& test, const Frame& frame);

/// Empty in a build without NPP, which has no peers.
std::string npp_version();

}  // namespace bench
