#include "planned.hpp"

#include "cpu/cpu.hpp"
#include "cuda/kernels.hpp"
#include "plan/plan.hpp"
#include "runtime/placement.hpp"

namespace pixfuse::test {

const ir::Capabilities for_cpu = cpu::capabilities;
const ir::Capabilities for_gpu = cuda::capabilities;

AnyView picture(DType dtype, int channels, std::int64_t batch) {
    static std::array<std::uint64_t, 4096> addresses;
    static std::size_t next = 0;
    return AnyView::interleaved(&addresses.at(next++ % addresses.size()), dtype, {30, 40, channels, batch});
}

std::vector<std::string> stages_of(const std::vector<Expr>& exprs, const ir::Capabilities& backend,
                                   const std::vector<AnyView>& outputs) {
    plan::Call call;
    for (std::size_t i = 0; i < exprs.size(); ++i) {
        call.add(exprs[i], outputs.empty() ? detail::unplaced(exprs[i].dtype(), exprs[i].shape(), {}) : outputs[i]);
    }
    return plan::explain(call, plan::make_plan(call, backend), detail::placeholder());
}

std::vector<std::uint64_t> key_of(const Expr& expr) {
    plan::Call call;
    call.add(expr, detail::unplaced(expr.dtype(), expr.shape(), {}));
    return {call.key.begin(), call.key.end()};
}

int occurrences(std::string_view text, std::string_view part) {
    int count = 0;
    for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
        ++count;
    }
    return count;
}

}  // namespace pixfuse::test
