#pragma once

// Every public operation, with its options drawn at random.

#include <functional>
#include <string>
#include <vector>

#include "cases.hpp"
#include "pixfuse/statistics.hpp"
#include "sweep/random.hpp"

namespace bench {

struct Picture {
    px::DType dtype;
    px::Shape shape;
};

/// What an operation takes beside its images.
enum class Takes : std::uint8_t { nothing, mask, regions_too };

struct Operation {
    /// As Python calls it: the function, and its keywords as the members of a JSON object.
    std::string name;
    std::string keywords;
    std::vector<Picture> inputs;
    std::function<Exprs(Views, const px::Selection&)> build;
    Takes takes = Takes::nothing;
    /// Otherwise it is a filter or a transcendental function, which may be compute-bound.
    bool memory_bound = true;
    /// The least number of times that it must read its inputs.
    int passes = 1;
};

/// One of several options, with its name in Python.
template <class T>
using Named = std::pair<const char*, T>;

/// A function of `count` images that gives one.
template <class F>
Operation image_function(std::string name, const Picture& x, int count, F function, std::string keywords = "") {
    return {std::move(name), std::move(keywords), std::vector(count, x),
            [=](Views v, const px::Selection&) { return Exprs{function(v)}; }};
}

inline Operation with_arithmetic(Operation operation) {
    operation.memory_bound = false;
    return operation;
}

/// The results of a group such as `MeanStd`.
template <class Group>
Exprs listed(const Group& group) {
    Exprs results;
    group.map([&](const px::Expr& result) { return results.push_back(result), 0; });
    return results;
}

Operation draw_linear_filter(Random& random, const Picture& x);
Operation draw_nonlinear_filter(Random& random, const Picture& x);
Operation draw_colour(Random& random, const Picture& x);

/// An operation on images like `x`. It may refuse their dtype or channels when it is built.
Operation draw_operation(Random& random, const Picture& x);

}  // namespace bench
