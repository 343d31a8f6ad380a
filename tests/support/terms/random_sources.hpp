#pragma once

// The parts of random expressions that are more than pixel for pixel: windows, filters, resamples, camera frames and
// boxes.

#include "support/terms/camera.hpp"
#include "support/terms/random_case.hpp"

namespace pixfuse::test {

class RandomSources {
public:
    /// `choice` decides the structure, and `data` the sizes and values. `upload_rows` keeps each row's samples side by
    /// side.
    RandomSources(Stream stream, Random& choice, Random& data, Upload upload, Upload upload_rows)
        : stream_(std::move(stream)),
          choice_(choice),
          data_(data),
          upload_(std::move(upload)),
          upload_rows_(std::move(upload_rows)) {}

    /// Pixels of exactly this shape, from an operation of `family`. What it reads may come from another, `depth` deep.
    Term make(Family family, Shape shape, int depth = 2);

    /// Adds a histogram or some statistics of `x` in random boxes.
    void add_regions(const Term& x, const Term& mask, std::vector<Term>& terms);

private:
    Term window(Shape shape, int depth);
    Term similarity(Shape shape);
    Term filter(Shape shape, int depth);
    Term reshaping_filter(Shape shape, int depth);
    Term resample(Shape shape, int depth);
    Term tensor(Shape shape, Shape from);
    Term camera(Shape shape);

    /// What a window or a resample reads. Its values are finite.
    Term source(Shape shape, int depth);
    Term image(Shape shape);

    /// What a filter reads: most often another filter, or arithmetic on some.
    Term filter_source(Shape shape, int depth);
    BorderOptions border_for(const Term& x);
    std::vector<double> weights(int count);

    /// Checks a term whose values do not depend on what it is fused with, and from then on expects those very values.
    [[nodiscard]] Term pinned(const Term& term) const;

    Stream stream_;
    Random& choice_;
    Random& data_;
    Upload upload_;
    Upload upload_rows_;
};

}  // namespace pixfuse::test
