#pragma once

#include <algorithm>
#include <vector>

#include "binding/call.hpp"
#include "binding/tree.hpp"

namespace pixfuse::python {

/// The expressions of a tree, and the arrays involved, which are on one device.
struct Work {
    Work(const char* name, nb::handle results) : operation(name) {
        walk(results, [&](nb::handle leaf) {
            const Expression* expression = as_expression(leaf);
            if (expression == nullptr) {
                Argument{operation, "a result"}.bad_type("must be an expression, but has type {}", class_of(leaf));
            }
            exprs.push_back(expression->expr);
            axes.push_back(expression->axes);
            for (const auto& source : expression->sources) {
                add(*source, "an operand");
            }
        });
    }

    void add(Source& source, const char* name) {
        const bool is_excused = source.may_be_on_host && !source.array.device.is_cuda();
        if (!sources.empty() && source.array.device != device() && !is_excused) {
            Argument{operation, name}.bad_value("is on {}, but an operand is on {}; move them to one device",
                                                name_of(source.array.device), name_of(device()));
        }
        if (std::find(sources.begin(), sources.end(), &source) == sources.end()) {
            sources.push_back(&source);
        }
    }

    /// For arrays that were read in an earlier call from Python.
    void refresh() const {
        for (Source* source : sources) {
            source->refresh(operation);
        }
    }

    [[nodiscard]] Device device() const {
        if (sources.empty()) {
            Argument{operation, "the operands"}.bad_type("must include an array");
        }
        return sources.front()->array.device;
    }

    const char* operation;
    std::vector<Expr> exprs;
    std::vector<Axes> axes;
    std::vector<Source*> sources;
};

}  // namespace pixfuse::python
