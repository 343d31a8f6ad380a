#include "support/contract.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "cpu/targets.hpp"

namespace pixfuse::test {
namespace {

std::vector<Instance> instances_on(std::vector<std::string> targets, const std::vector<std::string>& parts) {
    targets.emplace_back("cuda");
    std::vector<Instance> instances;
    for (const std::string& target : targets) {
        for (std::size_t part = 0; part < parts.size(); ++part) {
            std::string name = target + (parts[part].empty() ? "" : "_") + parts[part];
            std::erase(name, '-');
            std::ranges::transform(name, name.begin(),
                                   [](unsigned char c) { return c == '.' ? '_' : std::tolower(c); });
            instances.push_back({target, static_cast<int>(part), name});
        }
    }
    return instances;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Instance& instance) { return out << instance.name; }

std::vector<Instance> on_every_target(const std::vector<std::string>& parts) {
    return instances_on(cpu::targets(), parts);
}

std::vector<Instance> on_every_device(const std::vector<std::string>& parts) {
    return instances_on({cpu::targets().front()}, parts);
}

std::vector<std::string> numbered_parts(int count) {
    std::vector<std::string> parts(count);
    std::ranges::generate(parts, [next = 0]() mutable { return std::to_string(next++); });
    return parts;
}

std::vector<std::string> dtype_parts() {
    std::vector<std::string> parts(arithmetic_dtypes.size());
    std::ranges::transform(arithmetic_dtypes, parts.begin(), [](DType dtype) { return name_of(dtype); });
    return parts;
}

std::vector<std::string> layout_parts() {
    std::vector<std::string> parts(all_layouts.size());
    std::ranges::transform(all_layouts, parts.begin(), [](Layout layout) { return describe(layout); });
    return parts;
}

void Contract::SetUp() {
    if (!on_gpu()) {
        cpu::select_target(GetParam().target);
        return;
    }
    static const std::string problem = cuda_info().problem;
    if (!problem.empty()) {
        GTEST_SKIP() << "needs a GPU: " << problem;
    }
    stream = Stream::cuda();
}

void Contract::TearDown() {
    stream.synchronize();
    cpu::select_target("");
    set_num_threads(0);
}

Term Contract::noise(DType type, Shape shape, Values values, Placement placement) {
    return input(stream, random.array(type, shape, values), placement);
}

Term Contract::given(DType type, Shape shape, const std::vector<Number>& values) {
    return input(stream, array_of(type, shape, values));
}

Term Contract::row(DType type, const std::vector<Number>& values) {
    return given(type, {1, std::ssize(values)}, values);
}

Image Contract::random_image(DType type, Shape shape) {
    std::vector<std::byte> bytes(shape.samples() * size_of(type));
    random.fill(bytes);
    return Image::copy_of(stream, AnyView::interleaved(bytes.data(), type, shape));
}

Image Contract::filled(DType type, Shape shape, const Expr& value) {
    Image image(stream, shape, type);
    eval_into(stream, image, value);
    return image;
}

void Contract::fill(const Image& image, Box box, const Expr& value) { eval_into(stream, image.crop(box), value); }

testing::AssertionResult Contract::agree(const std::vector<Term>& terms, const std::vector<Destination>& destinations) {
    return no_faults(check(stream, terms, destinations));
}

testing::AssertionResult Contract::give(const std::vector<Expr>& exprs, const std::vector<Sample>& want) {
    Array got(DType::f64, {1, 0});
    for (const Image& image : eval_all(stream, exprs)) {
        const Array values = read_back(image);
        got.samples.insert(got.samples.end(), values.samples.begin(), values.samples.end());
    }
    got.shape.width = std::ssize(got.samples);
    return no_faults(
        differences(got, make_array(DType::f64, {1, std::ssize(want)}, [&](Index at) { return want[at.x]; })));
}

testing::AssertionResult no_faults(const std::string& report) {
    return report.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << "\n" << report;
}

testing::AssertionResult refuses(const std::function<void()>& call, std::initializer_list<std::string_view> words) {
    try {
        call();
    } catch (const InvalidArgument& error) {
        const std::string_view message = error.what();
        if (!message.starts_with('[') || message.find("] ") == std::string_view::npos) {
            return no_faults(fmt::format("the message names no operation: {}", message));
        }
        for (const std::string_view word : words) {
            if (message.find(word) == std::string_view::npos) {
                return no_faults(fmt::format("'{}' is not in the message: {}", word, message));
            }
        }
        return testing::AssertionSuccess();
    }
    return no_faults("it was accepted");
}

}  // namespace pixfuse::test
