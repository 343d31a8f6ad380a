#include "common/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "pixfuse/io.hpp"
#include "pixfuse/summary.hpp"

namespace pixfuse::cli {
namespace {

namespace fs = std::filesystem;

std::string_view noun_for(OutputKind kind) {
    constexpr std::string_view nouns[] = {"plot", "preview", "heat map", "report", "rows file", "summary", "tensor"};
    return nouns[static_cast<int>(kind)];
}

/// The kind is part of the tag, so that a plot does not replace a data set's picture that is an earlier preview.
std::string software_for(OutputKind kind) { return fmt::format("pixfuse {}", noun_for(kind)); }

std::string first_bytes(const std::string& path, std::size_t count) {
    std::string bytes(count, '\0');
    bytes.resize(std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)).gcount());
    return bytes;
}

/// Why the file is not an earlier output of its kind, or nothing.
std::string objection_to(const std::string& path, OutputKind kind) {
    const std::string head = first_bytes(path, 8192);
    const auto has = [&](std::string_view text, std::size_t within) { return head.find(text) < within; };
    bool is_ours = false;
    switch (kind) {
        case OutputKind::summary:
            try {
                const std::int64_t pending = Summary::load(path).files.pending;
                return pending == 0
                           ? ""
                           : fmt::format("'{}' is from a run that has {} files to go: add --resume to finish it", path,
                                         pending);
            } catch (const FileError& error) {
                return std::string(error.cause());
            }
        case OutputKind::report:
            is_ours = has(report_signature, 512);
            break;
        case OutputKind::rows:
            is_ours = head.starts_with("path,page,width,height,channels,dtype,pixels,") ||
                      (head.starts_with(R"({"path":)") && has(R"(,"sharpness":)", head.find('\n')));
            break;
        case OutputKind::tensor:
            // NumPy ends its header with ", }", and `tensor` leaves that comma out.
            is_ours = head.starts_with("\x93NUMPY") && has(")}", head.find('\n', 10));
            break;
        default:
            is_ours = read_software(path) == software_for(kind);
    }
    return is_ours ? "" : fmt::format("'{}' is not a {} that pixfuse wrote", path, noun_for(kind));
}

}  // namespace

void add_force_option(CLI::App& command, bool& force) {
    command.add_flag("--force", force, "Replace a file even if it is not the output of an earlier run");
}

void check_outputs(const std::vector<Output>& outputs, const OptionalPaths& inputs, bool force) {
    std::set<fs::path> written;
    for (const auto& [path, kind, is_read_first] : outputs) {
        if (path && !written.insert(file_behind(*path)).second) {
            throw InvalidArgument(fmt::format("'{}' is given twice, and would be overwritten", *path));
        }
        std::error_code error;
        if (!path || force || !fs::is_regular_file(*path, error)) {
            continue;
        }
        const auto is_output = [&, &name = *path](const auto& input) {
            return input && fs::equivalent(*input, name, error);
        };
        std::string objection;
        if (std::ranges::any_of(inputs, is_output)) {
            objection = fmt::format("'{}' is an input", *path);
        } else if (!is_read_first && has_contents(*path)) {
            objection = objection_to(*path, kind);
        }
        if (!objection.empty()) {
            refuse_to_replace(objection, kind);
        }
    }
}

void refuse_to_replace(std::string_view objection, OutputKind kind) {
    throw InvalidArgument(
        fmt::format("{}. It is left as it is: give the {} a name of its own, or add --force to replace it", objection,
                    noun_for(kind)));
}

bool has_contents(const std::string& path) {
    std::error_code error;
    return fs::file_size(path, error) != 0 && !error;
}

void write_picture(const std::string& path, const Image& picture, OutputKind kind) {
    write(path, picture, {.software = software_for(kind)});
}

}  // namespace pixfuse::cli
