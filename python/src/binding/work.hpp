#pragma once

#include <algorithm>
#include <vector>

#include "binding/call.hpp"
#include "binding/tree.hpp"

namespace pixfuse::python {

/// The expressions of a tree, and the arrays involved, which are on one device.
struct Work {
    Work(const char* name, nb::handle results) : operation(name) {
        for_each_leaf(results, [&](nb::handle leaf) {
            const Expression* expression = as_expression(leaf);
            if (expression == nullptr) {
                Argument{operation, "a result"}.bad_type("must be an expression, but has type {}", class_of(leaf));
            }
            exprs.push_back(expression->expr);
            axes.push_back(expression->axes);
            for (const auto& borrowed : expression->borrowed_arrays) {
                add(*borrowed, "an operand");
            }
        });
    }

    void add(BorrowedArray& borrowed, const char* name) {
        const bool is_excused = borrowed.may_be_on_host && !borrowed.array.device.is_cuda();
        if (!borrowed_arrays.empty() && borrowed.array.device != device() && !is_excused) {
            Argument{operation, name}.bad_value("is on {}, but an operand is on {}; move them to one device",
                                                name_of(borrowed.array.device), name_of(device()));
        }
        if (std::find(borrowed_arrays.begin(), borrowed_arrays.end(), &borrowed) == borrowed_arrays.end()) {
            borrowed_arrays.push_back(&borrowed);
        }
    }

    /// For arrays that were read in an earlier call from Python.
    void refresh() const {
        for (BorrowedArray* borrowed : borrowed_arrays) {
            borrowed->refresh(operation);
        }
    }

    [[nodiscard]] Device device() const {
        if (borrowed_arrays.empty()) {
            Argument{operation, "the operands"}.bad_type("must include an array");
        }
        return borrowed_arrays.front()->array.device;
    }

    const char* operation;
    std::vector<Expr> exprs;
    std::vector<Axes> axes;
    std::vector<BorrowedArray*> borrowed_arrays;
};

}  // namespace pixfuse::python
