#include "ir/program.hpp"

#include <cstddef>

namespace pixfuse::ir {

const OpcodeInfo& info(Opcode opcode) {
    static constexpr auto table = std::to_array<OpcodeInfo>({
        {"load", 0, 0},  {"scalar", 0, 0}, {"constant", 0, 0}, {"total", 0, 0},    {"neighbourhood", 0, 0},
        {"entry", 0, 0}, {"lookup", 1, 2}, {"convert", 1, 1},  {"saturate", 1, 3}, {"add", 2, 1},
        {"sub", 2, 1},   {"mul", 2, 1},    {"abs", 1, 1},      {"absdiff", 2, 1},  {"min", 2, 1},
        {"max", 2, 1},   {"div", 2, 10},   {"fma", 3, 1},      {"sqrt", 1, 10},    {"exp", 1, 15},
        {"log", 1, 20},  {"pow", 2, 60},   {"floor", 1, 2},    {"eq", 2, 1},       {"ne", 2, 1},
        {"lt", 2, 1},    {"le", 2, 1},     {"bit_and", 2, 1},  {"bit_or", 2, 1},   {"bit_xor", 2, 1},
        {"shr", 1, 1},   {"select", 3, 1},
    });
    static_assert(table.size() == static_cast<std::size_t>(Opcode::select) + 1);
    return table.at(static_cast<std::size_t>(opcode));
}

}  // namespace pixfuse::ir
