#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>
#include <new>

#include "command.hpp"
#include "common/words.hpp"
#include "pixfuse/error.hpp"
#include "pixfuse/version.hpp"

namespace pixfuse::cli {
namespace {

constexpr std::pair<const char*, Action (*)(CLI::App&)> subcommands[] = {
    {"compare", define_compare}, {"stats", define_stats},     {"merge", define_merge},
    {"tensor", define_tensor},   {"devices", define_devices},
};

ExitStatus complain(std::string_view message) {
    std::cerr << "pixfuse: " << message << '\n';
    return ExitStatus::error;
}

ExitStatus print(const Report& report, bool as_json) {
    std::cout << (as_json ? json_text(report.json, 2) + '\n' : report.text);
    return std::cout.flush() ? report.status : complain("the output cannot be written");
}

ExitStatus run(int count, char** arguments) {
    CLI::App app("Measures and compares images, on the CPU or an NVIDIA GPU.", "pixfuse");
    app.footer(
        "'pixfuse SUBCOMMAND --help' lists a subcommand's options.\n"
        "Exit status: 0 fine, 1 the images differ or some files failed, 2 an error.");
    app.set_version_flag("--version", "pixfuse " + std::string(version));
    app.require_subcommand(0, 1);
    app.get_formatter()->column_width(32);

    bool as_json = false;
    std::map<std::string, Action> actions;
    for (const auto& [name, define] : subcommands) {
        CLI::App& command = *app.add_subcommand(name);
        actions[name] = define(command);
        command.add_flag("--json", as_json, "Print JSON, in which a value that is not finite is null");
    }
    if (count > 1 && arguments[1][0] != '-' && !actions.contains(arguments[1])) {
        return complain(fmt::format("there is no subcommand '{}': 'pixfuse --help' lists them", arguments[1]));
    }
    try {
        app.parse(count, arguments);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? ExitStatus::fine : ExitStatus::error;
    }
    if (app.get_subcommands().empty()) {
        std::cerr << app.help();
        return ExitStatus::error;
    }
    const CLI::App& command = *app.get_subcommands().front();
    // CLI11 takes an empty value, as from a shell variable that is not set, for an option that was left out.
    for (const CLI::Option* option : command.get_options()) {
        if (option->nonpositional() && std::ranges::count(option->results(), "") != 0) {
            return complain(fmt::format("the value of {} is empty", option->get_name()));
        }
    }
    return print(actions.at(command.get_name())(), as_json);
}

}  // namespace
}  // namespace pixfuse::cli

int main(int count, char** arguments) {
    // Damage arrives as an error, so libvips's warnings are only noise. Its plug-ins are for formats that pixfuse does
    // not read, and loading them takes longer than comparing two small files, so it gets a home that has none.
    setenv("VIPS_WARNING", "0", 0);
    setenv("VIPSHOME", "/dev/null", 0);
    // A limit on the size of files is then an error like a full disk, and leaves no partial file.
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        return static_cast<int>(pixfuse::cli::run(count, arguments));
    } catch (const pixfuse::Error& error) {
        return static_cast<int>(pixfuse::cli::complain(error.cause()));
    } catch (const std::bad_alloc&) {
        return static_cast<int>(pixfuse::cli::complain("out of memory"));
    } catch (const std::exception& error) {
        return static_cast<int>(pixfuse::cli::complain(error.what()));
    }
}
