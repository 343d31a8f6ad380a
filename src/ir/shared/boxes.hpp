#pragma once

// Tables of boxes. They may still be on the GPU, so both back ends compile this file.

#include "ir/shared/numbers.hpp"

namespace pixfuse::ir {

/// Part of one frame.
struct Region {
    int frame = 0;
    int x = 0;
    int y = 0;
    int width = 0;
    int height = 0;
};

/// A table of numbers of any of the dtypes that boxes can have.
struct Numbers {
    const char* data = nullptr;
    long long row = 0;
    long long column = 0;
    int bytes = 0;
    bool is_float = false;
    bool is_signed = false;

    [[nodiscard]] double at(long long y, int x) const {
        const char* number = data + y * row + x * column;
        if (is_float) {
            return bytes == 4 ? read<float>(number) : read<double>(number);
        }
        if (is_signed) {
            return bytes == 2 ? read<short>(number) : bytes == 4 ? read<int>(number) : read<long long>(number);
        }
        return bytes == 1   ? read<unsigned char>(number)
               : bytes == 2 ? read<unsigned short>(number)
                            : read<unsigned>(number);
    }

private:
    template <class T>
    static double read(const char* number) {
        return static_cast<double>(*reinterpret_cast<const T*>(number));
    }
};

struct BoxList {
    Numbers corners;
    /// With no data, every box is of frame 0.
    Numbers frames;
    bool has_sizes = false;
    int frame_count = 0;

    /// -1 if there is no such frame.
    [[nodiscard]] int frame_of(long long box) const {
        const double frame = frames.data == nullptr ? 0 : frames.at(box, 0);
        return frame >= 0 && frame < frame_count ? static_cast<int>(frame) : -1;
    }

    /// The part of the box that lies in its frame, which has this size.
    [[nodiscard]] Region clip(long long box, int frame, int height, int width) const {
        const auto edge = [](double x, int side) {
            return x > 0 ? static_cast<int>(nearest_even(smaller<double>(x, side))) : 0;
        };
        const double left = corners.at(box, 0);
        const double top = corners.at(box, 1);
        const double right = corners.at(box, 2) + (has_sizes ? left : 0);
        const double bottom = corners.at(box, 3) + (has_sizes ? top : 0);
        if (!(left < right && top < bottom)) {
            return {frame};
        }
        const int x = edge(left, width);
        const int y = edge(top, height);
        return {frame, x, y, edge(right, width) - x, edge(bottom, height) - y};
    }
};

/// The items of a stage whose accumulators run over boxes.
struct Regions {
    BoxList list;
    int count = 0;
    bool on_gpu = false;

    /// Unless the boxes name their frames, each frame in turn has all of them.
    [[nodiscard]] Region at(int item, int height, int width) const {
        const int frame = list.frames.data == nullptr ? item / count : list.frame_of(item);
        return frame < 0 ? Region() : list.clip(item % count, frame, height, width);
    }
};

}  // namespace pixfuse::ir
