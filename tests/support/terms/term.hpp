#pragma once

// Builds an expression and its reference value side by side.

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/memory.hpp"
#include "support/reference/reference.hpp"

namespace pixfuse::test {

class Term {
public:
    /// No term: as a mask, it selects everything.
    Term() = default;
    Term(Expr expr, Array want, std::string text);
    Term(int number) : Term(std::int64_t{number}) {}
    Term(std::int64_t number);
    Term(double number);

    Term(const Term& other);
    Term& operator=(const Term& other);
    ~Term();

    [[nodiscard]] const Expr& expr() const { return expr_; }
    [[nodiscard]] const Array& want() const { return *want_; }
    [[nodiscard]] const Array* want_or_null() const { return want_.get(); }
    [[nodiscard]] const std::string& text() const { return text_; }

private:
    Expr expr_;
    std::shared_ptr<const Array> want_;
    std::string text_ = "none";
};

/// Puts `values` on the stream's device.
Term input(const Stream& stream, Array values, Placement placement = {}, const std::string& name = "");

/// `memory` holds `values`.
Term input(const Memory& memory, Array values, const std::string& name);

Term apply(Op op, const std::vector<Term>& operands);
Term cast(const Term& x, DType dtype);

inline Term operator+(const Term& a, const Term& b) { return apply(Op::add, {a, b}); }
inline Term operator-(const Term& a, const Term& b) { return apply(Op::subtract, {a, b}); }
inline Term operator*(const Term& a, const Term& b) { return apply(Op::multiply, {a, b}); }
inline Term operator/(const Term& a, const Term& b) { return apply(Op::divide, {a, b}); }
inline Term operator>(const Term& a, const Term& b) { return apply(Op::greater, {a, b}); }

Term crop(const Term& x, Box box);
Term flip(const Term& x, Flip flip);
Term transpose(const Term& x);
Term channel(const Term& x, int index);
Term merge(const std::vector<Term>& parts);
Term gray(const Term& x, ColorOrder order = ColorOrder::rgb);

Term statistic(Stat stat, const Term& x, const Term& mask = {});
Term norm(const Term& x, Norm kind, const Term& mask = {}, bool per_channel = false);
Term norm_diff(const Term& a, const Term& b, Norm kind, const Term& mask = {}, bool relative = false,
               bool per_channel = false);
Term reduce(const Term& x, Reduction reduction, Over over, const Term& mask = {}, std::optional<DType> dtype = {});
Term histogram(const Term& x, int bins, Interval range, const Term& mask = {});
Term integral(const Term& x, const IntegralOptions& options = {});
Term sqr_integral(const Term& x, const IntegralOptions& options = {});

/// Boxes for the library, and the same clipped to the image.
struct BoxSet {
    Boxes boxes;
    std::vector<Box> clipped;
    std::string text;
};

Term statistic(Stat stat, const Term& x, const Term& mask, const BoxSet& regions);
Term histogram(const Term& x, int bins, Interval range, const Term& mask, const BoxSet& regions);

std::vector<Expr> exprs_of(const std::vector<Term>& terms);

/// Where a result is stored.
struct Destination {
    std::optional<DType> dtype{};  ///< By default the result's own.
    Placement placement{};
};

/// Evaluates the terms together, into new images or into one destination each. Empty if all are right; otherwise
/// what was evaluated, and what was wrong or thrown.
std::string check(const Stream& stream, const std::vector<Term>& terms,
                  const std::vector<Destination>& destinations = {});

}  // namespace pixfuse::test
