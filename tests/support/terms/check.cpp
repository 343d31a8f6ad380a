// Evaluates terms, and compares them with what they must give.

#include <fmt/format.h>

#include "pixfuse/pixfuse.hpp"
#include "support/terms/term.hpp"

namespace pixfuse::test {
namespace {

std::vector<std::string> faults_in_new_images(const Stream& stream, const std::vector<Term>& terms) {
    std::vector<std::string> faults;
    for (const Image& image : eval_all(stream, exprs_of(terms))) {
        faults.push_back(differences(read_back(image), terms[faults.size()].want()));
    }
    return faults;
}

std::vector<std::string> faults_in(const Stream& stream, const std::vector<Term>& terms, std::vector<Memory>& outputs) {
    std::vector<Pixels> views;
    views.reserve(outputs.size());
    for (const Memory& output : outputs) {
        views.emplace_back(output.view());
    }
    eval_all_into(stream, views, exprs_of(terms));
    std::vector<std::string> faults;
    for (Memory& output : outputs) {
        const Array& want = terms[faults.size()].want();
        const DType dtype = output.view().dtype;
        faults.push_back(dtype == want.dtype ? output.check(want) : output.check(reference::cast(want, dtype)));
    }
    return faults;
}

}  // namespace

std::string check(const Stream& stream, const std::vector<Term>& terms, const std::vector<Destination>& destinations) {
    std::vector<Memory> outputs;
    for (const Destination& to : destinations) {
        const Array& want = terms[outputs.size()].want();
        outputs.push_back(
            Memory::output(stream.with_allocator(nullptr), to.dtype.value_or(want.dtype), want.shape, to.placement));
    }
    std::vector<std::string> faults(terms.size());
    try {
        faults = outputs.empty() ? faults_in_new_images(stream, terms) : faults_in(stream, terms, outputs);
    } catch (const Error& error) {
        faults.back() = fmt::format("the evaluation threw: {}\n", error.what());
    }
    if (faults == std::vector<std::string>(terms.size())) {
        return "";
    }
    std::string report;
    for (std::size_t i = 0; i < terms.size(); ++i) {
        report += fmt::format("{} {} -> {}\n{}", faults[i].empty() ? "right:" : "WRONG:", terms[i].text(),
                              outputs.empty() ? "a new image" : outputs[i].describe(), faults[i]);
    }
    return report;
}

}  // namespace pixfuse::test
