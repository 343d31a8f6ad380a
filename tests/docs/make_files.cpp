// Writes the pictures that the docs' examples read.

#include "pixfuse/io.hpp"
#include "pixfuse/pixfuse.hpp"

namespace px = pixfuse;

int main() {
    const px::Stream cpu = px::Stream::cpu();
    const px::Image picture(cpu, {480, 640, 3}, px::DType::u8);
    px::eval_into(cpu, picture, 0);
    px::eval_into(cpu, picture.crop({100, 100, 400, 300}), 100);
    px::write("golden.png", picture);
    px::write("mask.png", px::eval(cpu, px::gray(picture) > 0));

    px::eval_into(cpu, picture.crop({320, 240, 4, 3}), 130);
    px::write("part.png", picture);
}
