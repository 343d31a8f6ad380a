// A file whose header is past the limit is refused before it uses much memory or time.

#include "folder.hpp"
#include "support/process.hpp"

namespace pixfuse::test {
namespace {

using namespace std::string_literals;
using FileLimits = InFolder;

/// The directory of a grey TIFF in one strip.
std::string tiff_header() {
    std::string bytes = "II*\0\x08\0\0\0\6\0"s;
    for (const auto& [tag, value] : {std::pair{"\0\1"s, "\x50\xc3"s},
                                     {"\1\1", "\x50\xc3"},
                                     {"\2\1", "\x08\0"s},
                                     {"\6\1", "\1\0"s},
                                     {"\x11\1", "\x08\0"s},
                                     {"\x17\1", "\1\0"s}}) {
        bytes.append(tag).append("\4\0\1\0\0\0"s).append(value).append(2, 0);
    }
    return bytes.append(4, 0);
}

TEST_F(FileLimits, EachFormatIsRefusedFromItsHeader) {
    std::string jpeg = encode("a.jpg", noise({8, 8}));
    jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, "\xc3\x50\xc3\x50");
    const std::vector<std::string> of_50000_by_50000{
        "P2 50000 50000 255 0",
        "BM\0\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\x50\xc3\0\0\x50\xc3\0\0\1\0\x08\0\1"s + std::string(23, 0) + "\0\1"s,
        tiff_header(), jpeg};
    expect_under_caps([&] {
        for (const std::string& bytes : of_50000_by_50000) {
            EXPECT_THAT([&] { read(file("vast", bytes)); }, throws<FileError>("the limit is 1073741824"))
                << bytes.substr(0, 2);
        }
    });
}

}  // namespace
}  // namespace pixfuse::test
