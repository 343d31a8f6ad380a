#include "operations/filter_parameters.hpp"

#include "binding/tree.hpp"

namespace pixfuse::python {

WindowSize read_window(nb::handle object, Argument argument) {
    if (!is_sequence(object)) {
        return read_int(object, argument);
    }
    if (nb::len(object) != 2) {
        argument.bad_type("must be one side or (height, width), but is {}", show(object));
    }
    return {read_int(object[nb::int_(0)], argument), read_int(object[nb::int_(1)], argument)};
}

Matrix read_matrix(nb::handle object, Argument argument) {
    const nb::object rows = nb::hasattr(object, "tolist") ? object.attr("tolist")() : nb::borrow(object);
    const auto refuse = [&] {
        argument.bad_type("must be a 2-D array, or rows of equally many numbers, but is {}{}", show(object),
                          nb::hasattr(object, "shape") && !nb::hasattr(object, "tolist")
                              ? ": pass its numbers as a list, also to a fused function"
                              : "");
    };
    if (!is_sequence(rows)) {
        refuse();
    }
    Matrix matrix(0, 0, {});
    for (const nb::handle given : rows) {
        const nb::object row = nb::hasattr(given, "tolist") ? given.attr("tolist")() : nb::borrow(given);
        if (!is_sequence(row) || (matrix.rows++ != 0 && nb::len(row) != static_cast<std::size_t>(matrix.columns))) {
            refuse();
        }
        matrix.columns = static_cast<int>(nb::len(row));
        for (const nb::handle value : row) {
            matrix.values.push_back(read_real(value, argument));
        }
    }
    return matrix;
}

}  // namespace pixfuse::python
