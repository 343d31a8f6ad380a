#include <sys/resource.h>

#include <csignal>

#include "folder.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/quality.hpp"

namespace pixfuse::test {
namespace {

using testing::ElementsAre;

class Write : public InFolder {
protected:
    void expect_round_trip(const std::string& name, Shape shape, DType dtype) const {
        SCOPED_TRACE(name + ", " + std::to_string(shape.channels) + " of " + std::string(name_of(dtype)));
        const Image image = noise(shape, dtype);
        write(folder / name, image);
        const Image back = read(folder / name);
        EXPECT_EQ(back.shape(), shape);
        EXPECT_EQ(back.dtype(), dtype);
        EXPECT_TRUE(samples_of(back) == samples_of(image));
    }
};

TEST_F(Write, KeepsEveryBitInEachLosslessFormat) {
    using enum DType;
    for (const DType dtype : {u8, u16}) {
        for (const int channels : {1, 2, 3, 4}) {
            expect_round_trip("a.PNG", {19, 7, channels}, dtype);
        }
        expect_round_trip("a.pgm", {19, 7, 1}, dtype);
        expect_round_trip("a.ppm", {19, 7, 3}, dtype);
    }
    for (const DType dtype : {u8, s8, u16, s16, u32, s32, f32, f64}) {
        for (const int channels : {1, 2, 3, 4, 5, 16}) {
            expect_round_trip("a.tif", {19, 7, channels}, dtype);
        }
    }
    expect_round_trip("a.webp", {19, 7, 3}, u8);
    expect_round_trip("a.pfm", {19, 7, 1}, f32);
    expect_round_trip("a.pfm", {19, 7, 3}, f32);
}

TEST_F(Write, NamesItsSoftwareOnlyIfAskedAndKeepsThePixels) {
    const Image image = noise({19, 7, 3});
    for (const std::string name : {"a.png", "a.jpg", "a.webp", "a.tif", "a.ppm"}) {
        SCOPED_TRACE(name);
        write(folder / name, image);
        EXPECT_EQ(read_software(folder / name), "");
        const auto untagged = samples_of(read(folder / name));
        for (const std::string software : {"px", "pixfuse 1.2", "pixfuse 1.23"}) {
            write(folder / name, image, {.software = software});
            EXPECT_EQ(read_software(folder / name), software);
            EXPECT_TRUE(samples_of(read(folder / name)) == untagged);
        }
        EXPECT_EQ(read_software(file("cut", contents_of(folder / name).substr(0, 3))), "");
    }
    EXPECT_EQ(read_software(file("notes", "Software: pixfuse")), "");
    EXPECT_THAT([&] { read_software(folder / "absent"); }, throws<FileError>("cannot be read"));
    EXPECT_THAT([&] { encode("a.ppm", image, {.software = "a\nb"}); }, throws<InvalidArgument>("printable ASCII"));
}

TEST_F(Write, StoresABatchAsPages) {
    expect_round_trip("a.tif", {19, 7, 3, 4}, DType::u16);
    expect_round_trip("a.tif", {1, 7, 1, 2}, DType::u8);
}

TEST_F(Write, StoresPgmWithItsHighByteFirst) {
    const std::uint16_t samples[] = {0x6162, 0x6364};
    write(folder / "a.pgm", View(samples, 1, 2));
    EXPECT_EQ(contents_of(folder / "a.pgm"), "P5\n2 1\n65535\nabcd");
}

TEST_F(Write, TakesAViewOfAnyLayout) {
    const std::uint8_t samples[] = {1, 2, 3, 99, 4, 5, 6, 99};
    write(folder / "a.png", View(samples, 2, 3, {.pitch = 4}).transpose().flip(Flip::horizontal));
    EXPECT_THAT(samples_of(read(folder / "a.png")), ElementsAre(4, 1, 5, 2, 6, 3));
}

TEST_F(Write, WidensBoolAndHalves) {
    const bool flags[] = {true, false};
    write(folder / "a.png", View(flags, 1, 2));
    EXPECT_THAT(samples_of(read(folder / "a.png")), ElementsAre(255, 0));
    const Float16 halves[] = {{0x3c00}, {0xc100}};
    write(folder / "a.tif", View(halves, 1, 2));
    EXPECT_THAT(samples_of<float>(read(folder / "a.tif")), ElementsAre(1, -2.5));
}

TEST_F(Write, MakesAJpegCloserAtAHigherQuality) {
    const Image image = noise({64, 64});
    const auto psnr_at = [&](int quality) {
        write(folder / "a.jpg", image, {.quality = quality});
        return eval(Stream::cpu(), psnr(image, read(folder / "a.jpg"))).value();
    };
    EXPECT_GT(psnr_at(100), 50);
    EXPECT_LT(psnr_at(10), 30);
}

TEST_F(Write, WaitsForAnImageOnTheGpu) {
    if (const std::string problem = cuda_info().problem; !problem.empty()) {
        GTEST_SKIP() << problem;
    }
    const Stream gpu = Stream::cuda();
    const Image image = noise({500, 300, 3});
    const Image inverted = eval(gpu, ~image.to(gpu));
    write(folder / "image.png", inverted);
    write(folder / "view.png", inverted.view());
    const auto expected = samples_of(eval(Stream::cpu(), ~image));
    EXPECT_TRUE(samples_of(read(folder / "image.png")) == expected);
    EXPECT_TRUE(samples_of(read(folder / "view.png")) == expected);
}

TEST_F(Write, RefusesWhatTheFormatWouldLose) {
    const auto expect_refused = [&](const char* name, Shape shape, DType dtype, const char* cause) {
        EXPECT_THAT([&] { write(folder / name, noise(shape, dtype)); }, throws<InvalidArgument>(cause)) << name;
    };
    expect_refused("a.jpg", {2, 2}, DType::u16, "cannot hold u16");
    expect_refused("a.png", {2, 2}, DType::f32, "cannot hold f32");
    expect_refused("a.png", {2, 2}, DType::s16, "cannot hold s16");
    expect_refused("a.tif", {2, 2}, DType::s64, "cannot hold s64");
    expect_refused("a.jpg", {2, 2, 4}, DType::u8, "cannot hold 4 channel");
    expect_refused("a.png", {2, 2, 5}, DType::u8, "cannot hold 5 channel");
    expect_refused("a.pgm", {2, 2, 3}, DType::u8, "cannot hold 3 channel");
    expect_refused("a.png", {2, 2, 1, 3}, DType::u8, "cannot hold a batch of 3");
    expect_refused("a.png", {0, 2}, DType::u8, "cannot hold 2 x 0");
    expect_refused("a.webp", {1, 20000, 3}, DType::u8, "cannot hold 20000 x 1");
    expect_refused("a.png[Q=1]", {2, 2}, DType::u8, "needs an extension");
    EXPECT_THAT([&] { write(folder / "a.jpg", noise({2, 2}), {.quality = 0}); }, throws<InvalidArgument>("quality"));
    EXPECT_THROW(write(folder / "a.png", AnyView{.shape = {2, 2}, .strides = {2, 1, 1}}), InvalidArgument);
    EXPECT_EQ(file_count(), 0);
}

TEST_F(Write, NamesAPlaceThatCannotBeWritten) {
    EXPECT_THAT([&] { write(folder / "absent/a.png", noise({2, 2})); },
                throws<FileError>("absent/a.png' cannot be written: No such file"));
    fs::create_directory(folder / "a.png");
    EXPECT_THAT([&] { write(folder / "a.png", noise({2, 2})); }, throws<FileError>("not a regular file"));
}

TEST_F(Write, LeavesTheEarlierFileWhenSpaceRunsOut) {
    const fs::path path = file("a.pgm", "earlier");
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{1000, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    EXPECT_THAT([&] { write(path, noise({100, 100})); }, throws<FileError>("cannot be written"));
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    EXPECT_EQ(contents_of(path), "earlier");
    EXPECT_EQ(file_count(), 1);
}

TEST_F(Write, KeepsALinkAndPermissions) {
    const auto permissions = fs::perms::owner_read | fs::perms::owner_write;
    fs::permissions(file("target.png", "earlier"), permissions);
    fs::create_symlink("target.png", folder / "link.png");
    write(folder / "link.png", noise({2, 3}));
    EXPECT_TRUE(fs::is_symlink(folder / "link.png"));
    EXPECT_EQ(read(folder / "target.png").width(), 3);
    EXPECT_EQ(fs::status(folder / "target.png").permissions(), permissions);
}

TEST_F(Write, FollowsALinkToAFileThatDoesNotExistYet) {
    fs::create_symlink("target.png", folder / "link.png");
    write(folder / "link.png", noise({2, 3}));
    EXPECT_TRUE(fs::is_symlink(folder / "link.png"));
    EXPECT_EQ(read(folder / "target.png").width(), 3);
}

TEST_F(Write, LetsAForkedChildReadAndNeverHangsIt) {
    const Image image = noise({200, 200});
    write(folder / "a.png", image);
    const auto child = [&] {
        alarm(20);
        const bool same = samples_of(read(folder / "a.png")) == samples_of(image);
        const bool refused = testing::Value([&] { write(folder / "b.png", image); }, throws<FileError>("forked"));
        _exit(same && refused ? 0 : 1);
    };
    EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace pixfuse::test
