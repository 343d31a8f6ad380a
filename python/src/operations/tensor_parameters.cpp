#include "operations/tensor_parameters.hpp"

#include "binding/tree.hpp"

namespace pixfuse::python {

Size read_size(nb::handle object, Argument argument) {
    const nb::tuple fields = read_fields(object, 2, "(height, width)", argument);
    return {read_int(fields[0], argument), read_int(fields[1], argument)};
}

std::vector<double> read_reals(nb::handle object, Argument argument) {
    const nb::object plain = nb::hasattr(object, "tolist") ? object.attr("tolist")() : nb::borrow(object);
    std::vector<double> values;
    for (const nb::handle item : is_sequence(plain) ? nb::tuple(plain) : nb::make_tuple(plain)) {
        values.push_back(read_real(item, argument));
    }
    if (values.empty()) {
        argument.bad_value("is empty, but must have 1 value or one for each channel");
    }
    return values;
}

std::string read_text(nb::handle object, Argument argument) {
    if (!nb::isinstance<nb::str>(object)) {
        argument.bad_type("must be a string, but is {}", show(object));
    }
    return nb::cast<const char*>(object);
}

Placement read_placement(nb::handle object, Argument argument) {
    const nb::tuple fields = read_fields(object, 4, "a Placement", argument);
    return {read_size(fields[0], argument), read_size(fields[1], argument), read_int(fields[2], argument),
            read_int(fields[3], argument)};
}

Images read_images(Call& call, nb::handle object, const char* name) {
    Images read{.images = {}, .is_list = is_sequence(object)};
    const nb::tuple items = read.is_list ? nb::tuple(object) : nb::make_tuple(object);
    for (const nb::handle item : items) {
        call.inherit_layout(item);
    }
    for (const nb::handle item : items) {
        const std::string label = read.is_list ? fmt::format("{}[{}]", name, read.images.size()) : name;
        read.images.push_back(call.image(item, label.c_str()));
    }
    return read;
}

nb::object as_rows(nb::handle object, int columns, Argument argument) {
    if (!is_sequence(object)) {
        return nb::borrow(object);
    }
    const nb::module_ numpy = nb::module_::import_("numpy");
    if (nb::len(object) == 0) {
        return numpy.attr("empty")(nb::make_tuple(0, columns), "int64");
    }
    try {
        // NumPy 1.23 makes an array of lists from rows of different lengths, which later releases refuse.
        if (nb::object rows = numpy.attr("asarray")(object); !is_sequence(nb::object(rows[0]))) {
            return rows;
        }
    } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_ValueError)) {
            throw;
        }
    }
    argument.bad_value("has items of different lengths, but needs {} for each box", columns);
}

}  // namespace pixfuse::python
